// The figures of one row: its inputs are sized by short probes unless their sizes are given, and then its columns take turns.
import { messageOf } from '../../src/errors.ts';
import { median } from '../../src/workloads/run.ts';
import { ORDINARY_BYTES, type Row, Trial } from './cell.ts';

const [SHORT_BYTES, LONG_BYTES] = [20, 10_000];

export interface Column {
  readonly title: string;
  readonly lineBytes: number;
  readonly isTuned: boolean;
}

export const COLUMNS: readonly Column[] = [
  { title: '20 B', lineBytes: SHORT_BYTES, isTuned: false },
  { title: '147 B', lineBytes: ORDINARY_BYTES, isTuned: false },
  { title: '10 KB', lineBytes: LONG_BYTES, isTuned: false },
  { title: '147 B, batches of 10,000', lineBytes: ORDINARY_BYTES, isTuned: true },
];

export interface Method {
  /** A scratch directory. */
  readonly root: string;
  readonly logs: string | undefined;
  readonly runs: number;
  readonly columns: readonly Column[];
  /** The events of a run, by the length of a line. */
  readonly sizes?: ReadonlyMap<number, number>;
  /** About how long a run should take, beside three times what the first probe takes. */
  readonly seconds: number;
  /** The largest input, for a server with little room. */
  readonly events?: number;
  readonly bytes?: number;
}

/** The median in events a second and the events of each run, or why a run failed. */
export type Figure = { readonly rate: number; readonly events: number } | { readonly failure: string };

const FEWEST_EVENTS = 250;
const FIRST_PROBE_EVENTS = 4000;
const MOST_GROWTH = 16;
const TRUSTED_GROWTH = 5;
const MOST_COLD_SECONDS = 0.3;

/** Sizes are powers of two apart, so that rows can share their inputs. */
function sizeNear(events: number, lineBytes: number, method: Method): number {
  const most = Math.min(method.events ?? Infinity, (method.bytes ?? Infinity) / lineBytes);
  const stepsTo = (count: number): number => Math.log2(count / FEWEST_EVENTS);
  return FEWEST_EVENTS * 2 ** Math.max(0, Math.min(Math.round(stepsTo(events)), Math.floor(stepsTo(most))));
}

/**
 * Finds how many events make a run long enough that loading and compiling code take the lesser part of it. The first probe
 * is taken for that cold part. Later ones grow until one of them is near enough to the wanted time to tell the size.
 */
class Sizer {
  #coldSeconds: number | undefined;

  constructor(
    private readonly row: Row,
    private readonly method: Method,
  ) {}

  async trialOf(lineBytes: number, firstEvents: number): Promise<Trial> {
    const { root, logs, seconds: warmSeconds } = this.method;
    const given = this.method.sizes?.get(lineBytes);
    if (given) return new Trial(this.row, root, { events: given, lineBytes, logs });
    for (let events = sizeNear(firstEvents, lineBytes, this.method), isTrusted = false; ; ) {
      const trial = new Trial(this.row, root, { events, lineBytes, logs });
      if (isTrusted) return trial;
      const seconds = events / (await trial.run(false));
      this.#coldSeconds ??= Math.min(seconds, MOST_COLD_SECONDS);
      // The cold part varies, so a share of each run always counts as warm.
      const growth = (warmSeconds + 2 * this.#coldSeconds) / Math.max(seconds - this.#coldSeconds, seconds / 8);
      const next = sizeNear(events * Math.min(growth, MOST_GROWTH), lineBytes, this.method);
      if (next === events) return trial;
      trial.remove();
      [events, isTrusted] = [next, growth < TRUSTED_GROWTH];
    }
  }
}

/** Each round starts at another column, and every other one goes backwards, so no column keeps its place or neighbour. */
function inTurn<T>(cells: readonly T[], round: number): T[] {
  const step = round % 2 === 0 ? 1 : cells.length - 1;
  return cells.map((_, turn) => cells[(round + turn * step) % cells.length]);
}

export async function figuresOf(row: Row, method: Method): Promise<Figure[]> {
  const trials = new Map<number, Trial | string>();
  const sizer = new Sizer(row, method);
  let ordinaryEvents = 0;
  for (const lineBytes of [ORDINARY_BYTES, SHORT_BYTES, LONG_BYTES]) {
    // Half the size that suits ordinary lines is near enough, and is prepared sooner.
    const firstEvents = ordinaryEvents
      ? (ordinaryEvents / 2) * Math.min(1, ORDINARY_BYTES / lineBytes)
      : FIRST_PROBE_EVENTS;
    const trial = await sizer.trialOf(lineBytes, firstEvents).catch(messageOf);
    if (lineBytes === ORDINARY_BYTES && trial instanceof Trial) ordinaryEvents = trial.events;
    trials.set(lineBytes, trial);
  }

  const cells = method.columns.map(({ lineBytes, isTuned }) => ({
    trial: trials.get(lineBytes) as Trial | string,
    isTuned,
    rates: [] as number[],
  }));
  for (let round = 0; round < method.runs; round++) {
    for (const cell of inTurn(cells, round)) {
      if (typeof cell.trial === 'string') continue;
      try {
        cell.rates.push(await cell.trial.run(cell.isTuned));
      } catch (error) {
        cell.trial = messageOf(error);
      }
    }
  }
  for (const trial of trials.values()) if (trial instanceof Trial) trial.remove();
  return cells.map(({ trial, rates }) => {
    if (typeof trial === 'string') return { failure: trial };
    const rate = median(rates, (each) => each);
    return Number.isFinite(rate) ? { rate, events: trial.events } : { failure: 'The runs were too brief to time.' };
  });
}
