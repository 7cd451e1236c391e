// One client of an RPC source: its requests go into the channels in order, and each is answered once that is certain.
import type { SourceContext } from '../../component/source.ts';
import { messageOf } from '../../errors.ts';
import { BatchBuilder } from '../../event/builder.ts';
import type { Counter } from '../../observe/meter.ts';
import { EventCollector, LimitError } from '../event-collector.ts';
import type { Connection, Conversation } from '../tcp-server.ts';
import { FrameDecoder } from './frames.ts';
import { REFUSED_FOR_GOOD, type Request, type Service } from './protocol.ts';

/** What the connections of one source share. */
export class Intake {
  readonly context: SourceContext;
  readonly maxRequestBytes: number;
  readonly events = new EventCollector(new BatchBuilder());
  readonly #counters: Record<'Received' | 'Accepted', { single: Counter; batch: Counter }>;

  constructor(context: SourceContext, maxRequestBytes: number) {
    const { meter } = context;
    const pair = (stage: string) => ({
      single: meter.counter(`Append${stage}Count`),
      batch: meter.counter(`AppendBatch${stage}Count`),
    });
    this.context = context;
    this.maxRequestBytes = maxRequestBytes;
    this.#counters = { Received: pair('Received'), Accepted: pair('Accepted') };
  }

  /** The runner takes every request for a batch. */
  countAsSingle(stage: 'Received' | 'Accepted'): void {
    this.#counters[stage].single.add();
    this.#counters[stage].batch.add(-1);
  }
}

export class RpcConversation implements Conversation {
  readonly #service: Service;
  readonly #connection: Connection;
  readonly #intake: Intake;
  readonly #frames: FrameDecoder;
  #isOrdered = false;
  #hasRefused = false;

  constructor(service: Service, connection: Connection, intake: Intake) {
    this.#service = service;
    this.#connection = connection;
    this.#intake = intake;
    this.#frames = new FrameDecoder(service.framing, intake.maxRequestBytes);
  }

  get heldBytes(): number {
    return this.#frames.heldBytes;
  }

  async receive(chunk: Buffer): Promise<void> {
    try {
      for (const frame of this.#frames.push(chunk)) await this.#serve(this.#service.read(frame));
    } catch (error) {
      // Drops the events of a request that was read only in part.
      this.#intake.events.builder.finish();
      const isLimit = error instanceof LimitError;
      const reason = `${messageOf(error)}.${isLimit ? '' : ' Do both sides have the same type, protocol, compression-type and ssl?'}`;
      this.#connection.answer(this.#service.error(this.#frames.serial, isLimit ? REFUSED_FOR_GOOD + reason : reason));
      throw new Error(reason);
    }
  }

  end(): void {
    this.#frames.close();
  }

  /** The next request must wait for what this returns. */
  #serve({ events, isSingle, asksForOrder, reply }: Request): unknown {
    const intake = this.#intake;
    const { output, stopping, log } = intake.context;
    this.#isOrdered ||= asksForOrder ?? false;
    if (!events?.count) return this.#connection.answer(reply(true));
    if ((this.#isOrdered && this.#hasRefused) || stopping.aborted) return this.#connection.answer(reply(false));

    const answered = output.offer(events).then(
      () => {
        if (isSingle) intake.countAsSingle('Accepted');
        return reply(true);
      },
      (error) => {
        this.#hasRefused = true;
        log.sparingly(
          'warn',
          'request',
          `Refused a request of ${this.#connection.remoteAddress}: ${messageOf(error)}.`,
        );
        return reply(false);
      },
    );
    if (isSingle) intake.countAsSingle('Received');
    this.#connection.answer(answered);
    // If nothing waits for room, the request is already published or refused, and the next need not wait for its
    // sync. A refusal has been noted by the time the caller's `await` is over.
    return output.waitingBytes > 0 ? answered : undefined;
  }
}
