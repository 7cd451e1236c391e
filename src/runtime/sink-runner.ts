import { monotonicMs } from '../../native-free/clock.ts';
import type { Claim } from '../../native-free/ring/consumer.ts';
import type { Context } from '../component/context.ts';
import type { Sink, SinkContext } from '../component/sink.ts';
import { Take } from '../component/take.ts';
import { messageOf } from '../errors.ts';
import type { Counter } from '../observe/meter.ts';
import { ClaimReader } from './batch-ring.ts';
import { ChannelReader } from './channel-reader.ts';
import { createComponent } from './context.ts';
import { backoffMs, changesSoon, Turn } from './pace.ts';
import type { Runner, SinkPlan } from './plan.ts';

const DEFAULT_TAKE_BYTES = 1 << 20;

/** A take from its claim to its commit. */
interface Flight {
  readonly claims: readonly Claim[];
  readonly count: number;
  readonly bodyBytes: number;
  /** After a failure, only the events that are still to be delivered. */
  take: Take;
  state: 'delivering' | 'delivered' | 'failed';
  error?: unknown;
}

/** Feeds one sink: takes, delivers, commits in order, and backs off when it fails. */
class SinkLoop {
  readonly #sink: Sink;
  readonly #reader: ChannelReader;
  readonly #context: Context;
  readonly #claimReader = new ClaimReader();
  readonly #flights: Flight[] = [];
  readonly #counters: Record<'attempted' | 'delivered' | 'bytes' | 'complete' | 'underflow' | 'failed', Counter>;
  #failures = 0;
  #wake: (() => void) | undefined;
  #parkedOnData = false;

  constructor(sink: Sink, reader: ChannelReader, context: Context) {
    const { meter } = context;
    this.#sink = sink;
    this.#reader = reader;
    this.#context = context;
    this.#counters = {
      attempted: meter.counter('EventDrainAttemptCount'),
      delivered: meter.counter('EventDrainSuccessCount'),
      bytes: meter.counter('ByteCount'),
      complete: meter.counter('BatchCompleteCount'),
      underflow: meter.counter('BatchUnderflowCount'),
      failed: meter.counter('EventWriteFail'),
    };
    context.stopping.addEventListener('abort', () => this.#wake?.());
  }

  async run(): Promise<void> {
    const { stopping } = this.#context;
    const flights = this.#flights;
    const { data } = this.#reader.consumer.ring;
    const turn = new Turn();
    for (;;) {
      if (turn.isOver) await turn.next();
      while (flights[0]?.state === 'delivered') await this.#commitFirst();
      const delivering = flights.some(({ state }) => state === 'delivering');
      const failed = flights.some(({ state }) => state === 'failed');
      if (stopping.aborted && !delivering) return;

      if (failed && !delivering) await this.#recover();
      else if (failed || stopping.aborted || flights.length >= (this.#sink.pipelineDepth ?? 1)) await this.#park();
      else {
        const seen = data.read();
        if (!this.#launch()) await this.#parkOnData(seen);
      }
    }
  }

  #launch(): boolean {
    const { meter } = this.#context;
    const { maxEvents = Number.POSITIVE_INFINITY, maxBytes = DEFAULT_TAKE_BYTES } = this.#sink;
    const claims = this.#reader.consumer.take(maxEvents, maxBytes);
    if (claims.length === 0) return false;
    meter.enter('working');
    const now = monotonicMs();
    for (const { record, from, to } of claims) meter.time('residence', now - record.publishedAtMs, to - from);
    const take = new Take(claims.map((claim) => this.#claimReader.read(claim)));
    const bodyBytes = take.batches.reduce((bytes, batch) => bytes + batch.bodyBytes, 0);
    const flight: Flight = { claims, count: take.count, bodyBytes, take, state: 'delivering' };
    this.#flights.push(flight);
    void this.#deliver(flight);
    return true;
  }

  async #deliver(flight: Flight): Promise<void> {
    const { take } = flight;
    flight.state = 'delivering';
    this.#counters.attempted.add(take.count);
    try {
      try {
        const pending = take.count > 0 ? this.#sink.deliver(take) : undefined;
        if (pending) await pending;
      } catch (error) {
        this.#context.deadLetter(take.deadLetters);
        flight.take = take.remainder();
        throw error;
      }
      this.#context.deadLetter(take.deadLetters);
      flight.state = 'delivered';
    } catch (error) {
      if (flight.take === take) flight.take = new Take(take.batches);
      flight.state = 'failed';
      flight.error = error;
    }
    this.#wake?.();
  }

  async #commitFirst(): Promise<void> {
    const { claims, take, count, bodyBytes } = this.#flights.shift() as Flight;
    await this.#reader.commit(claims, take.cursor);
    this.#counters.delivered.add(count);
    this.#counters.bytes.add(bodyBytes);
    (count < (this.#sink.maxEvents ?? 0) ? this.#counters.underflow : this.#counters.complete).add();
    if (this.#failures > 0) this.#context.log.info(`Delivering again after ${this.#failures} failed attempt(s).`);
    this.#failures = 0;
  }

  /** With nothing delivered, the takes go back, where another sink may get them. Otherwise that would repeat events. */
  async #recover(): Promise<void> {
    const { log, meter, stopping } = this.#context;
    const flights = this.#flights;
    const cause = messageOf(flights[0].error);
    this.#counters.failed.add();
    log.sparingly('error', cause, `Delivery failed and will be tried again: ${cause}`);
    if (flights.every(({ state, take, count }) => state === 'failed' && take.count === count)) {
      flights.length = 0;
      this.#reader.consumer.rollback();
    }
    meter.enter('failing');
    await this.#context.sleep(backoffMs(++this.#failures));
    if (stopping.aborted) return;
    for (const flight of flights) if (flight.state === 'failed') void this.#deliver(flight);
  }

  /** Until a delivery ends or the sink is told to stop. */
  #park(): Promise<void> {
    this.#context.meter.enter(this.#flights.length > 0 ? 'waiting' : 'starved');
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  /** The same, or until there may be more to take. */
  async #parkOnData(seen: number): Promise<void> {
    const { data, memory } = this.#reader.consumer.ring;
    const parked = this.#park();
    if (this.#flights.length === 0 && changesSoon(data, seen, memory.capacity)) return;
    // A wait that is still open from before will end too: the signal has moved on since, or it is the same wait.
    if (!this.#parkedOnData) {
      this.#parkedOnData = true;
      void data.changed(seen).then(() => {
        this.#parkedOnData = false;
        this.#wake?.();
      });
    }
    await parked;
  }
}

export async function startRunner({ node, link, cursor }: SinkPlan, context: Context): Promise<Runner> {
  const reader = new ChannelReader(link, node.name);
  const { durable } = link.node.limits;
  const sinkContext: SinkContext = { ...context, durable, cursor, saveCursor: (value) => reader.saveCursor(value) };
  const sink = await createComponent<Sink>(node.spec, sinkContext).catch((error) => {
    reader.close();
    throw error;
  });
  const running = new SinkLoop(sink, reader, context).run();
  return {
    running,
    stop: () => running.catch(() => {}),
    async close() {
      try {
        await sink.close?.();
      } finally {
        // Closing usually fails a delivery that hangs. Until it has ended, the sink may still read its claims.
        await running.catch(() => {});
        reader.close();
      }
    },
  };
}
