// An encoder for the LZO1X bit stream.
import { copyLiterals, findMatches } from './matches.ts';

/** A match has one of three encodings, by its distance. */
const NEAR_DISTANCE = 2048;
const MIDDLE_DISTANCE = 16_384;
const FAR_DISTANCE = 49_151;
const NEAR_MAX_LENGTH = 8;
const MAX_OPENING_LITERALS = 238;
const END_OF_STREAM = [0x11, 0, 0];

export function compressLzoBlock(data: Uint8Array): Buffer {
  const output = Buffer.allocUnsafe(data.length + (data.length >> 4) + 67);
  let size = 0;
  /** A length too large for the opcode's low bits leaves them 0, and continues in zero bytes that are worth 255. */
  const writeOpcode = (opcode: number, length: number, maxInline: number): void => {
    output[size++] = length <= maxInline ? opcode | length : opcode;
    if (length <= maxInline) return;
    let rest = length - maxInline;
    for (; rest > 255; rest -= 255) output[size++] = 0;
    output[size++] = rest;
  };
  const writeLiterals = (start: number, end: number): void => {
    const count = end - start;
    if (count === 0) return;
    if (size === 0 && count <= MAX_OPENING_LITERALS) output[size++] = 17 + count;
    // Up to three are announced in spare bits of the match before them.
    else if (count <= 3) output[size - 2] |= count;
    else writeOpcode(0, count - 3, 15);
    size = copyLiterals(data, start, end, output, size);
  };
  const last = findMatches(data, FAR_DISTANCE, (start, at, distance, length) => {
    writeLiterals(start, at);
    if (distance <= NEAR_DISTANCE && length <= NEAR_MAX_LENGTH) {
      output[size++] = ((length - 1) << 5) | (((distance - 1) & 7) << 2);
      output[size++] = (distance - 1) >> 3;
      return;
    }
    const isFar = distance > MIDDLE_DISTANCE;
    const coded = isFar ? distance - MIDDLE_DISTANCE : distance - 1;
    if (isFar) writeOpcode(0x10 | ((coded >> 14) << 3), length - 2, 7);
    else writeOpcode(0x20, length - 2, 31);
    output[size++] = coded << 2;
    output[size++] = coded >> 6;
  });
  writeLiterals(last, data.length);
  output.set(END_OF_STREAM, size);
  return output.subarray(0, size + END_OF_STREAM.length);
}
