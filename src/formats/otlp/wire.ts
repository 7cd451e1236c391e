// Protobuf's wire format. The kernels read and write records themselves, and leave the rest to this.
import { ByteReader, ByteWriter, MAX_INTEGER_BYTES, putVarint, writeVarint } from '../../../native-free/bytes/index.ts';

export const VARINT = 0;
export const FIXED_64 = 1;
export const DELIMITED = 2;
export const FIXED_32 = 5;

export const tagOf = (field: number, wireType: number): number => (field << 3) | wireType;

/** The input is not OTLP, or is nested too deeply. */
export class MalformedError extends RangeError {}

export const noFieldAt = (byte: number): Error => new MalformedError(`byte ${byte} does not start a protobuf field`);

export class WireReader extends ByteReader {
  /** Steps over a length and its bytes, and returns where those start. They end at `at`. */
  delimited(): number {
    return this.skip(this.varint());
  }

  /** Steps over the value that follows `tag`. */
  skipValue(tag: number): void {
    const wireType = tag < 8 ? -1 : tag & 7;
    if (wireType === DELIMITED) this.delimited();
    else if (wireType === VARINT) this.varint();
    else if (wireType === FIXED_64) this.skip(8);
    else if (wireType === FIXED_32) this.skip(4);
    else throw noFieldAt(this.at - 1);
  }

  /** Steps over the next delimited field with this tag, and returns where its bytes start; -1 if there is no more. */
  next(wanted: number): number {
    while (this.at < this.end) {
      const tag = this.varint();
      if (tag === wanted) return this.delimited();
      this.skipValue(tag);
    }
    return -1;
  }

  /** A signed 64-bit number, in decimal. */
  int64(): string {
    const start = this.at;
    const small = this.varint();
    if (this.at - start < 8) return String(small);
    let value = 0n;
    for (let at = this.at - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 0x7f);
    return String(BigInt.asIntN(64, value));
  }
}

/** For a length. */
function varintBytes(value: number): number {
  return value < 1 << 7 ? 1 : value < 1 << 14 ? 2 : value < 1 << 21 ? 3 : value < 1 << 28 ? 4 : 5;
}

export class WireWriter extends ByteWriter {
  /** Like `reserve`. */
  room(bytes: number): DataView {
    this.reserve(bytes);
    return this.dataView;
  }

  /** A tag, and a number or a length. */
  varint(tag: number, value: number): void {
    const view = this.room(1 + MAX_INTEGER_BYTES);
    const at = this.length;
    view.setUint8(at, tag);
    if (value < 1 << 7) {
      view.setUint8(at + 1, value);
      this.length = at + 2;
    } else if (value < 1 << 14) {
      view.setUint16(at + 1, (value & 0x7f) | 0x80 | ((value >> 7) << 8), true);
      this.length = at + 3;
    } else this.length = putVarint(this.buffer, at + 1, value);
  }

  int64(tag: number, value: bigint): void {
    this.byte(tag);
    let rest = BigInt.asUintN(64, value);
    for (; rest > 0x7fffffffn; rest >>= 7n) this.byte(Number(rest & 0x7fn) | 0x80);
    writeVarint(this, Number(rest));
  }

  fixed32(tag: number, value: number): void {
    this.byte(tag);
    this.room(4).setUint32(this.length, value, true);
    this.length += 4;
  }

  fixed64(tag: number, high: number, low: number): void {
    const view = this.room(9);
    view.setUint8(this.length, tag);
    view.setUint32(this.length + 1, low, true);
    view.setUint32(this.length + 5, high, true);
    this.length += 9;
  }

  double(tag: number, value: number): void {
    this.byte(tag);
    this.room(8).setFloat64(this.length, value, true);
    this.length += 8;
  }

  string(tag: number, value: string): void {
    this.varint(tag, Buffer.byteLength(value));
    this.text(value);
  }

  blob(tag: number, value: Uint8Array): void {
    this.varint(tag, value.length);
    this.bytes(value);
  }

  /** Starts a message whose length is not known yet, and leaves `width` bytes for that. Give the result to `close`. */
  open(tag: number, width = 1): number {
    this.room(1 + width).setUint8(this.length, tag);
    this.length += 1 + width;
    return this.length;
  }

  /** Moves the message if its length needs another width, and returns that width. */
  close(start: number, width = 1): number {
    const size = this.length - start;
    const needed = varintBytes(size);
    if (needed !== width) {
      this.reserve(MAX_INTEGER_BYTES).copyWithin(start + needed - width, start, this.length);
      this.length += needed - width;
    }
    putVarint(this.buffer, start - width, size);
    return needed;
  }
}
