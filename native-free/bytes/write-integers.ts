// The integers that ByteReader reads. A `put` writes where there is known to be room, and returns where it ended.
import type { ByteWriter } from './byte-writer.ts';

export const MAX_INTEGER_BYTES = 8;

/** Big-endian. */
export function putInt32(buffer: Uint8Array, at: number, value: number): number {
  buffer[at] = value >>> 24;
  buffer[at + 1] = value >>> 16;
  buffer[at + 2] = value >>> 8;
  buffer[at + 3] = value;
  return at + 4;
}

/** `value` lies between 0 and 2^53. */
export function putVarint(buffer: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = value;
  for (; rest > 0x7fffffff; rest = Math.floor(rest / 128)) buffer[at++] = (rest % 128) | 0x80;
  for (; rest > 0x7f; rest >>>= 7) buffer[at++] = rest | 0x80;
  buffer[at] = rest;
  return at + 1;
}

/** `value` lies within 2^52 of zero. */
export function putZigzag(buffer: Uint8Array, at: number, value: number): number {
  return putVarint(buffer, at, value < 0 ? -2 * value - 1 : 2 * value);
}

export function writeInt32(out: ByteWriter, value: number): void {
  out.length = putInt32(out.reserve(4), out.length, value);
}

export function writeVarint(out: ByteWriter, value: number): void {
  out.length = putVarint(out.reserve(MAX_INTEGER_BYTES), out.length, value);
}

export function writeZigzag(out: ByteWriter, value: number): void {
  out.length = putZigzag(out.reserve(MAX_INTEGER_BYTES), out.length, value);
}

/** As `String` writes it. */
export function writeDecimal(output: ByteWriter, value: number): void {
  if (!Number.isSafeInteger(value) || value < 0) {
    output.text(String(value));
    return;
  }
  let digits = 1;
  for (let limit = 10; limit <= value; limit *= 10) digits++;
  const buffer = output.reserve(digits);
  for (let at = output.length + digits - 1, rest = value; at >= output.length; at--) {
    const tens = Math.floor(rest / 10);
    buffer[at] = 0x30 + (rest - tens * 10);
    rest = tens;
  }
  output.length += digits;
}
