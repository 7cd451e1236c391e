// Events that lie in a message, into a batch, without an object or a string per event.
import { NO_BYTES, withRoom } from '../../native-free/bytes.ts';
import type { BatchBuilder } from '../event/builder.ts';

export const MAX_HEADERS = 1024;
/** Longer names are not worth keeping from one event to the next. */
const MAX_REMEMBERED_NAME_BYTES = 256;

/** The input is well formed but too large, and would be so again. */
export class LimitError extends RangeError {}

interface Name {
  readonly bytes: Buffer;
  readonly text: string;
}

/**
 * A parser notes where an event's headers are and then ends the event with its body. Nothing reaches the builder
 * before that, so an event that turns out to be damaged leaves no trace.
 */
export class EventCollector {
  readonly builder: BatchBuilder;
  #source: Buffer = NO_BYTES;
  /** Where byte 0 of the source would lie in the builder's memory, if it is staged there. */
  #stagedAt: number | undefined;
  /** Start and end of the name and of the value, for each header of the event in hand. */
  #spans: Uint32Array = new Uint32Array(64);
  #headerCount = 0;
  /** The name last seen in each position: most events have the same headers as the one before. */
  readonly #names: Name[] = [];

  constructor(builder: BatchBuilder) {
    this.builder = builder;
  }

  /** The next events lie in `source`. */
  from(source: Buffer): void {
    this.#source = source;
    this.#stagedAt = undefined;
    this.#headerCount = 0;
  }

  /**
   * Like `from`, but faster for many events: the range is copied into the builder once, and the bodies close up there.
   * Each event must take at least a byte more than its body, and nothing else may add bodies meanwhile.
   */
  stage(source: Buffer, start: number, end: number): void {
    const { bodies } = this.builder;
    const { length } = bodies;
    this.from(source);
    bodies.bytes(source, start, end);
    bodies.length = length;
    this.#stagedAt = length - start;
  }

  header(nameStart: number, nameEnd: number, valueStart: number, valueEnd: number): void {
    if (this.#headerCount === MAX_HEADERS) throw new LimitError(`an event has more than ${MAX_HEADERS} headers`);
    const at = 4 * this.#headerCount++;
    if (at === this.#spans.length) this.#spans = withRoom(this.#spans, at + 4);
    const spans = this.#spans;
    spans[at] = nameStart;
    spans[at + 1] = nameEnd;
    spans[at + 2] = valueStart;
    spans[at + 3] = valueEnd;
  }

  endEvent(bodyStart: number, bodyEnd: number): void {
    const { builder } = this;
    const source = this.#source;
    const spans = this.#spans;
    for (let header = 0, at = 0; header < this.#headerCount; header++, at += 4) {
      const name = this.#nameAt(header, spans[at], spans[at + 1]);
      const column = builder.column(name);
      if (column) column.setBytes(builder.count, source, spans[at + 2], spans[at + 3]);
      else builder.setHeader(name, source.toString('utf8', spans[at + 2], spans[at + 3]));
    }
    this.#headerCount = 0;
    const stagedAt = this.#stagedAt;
    if (stagedAt === undefined) builder.bodies.bytes(source, bodyStart, bodyEnd);
    else builder.bodies.repeat(stagedAt + bodyStart, stagedAt + bodyEnd);
    builder.endEvent();
  }

  #nameAt(position: number, start: number, end: number): string {
    const source = this.#source;
    const last = this.#names[position];
    if (last?.bytes.length === end - start) {
      const { bytes } = last;
      let at = 0;
      while (at < bytes.length && bytes[at] === source[start + at]) at++;
      if (at === bytes.length) return last.text;
    }
    const text = source.toString('utf8', start, end);
    if (end - start <= MAX_REMEMBERED_NAME_BYTES) {
      this.#names[position] = { bytes: Buffer.from(source.subarray(start, end)), text };
    }
    return text;
  }
}
