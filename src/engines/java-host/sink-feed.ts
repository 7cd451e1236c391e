// Feeds takes to a sink in Java. Its transactions need not line up with them: a take is delivered when all of its events
// are committed.
import { HeldBackError } from '../../contracts/interceptor.ts';
import type { SinkContext } from '../../contracts/sink.ts';
import type { Take } from '../../contracts/take.ts';
import type { Batch } from '../../event/index.ts';
import { batchFields } from './batches.ts';
import type { Link } from './link.ts';
import type { Incoming } from './message.ts';

/** At most this many takes wait in Java. More would keep events from the channel's other sinks. */
const TAKES_AHEAD = 4;
/** At a stop, a sink that needs longer than this for the takes that wait in Java gives back those it has not begun. */
const FINISH_AFTER_MS = 500;

interface Delivery {
  readonly take: Take;
  /** The events that are not committed. */
  left: number;
  readonly committed: [batch: Batch, from: number, to: number][];
  resolve(): void;
  reject(error: unknown): void;
}

export class SinkFeed {
  readonly #deliveries = new Set<Delivery>();
  readonly #parts = new Map<number, { delivery: Delivery; batch: Batch; left: number }>();
  #lastPart = 0;
  #untaken = 0;
  /** Java passes over takes that were sent before its last failure was known here. */
  #round = 0;
  #link: Link | undefined;

  constructor(private readonly context: SinkContext) {
    const finish = (): void => this.#link?.tell(['finish']);
    context.stopping.addEventListener('abort', () => setTimeout(finish, FINISH_AFTER_MS).unref());
  }

  get hasRoom(): boolean {
    return this.#untaken < TAKES_AHEAD;
  }

  deliver(take: Take, connecting: Promise<Link>): Promise<void> {
    return new Promise((resolve, reject) => {
      const delivery: Delivery = { take, left: take.count, committed: [], resolve, reject };
      this.#deliveries.add(delivery);
      this.#untaken++;
      connecting.then((link) => this.#send(delivery, link)).catch((error) => this.fail(error));
    });
  }

  hear(verb: string, message: Incoming, link: Link): void {
    this.#follow(link);
    if (verb === 'commit') this.#commit(message.words());
    else if (verb === 'finished') this.fail(new HeldBackError('the sink has stopped'));
    else if (verb === 'taken') {
      if (this.#untaken-- === TAKES_AHEAD) this.context.offerMore();
    } else {
      this.#round = message.number();
      const cause = message.text();
      if (this.#deliveries.size === 0) this.context.log.sparingly('error', cause, `The sink failed: ${cause}`);
      this.fail(new Error(cause));
    }
  }

  /** What was committed of a take is not tried again. */
  fail(error: unknown): void {
    for (const { take, committed, reject } of this.#deliveries) {
      for (const [batch, from, to] of committed) for (let index = from; index < to; index++) take.settle(batch, index);
      reject(error);
    }
    this.#deliveries.clear();
    this.#parts.clear();
    this.#untaken = 0;
  }

  #follow(link: Link): void {
    if (link === this.#link) return;
    [this.#link, this.#round] = [link, 0];
    void link.ended.then((error) => this.fail(error));
  }

  #send(delivery: Delivery, link: Link): void {
    if (!this.#deliveries.has(delivery)) return;
    if (link.failure) throw link.failure;
    this.#follow(link);
    const parts = delivery.take.batches.flatMap((batch) => {
      this.#lastPart = (this.#lastPart + 1) % 2 ** 31;
      this.#parts.set(this.#lastPart, { delivery, batch, left: batch.count });
      return [this.#lastPart, ...batchFields(batch)];
    });
    link.tell(['take', this.#round, ...parts]);
  }

  /** Three numbers for each span: its part, and from where to where. */
  #commit(spans: Uint32Array): void {
    for (let at = 0; at < spans.length; at += 3) {
      const [id, from, to] = [spans[at], spans[at + 1], spans[at + 2]];
      const part = this.#parts.get(id);
      if (!part) continue;
      const { delivery, batch } = part;
      delivery.committed.push([batch, from, to]);
      delivery.left -= to - from;
      part.left -= to - from;
      if (part.left === 0) this.#parts.delete(id);
      if (delivery.left === 0 && this.#deliveries.delete(delivery)) delivery.resolve();
    }
  }
}
