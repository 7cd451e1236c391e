import { copyLiterals, findMatches, MIN_MATCH } from './matches.ts';

const MAX_DISTANCE = 65_535;
/** In either half of a token: more of the length follows. */
const LONG = 15;

/** One block in LZ4's block format, without a frame. */
export function compressLz4Block(data: Uint8Array): Buffer {
  const output = Buffer.allocUnsafe(data.length + Math.ceil(data.length / 255) + 16);
  let size = 0;
  const writeRest = (length: number): void => {
    let rest = length - LONG;
    for (; rest >= 255; rest -= 255) output[size++] = 255;
    output[size++] = rest;
  };
  const writeLiterals = (start: number, end: number, matchLength: number): void => {
    output[size++] = (Math.min(end - start, LONG) << 4) | Math.min(matchLength, LONG);
    if (end - start >= LONG) writeRest(end - start);
    size = copyLiterals(data, start, end, output, size);
  };
  const last = findMatches(data, MAX_DISTANCE, (start, at, distance, length) => {
    writeLiterals(start, at, length - MIN_MATCH);
    output[size++] = distance;
    output[size++] = distance >> 8;
    if (length - MIN_MATCH >= LONG) writeRest(length - MIN_MATCH);
  });
  writeLiterals(last, data.length, 0);
  return output.subarray(0, size);
}
