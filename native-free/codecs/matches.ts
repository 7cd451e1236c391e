// The search for repeats that the LZ4 and LZO encoders share: greedy, with one candidate for each hash of four bytes.

export const MIN_MATCH = 4;
const HASH_BITS = 14;
/** LZ4 wants no match to start in the last 12 bytes, or to reach into the last 5. */
const NO_START_BYTES = 12;
const NO_MATCH_BYTES = 5;
/** Each 64 bytes without a match widen the stride, which hurries over data that does not compress. */
const STRIDE_SHIFT = 6;

const positions = new Int32Array(1 << HASH_BITS);

/** Told of the literals from `start` up to `at`, and then a repeat of what stood `distance` bytes earlier. */
export type OnMatch = (start: number, at: number, distance: number, length: number) => void;

/** Returns where the final literals start. */
export function findMatches(data: Uint8Array, maxDistance: number, onMatch: OnMatch): number {
  const view = new DataView(data.buffer, data.byteOffset, data.length);
  const lastStart = data.length - NO_START_BYTES;
  const limit = data.length - NO_MATCH_BYTES;
  positions.fill(0);
  let literals = 0;
  for (let at = 1; at <= lastStart; ) {
    const word = view.getInt32(at, true);
    const slot = Math.imul(word, 0x9e3779b1) >>> (32 - HASH_BITS);
    const distance = at - positions[slot];
    positions[slot] = at;
    if (distance > maxDistance || view.getInt32(at - distance, true) !== word) {
      at += 1 + ((at - literals) >> STRIDE_SHIFT);
      continue;
    }
    let end = at + MIN_MATCH;
    while (end + 4 <= limit && view.getInt32(end, true) === view.getInt32(end - distance, true)) end += 4;
    while (end < limit && data[end] === data[end - distance]) end++;
    while (at > literals && at > distance && data[at - 1] === data[at - 1 - distance]) at--;
    onMatch(literals, at, distance, end - at);
    literals = at = end;
  }
  return literals;
}

/** Returns the offset in `target` after the copy. Most runs of literals are too short to pay for a call. */
export function copyLiterals(data: Uint8Array, start: number, end: number, target: Uint8Array, to: number): number {
  if (end - start > 64) target.set(data.subarray(start, end), to);
  else for (let from = start, at = to; from < end; ) target[at++] = data[from++];
  return to + end - start;
}
