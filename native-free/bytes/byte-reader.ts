import { NO_BYTES } from './bytes.ts';

const MAX_VARINT_BYTES = 10;

/** The input ends inside a value. A reader of a stream may try again when there is more. */
export class CutShortError extends RangeError {
  constructor(
    /** The input must reach at least this far. */
    readonly neededEnd: number,
  ) {
    super('the data is cut short');
  }
}

export const longVarintError = (): Error =>
  new RangeError(`the data has a number of more than ${MAX_VARINT_BYTES} bytes`);

/** Reads a range of bytes from the front, and never past its end. */
export class ByteReader {
  bytes: Buffer;
  at: number;
  end: number;

  constructor(bytes: Buffer = NO_BYTES, start = 0, end = bytes.length) {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
  }

  reset(bytes: Buffer, start = 0, end = bytes.length): void {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
  }

  /** Steps over `length` bytes and returns where they start. */
  skip(length: number): number {
    const start = this.at;
    if (length < 0) throw new RangeError(`the data has a negative length (${length})`);
    if (length > this.end - start) throw new CutShortError(start + length);
    this.at = start + length;
    return start;
  }

  byte(): number {
    if (this.at >= this.end) throw new CutShortError(this.at + 1);
    return this.bytes[this.at++];
  }

  /** A view, not a copy. */
  take(length: number): Buffer {
    return this.bytes.subarray(this.skip(length), this.at);
  }

  text(length: number): string {
    return this.bytes.toString('utf8', this.skip(length), this.at);
  }

  /** For a count that the input gives: the list grows only as its items are really read. */
  repeated<T>(count: number, read: () => T): T[] {
    const items: T[] = [];
    while (items.length < count) items.push(read());
    return items;
  }

  /** Big-endian. */
  int32(): number {
    const { bytes } = this;
    const at = this.skip(4);
    return (bytes[at] << 24) | (bytes[at + 1] << 16) | (bytes[at + 2] << 8) | bytes[at + 3];
  }

  /** Seven bits a byte, lowest first; exact up to 2^53. */
  varint(): number {
    const { bytes, at } = this;
    if (at + 2 > this.end) return this.#longVarint();
    const first = bytes[at];
    if (first < 0x80) {
      this.at = at + 1;
      return first;
    }
    const second = bytes[at + 1];
    if (second >= 0x80) return this.#longVarint();
    this.at = at + 2;
    return (first & 0x7f) | (second << 7);
  }

  #longVarint(): number {
    let value = 0;
    for (let scale = 1, left = MAX_VARINT_BYTES; left > 0; scale *= 128, left--) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw longVarintError();
  }

  /** A signed varint, such as Avro's long; exact up to 2^52. */
  zigzag(): number {
    const value = this.varint();
    if (value <= 0x7fffffff) return (value >> 1) ^ -(value & 1);
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }

  /** The same with all 64 bits. */
  bigZigzag(): bigint {
    const start = this.at;
    this.varint();
    let value = 0n;
    for (let at = this.at - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 0x7f);
    return BigInt.asIntN(64, (value >> 1n) ^ -(value & 1n));
  }
}
