// One component's measurements, in shared memory: its thread writes them and any thread may read them.
import { monotonicMs } from '../../native-free/clock.ts';

/** What a component spends its time on. */
export const ACTIVITIES = ['starved', 'working', 'intercepting', 'blocked', 'waiting', 'failing'] as const;
export type Activity = (typeof ACTIVITIES)[number];

export const TIMINGS = ['putWait', 'residence', 'sync'] as const;
export type Timing = (typeof TIMINGS)[number];

const MAX_COUNTERS = 128;
const NAME_BYTES = 8192;
/** Durations are counted in buckets 2% wide, from a microsecond to over an hour. */
const BUCKETS_PER_DOUBLING = 32;
const BUCKETS = 32 * BUCKETS_PER_DOUBLING;

const CURRENT_ACTIVITY = 0;
const ACTIVITY_SINCE_MS = 1;
const ACTIVITY_TOTALS = 2;
const COUNTERS = ACTIVITY_TOTALS + ACTIVITIES.length;
const HISTOGRAMS = COUNTERS + MAX_COUNTERS;
const CELLS = HISTOGRAMS + TIMINGS.length * BUCKETS;

export class Counter {
  readonly #cells: Float64Array;
  readonly #index: number;

  constructor(cells: Float64Array, index: number) {
    this.#cells = cells;
    this.#index = index;
  }

  add(amount = 1): void {
    this.#cells[this.#index] += amount;
  }

  set(value: number): void {
    this.#cells[this.#index] = value;
  }
}

/** Pairs of a duration in microseconds and how often it occurred. */
export type Buckets = [microseconds: number, count: number][];

export interface MeterReading {
  readonly counters: Record<string, number>;
  readonly activity: Activity;
  readonly activityMs: Record<Activity, number>;
  readonly timings: Record<Timing, Buckets>;
}

export class Meter {
  readonly memory: SharedArrayBuffer;
  readonly #cells: Float64Array;
  /** The counters' names, each ended by a line feed. */
  readonly #names: Buffer;

  constructor(memory = new SharedArrayBuffer(CELLS * 8 + NAME_BYTES)) {
    this.memory = memory;
    this.#cells = new Float64Array(memory, 0, CELLS);
    this.#names = Buffer.from(memory, CELLS * 8);
    this.#cells[ACTIVITY_SINCE_MS] ||= monotonicMs();
  }

  /** The counter of that name, made on first use. Look it up once, not for each batch. */
  counter(name: string): Counter {
    const names = this.#counterNames();
    if (!names.includes(name)) {
      const end = this.#names.indexOf(0);
      if (names.length === MAX_COUNTERS || end + Buffer.byteLength(name) + 2 > NAME_BYTES) {
        throw new RangeError(`a component has room for ${MAX_COUNTERS} counters, and none for ${name}`);
      }
      this.#names.write(`${name}\n`, end);
      names.push(name);
    }
    return new Counter(this.#cells, COUNTERS + names.indexOf(name));
  }

  /** Time counts towards `activity` from now on. Returns the one that ends. */
  enter(activity: Activity): Activity {
    const cells = this.#cells;
    const previous = cells[CURRENT_ACTIVITY];
    if (ACTIVITIES[previous] === activity) return activity;
    const now = monotonicMs();
    cells[ACTIVITY_TOTALS + previous] += now - cells[ACTIVITY_SINCE_MS];
    cells[ACTIVITY_SINCE_MS] = now;
    cells[CURRENT_ACTIVITY] = ACTIVITIES.indexOf(activity);
    return ACTIVITIES[previous];
  }

  /** Notes that `count` events took `ms`. */
  time(timing: Timing, ms: number, count = 1): void {
    const bucket = Math.min(BUCKETS - 1, Math.round(Math.log2(Math.max(1, ms * 1000)) * BUCKETS_PER_DOUBLING));
    this.#cells[HISTOGRAMS + TIMINGS.indexOf(timing) * BUCKETS + bucket] += count;
  }

  read(): MeterReading {
    const cells = this.#cells;
    const activity = ACTIVITIES[cells[CURRENT_ACTIVITY]];
    const totals = ACTIVITIES.map((name, index) => [name, cells[ACTIVITY_TOTALS + index]]);
    const activityMs: Record<Activity, number> = Object.fromEntries(totals);
    activityMs[activity] += monotonicMs() - cells[ACTIVITY_SINCE_MS];
    const timings = TIMINGS.map((name, index) => [name, this.#buckets(HISTOGRAMS + index * BUCKETS)]);
    return {
      counters: Object.fromEntries(this.#counterNames().map((name, index) => [name, cells[COUNTERS + index]])),
      activity,
      activityMs,
      timings: Object.fromEntries(timings),
    };
  }

  #buckets(base: number): Buckets {
    const buckets: Buckets = [];
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      const count = this.#cells[base + bucket];
      if (count > 0) buckets.push([2 ** (bucket / BUCKETS_PER_DOUBLING), count]);
    }
    return buckets;
  }

  #counterNames(): string[] {
    return this.#names.toString('utf8', 0, this.#names.indexOf(0)).split('\n').slice(0, -1);
  }
}
