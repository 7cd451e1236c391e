// A batch as a run of events, each a map of headers and a body, without an object per event.
import { ByteWriter } from '../../native-free/byte-writer.ts';
import { withRoom } from '../../native-free/bytes.ts';
import type { Batch } from '../event/batch.ts';
import { ABSENT, type Column, NumberColumn } from '../event/columns.ts';

/** What a format writes around names, values and bodies. */
export interface EventSyntax {
  beforeHeaders(out: ByteWriter, count: number): void;
  afterHeaders(out: ByteWriter, count: number): void;
  /** Precedes each name, value and body. */
  length(out: ByteWriter, bytes: number): void;
  afterBody(out: ByteWriter): void;
}

/** A header that has a column. `name` and `fallback`, its shared value, are already encoded. */
interface VaryingHeader {
  readonly name: Buffer;
  readonly column: Column;
  readonly fallback: Buffer | undefined;
}

function hasValue(column: Column, index: number): boolean {
  return column instanceof NumberColumn ? !Number.isNaN(column.values[index]) : column.codes[index] !== ABSENT;
}

export class EventWriter {
  readonly #syntax: EventSyntax;
  readonly #scratch = new ByteWriter(256);
  #starts: Uint32Array = new Uint32Array(128);
  #bodyStarts: Uint32Array = new Uint32Array(128);
  #lastNumber = Number.NaN;
  #lastDigits = '';

  constructor(syntax: EventSyntax) {
    this.#syntax = syntax;
  }

  /** Appends the events back to back. Returns where each starts in `out`, and the end; valid until the next call. */
  write(batch: Batch, out: ByteWriter): Uint32Array {
    const { count, offsets } = batch;
    const syntax = this.#syntax;
    this.#starts = withRoom(this.#starts, count + 1);
    this.#bodyStarts = withRoom(this.#bodyStarts, count);
    const starts = this.#starts;
    const bodyStarts = this.#bodyStarts;
    const { shared, columns, overflow } = batch.headers;
    const constant = [...shared].filter(([name]) => !columns.has(name));
    const constantBytes = this.#encode(constant.flat());
    const varying = [...columns].map(([name, column]): VaryingHeader => {
      const fallback = shared.get(name);
      return {
        name: this.#encode([name]),
        column,
        fallback: fallback === undefined ? undefined : this.#encode([fallback]),
      };
    });

    const lines = batch.lines();
    out.reserve(2 * lines.length + count * (constantBytes.length + 4));
    for (let index = 0; index < count; index++) {
      starts[index] = out.length;
      if (overflow) this.#writeHeadersOf(batch, index, out);
      else this.#writeHeaders(constant.length, constantBytes, varying, index, out);
      const size = offsets[index + 1] - offsets[index] - 1;
      syntax.length(out, size);
      out.reserve(size);
      bodyStarts[index] = out.length;
      out.length += size;
      syntax.afterBody(out);
    }
    starts[count] = out.length;

    // The bodies come out of shared memory in one copy, to behind the output, and move from there into their gaps.
    const shift = out.length - offsets[0];
    out.bytes(lines);
    const { buffer } = out;
    for (let index = 0; index < count; index++) {
      buffer.copyWithin(bodyStarts[index], offsets[index] + shift, offsets[index + 1] - 1 + shift);
    }
    out.length = starts[count];
    return starts.subarray(0, count + 1);
  }

  #writeHeaders(
    constants: number,
    constantBytes: Buffer,
    varying: VaryingHeader[],
    index: number,
    out: ByteWriter,
  ): void {
    let count = constants;
    for (let at = 0; at < varying.length; at++)
      if (varying[at].fallback || hasValue(varying[at].column, index)) count++;
    this.#syntax.beforeHeaders(out, count);
    if (constants > 0) {
      out.reserve(constantBytes.length).set(constantBytes, out.length);
      out.length += constantBytes.length;
    }
    for (let at = 0; at < varying.length; at++) {
      const { name, column, fallback } = varying[at];
      if (hasValue(column, index)) {
        out.bytes(name);
        this.#writeValue(column, index, out);
      } else if (fallback) {
        out.bytes(name);
        out.bytes(fallback);
      }
    }
    this.#syntax.afterHeaders(out, count);
  }

  #writeValue(column: Column, index: number, out: ByteWriter): void {
    if (column instanceof NumberColumn) {
      if (column.values[index] !== this.#lastNumber) {
        this.#lastNumber = column.values[index];
        this.#lastDigits = String(this.#lastNumber);
      }
      const digits = this.#lastDigits;
      this.#syntax.length(out, digits.length);
      const buffer = out.reserve(digits.length);
      for (let at = 0; at < digits.length; at++) buffer[out.length++] = digits.charCodeAt(at);
    } else {
      const code = column.codes[index];
      this.#syntax.length(out, column.offsets[code + 1] - column.offsets[code]);
      out.bytes(column.data, column.offsets[code], column.offsets[code + 1]);
    }
  }

  /** The slow way, for a batch with more names than columns. */
  #writeHeadersOf(batch: Batch, index: number, out: ByteWriter): void {
    const pairs = Object.entries(batch.headersOf(index));
    this.#writeHeaders(pairs.length, this.#encode(pairs.flat()), [], index, out);
  }

  #encode(texts: readonly string[]): Buffer {
    const scratch = this.#scratch;
    scratch.reset();
    for (const text of texts) {
      this.#syntax.length(scratch, Buffer.byteLength(text));
      scratch.text(text);
    }
    return Buffer.from(scratch.view());
  }
}
