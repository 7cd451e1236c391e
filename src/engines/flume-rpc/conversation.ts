// One client of an RPC source: its requests go into the channels in order, and each is answered once that is certain.

import { monotonicMs } from '../../../native-free/async/clock.ts';
import { LEASE_BYTES, leaseWriter } from '../../../native-free/kernels/workspace.ts';
import { MISMATCH_HINT, REFUSED_FOR_GOOD, type Request, type Service } from '../../clients/flume-rpc/protocol.ts';
import type { SourceContext } from '../../contracts/source.ts';
import { messageOf } from '../../errors.ts';
import type { Batch } from '../../event/index.ts';
import { BatchBuilder, cloneBatch } from '../../event/index.ts';
import { EventCollector, LimitError } from '../../formats/event-collector.ts';
import { FrameDecoder, JoiningRoom, written } from '../../formats/flume-rpc/frames.ts';
import { joinOrigins } from '../../formats/flume-rpc/origin.ts';
import type { Connection, Conversation } from '../../net/tcp-server.ts';
import { HELD_BACK_BY } from '../../observe/gauges.ts';
import type { Counter } from '../../observe/meter.ts';
import { causeOfCode } from '../../observe/next-hop.ts';

/** A read of this size holds all that a sink has in flight, so that few requests must be joined from two. */
export const READ_BYTES: number = LEASE_BYTES;

/** What the connections of one source share. */
export class Intake {
  readonly events = new EventCollector(new BatchBuilder(leaseWriter()));
  readonly joiningRoom = new JoiningRoom();
  /** The supervisor sets it. */
  readonly heldBackBy: Counter;
  readonly #counters: Record<'Received' | 'Accepted', { single: Counter; batch: Counter }>;

  constructor(
    readonly context: SourceContext,
    readonly maxRequestBytes: number,
  ) {
    const { meter } = context;
    this.heldBackBy = meter.counter(HELD_BACK_BY);
    const pair = (stage: string) => ({
      single: meter.counter(`Append${stage}Count`),
      batch: meter.counter(`AppendBatch${stage}Count`),
    });
    this.#counters = { Received: pair('Received'), Accepted: pair('Accepted') };
  }

  /** The runner takes every request for a batch. */
  countSingles(stage: 'Received' | 'Accepted', requests: readonly Request[]): void {
    const singles = requests.filter(({ isSingle }) => isSingle).length;
    this.#counters[stage].single.add(singles);
    this.#counters[stage].batch.add(-singles);
  }
}

export class RpcConversation implements Conversation {
  readonly #frames: FrameDecoder;
  readonly #connectedAtMs = monotonicMs();
  #isOrdered = false;
  #hasRefused = false;

  constructor(
    private readonly service: Service,
    private readonly connection: Connection,
    private readonly intake: Intake,
  ) {
    this.#frames = new FrameDecoder(service.framing, intake.maxRequestBytes, intake.joiningRoom);
  }

  get heldBytes(): number {
    return this.#frames.heldBytes;
  }

  /** Done with the chunk before it first waits. */
  async receive(chunk: Buffer): Promise<void> {
    const requests: Request[] = [];
    let count = 0;
    let failure: unknown;
    try {
      for (const frame of this.#frames.push(chunk)) {
        const request = this.service.read(frame);
        requests.push(request);
        count += request.count;
        this.#isOrdered ||= request.asksForOrder ?? false;
      }
    } catch (error) {
      failure = error;
    }
    // Leaves out the events of a request that was read only in part.
    const events = this.intake.events.builder.finish().slice(0, count);
    if (requests.length > 0) await this.#serve(requests, events);
    if (failure) this.#fail(failure);
  }

  end(): void {
    this.#frames.close();
  }

  /** Requests that arrive together make one put where they can, which is much cheaper than a put for each. */
  #serve(requests: readonly Request[], events: Batch): unknown {
    const { output, stopping } = this.intake.context;
    if (events.count === 0 || stopping.aborted || (this.#isOrdered && this.#hasRefused)) {
      return this.connection.answer(this.#repliesTo(requests, false));
    }
    const counts = requests.map(({ count }) => count).filter((count) => count > 0);
    const joined = joinOrigins(requests.map(({ origin }) => origin));
    const origin = joined && { ...joined, connectedAtMs: this.#connectedAtMs };
    let offer: Promise<void> | undefined;
    if (requests.length === 1) offer = output.offer(events, origin);
    else if (origin || requests.every((request) => !request.origin))
      offer = output.offerTogether(events, counts, origin);
    return offer ? this.#answer(requests, offer) : this.#serveEach(requests, cloneBatch(events));
  }

  async #serveEach(requests: readonly Request[], events: Batch): Promise<void> {
    let from = 0;
    for (const request of requests) {
      await this.#serve([request], events.slice(from, from + request.count));
      from += request.count;
    }
  }

  /** The next request must wait for what this returns. */
  #answer(requests: readonly Request[], offer: Promise<void>): unknown {
    const intake = this.intake;
    const { output, log } = intake.context;
    const answered = offer.then(
      () => {
        intake.countSingles('Accepted', requests);
        return this.#repliesTo(requests, true);
      },
      (error) => {
        this.#hasRefused = true;
        log.sparingly('warn', 'request', `Refused a request of ${this.connection.remoteAddress}: ${messageOf(error)}.`);
        return this.#repliesTo(requests, false);
      },
    );
    intake.countSingles('Received', requests);
    this.connection.answer(answered);
    // If nothing waits for room, the request is already published or refused, and the next need not wait for its
    // sync. A refusal has been noted by the time the caller's `await` is over.
    return output.waitingBytes > 0 ? answered : undefined;
  }

  /** A call without events always succeeds. */
  #repliesTo(requests: readonly Request[], areAccepted: boolean): Buffer {
    const obstacle = this.#isOrdered ? causeOfCode(this.intake.heldBackBy.value) : undefined;
    return written((out) => {
      for (const { count, reply } of requests) reply(out, areAccepted || count === 0, obstacle);
    });
  }

  #fail(error: unknown): never {
    const isLimit = error instanceof LimitError;
    const reason = `${messageOf(error)}.${isLimit ? '' : ` ${MISMATCH_HINT}`}`;
    this.connection.answer(this.service.error(this.#frames.serial, isLimit ? REFUSED_FOR_GOOD + reason : reason));
    throw new Error(reason);
  }
}
