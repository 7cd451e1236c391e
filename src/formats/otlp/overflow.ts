// The overflow column of a request's events: their headers past the first `MAX_COLUMNS` names.
import { type TextColumn, TextColumnBuilder } from '../../event/index.ts';
import { LimitError } from '../event-collector.ts';

/** These headers are stored with each event, so a small request could fill the memory with them. */
const MAX_OVERFLOW_BYTES = 64 << 20;
const PAIR_BYTES = 8;

export type Pair = readonly [name: string, value: string];

export class Overflow {
  #column: TextColumnBuilder | undefined;
  #common: readonly Pair[] = [];
  #own: Pair[] = [];
  #row = 0;
  #bytes = 0;

  /** For the `count` events from `row` on, which all have these headers. */
  startRun(row: number, count: number, common: readonly Pair[]): void {
    this.#advanceTo(row);
    for (const pair of common) this.#charge(pair, count);
    this.#common = common;
  }

  /** Rows must not decrease. */
  add(row: number, pair: Pair): void {
    this.#advanceTo(row);
    this.#charge(pair, 1);
    this.#own.push(pair);
  }

  finish(count: number): TextColumn | undefined {
    this.#advanceTo(count);
    return this.#column?.finish(count);
  }

  #charge([name, value]: Pair, times: number): void {
    this.#bytes += times * (name.length + value.length + PAIR_BYTES);
    if (this.#bytes > MAX_OVERFLOW_BYTES)
      throw new LimitError(`the headers of the request's events exceed ${MAX_OVERFLOW_BYTES} bytes`);
  }

  #advanceTo(row: number): void {
    for (; this.#row < row && this.#common.length + this.#own.length > 0; this.#row++) {
      this.#column ??= new TextColumnBuilder();
      this.#column.set(this.#row, JSON.stringify([...this.#common, ...this.#own]));
      this.#own = [];
    }
    this.#row = row;
  }
}
