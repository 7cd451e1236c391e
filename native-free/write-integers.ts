// The integers that ByteReader reads.
import type { ByteWriter } from './byte-writer.ts';

/** Big-endian. */
export function writeInt32(out: ByteWriter, value: number): void {
  const buffer = out.reserve(4);
  buffer[out.length++] = value >>> 24;
  buffer[out.length++] = value >>> 16;
  buffer[out.length++] = value >>> 8;
  buffer[out.length++] = value;
}

/** `value` lies between 0 and 2^53. */
export function writeVarint(out: ByteWriter, value: number): void {
  const buffer = out.reserve(8);
  let rest = value;
  for (; rest > 0x7fffffff; rest = Math.floor(rest / 128)) buffer[out.length++] = (rest % 128) | 0x80;
  for (; rest > 0x7f; rest >>>= 7) buffer[out.length++] = rest | 0x80;
  buffer[out.length++] = rest;
}

/** `value` lies within 2^52 of zero. */
export function writeZigzag(out: ByteWriter, value: number): void {
  writeVarint(out, value < 0 ? -2 * value - 1 : 2 * value);
}
