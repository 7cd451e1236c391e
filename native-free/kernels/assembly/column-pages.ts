// What a page of Parquet needs besides its values: small numbers in few bits, and the least and the greatest value.
import { byteAt, putVarint, setWord, wordAt } from './bytes';
import { PHYSICAL_BYTES, PHYSICAL_DOUBLE, PHYSICAL_FLOAT, PHYSICAL_INT32, PHYSICAL_INT64 } from './column-layout';

/** A shorter run of equal numbers is packed with its neighbours. */
const MIN_RUN: usize = 16;

/** The numbers have `size` bytes each, 1 or 4. */
function numberAt(at: usize, size: usize): u32 {
  return load<u32>(at) & (u32.MAX_VALUE >> (32 - 8 * size));
}

/** Packs `width` bits of each, from the lowest bit on, and pads with zeros to a multiple of eight numbers. */
export function packBits(start: usize, end: usize, size: usize, width: usize, out: usize): usize {
  let to = out;
  let pending: u64 = 0;
  let bits: usize = 0;
  for (let at = start; at < end; at += size) {
    pending |= u64(inline.always(numberAt(at, size))) << bits;
    store<u64>(to, pending);
    bits += width;
    to += bits >> 3;
    pending >>= bits & ~7;
    bits &= 7;
  }
  store<u64>(to, pending);
  v128.store(to, i8x16.splat(0), 8);
  return out + (((end - start) / size + 7) >> 3) * width;
}

function putPacked(start: usize, end: usize, size: usize, width: usize, out: usize): usize {
  if (start === end) return out;
  return packBits(start, end, size, width, putVarint(out, (((end - start) / size + 7) >> 3) * 2 + 1));
}

/** Parquet's hybrid of runs and packed groups of eight, for numbers of up to 16 bits. Returns the end. */
export function packRuns(start: usize, end: usize, size: usize, width: usize, out: usize): usize {
  let to = out;
  let packedFrom = start;
  for (let at = start; at + MIN_RUN * size <= end; ) {
    // A run goes on as long as each byte equals that of the number before.
    let runEnd = at + size;
    let differing: u64 = 0;
    while (!differing && runEnd < end) {
      differing = load<u64>(runEnd) ^ load<u64>(runEnd - size);
      runEnd += usize(ctz(differing) >> 3) & -size;
    }
    runEnd = min(runEnd, end);
    if (runEnd - at < MIN_RUN * size) at += 8 * size;
    else {
      to = putVarint(putPacked(packedFrom, at, size, width, to), ((runEnd - at) / size) * 2);
      store<u32>(to, numberAt(at, size));
      to += (width + 7) >> 3;
      packedFrom = at = runEnd;
    }
  }
  return putPacked(packedFrom, end, size, width, to);
}

function isBefore(first: usize, firstBytes: usize, second: usize, secondBytes: usize): bool {
  const shared = min(firstBytes, secondBytes);
  let at: usize = 0;
  let differing: u64 = 0;
  while (!differing && at < shared) {
    differing = load<u64>(first + at) ^ load<u64>(second + at);
    at += usize(ctz(differing) >> 3);
  }
  return at < shared ? byteAt(first + at) < byteAt(second + at) : firstBytes < secondBytes;
}

function isLess(physical: i32, first: usize, second: usize, bytes: usize): bool {
  if (physical === PHYSICAL_BYTES)
    return inline.always(isBefore(first + 4, wordAt(first, 0), second + 4, wordAt(second, 0)));
  if (physical === PHYSICAL_INT64) return load<i64>(first) < load<i64>(second);
  if (physical === PHYSICAL_DOUBLE) return load<f64>(first) < load<f64>(second);
  if (physical === PHYSICAL_INT32) return load<i32>(first) < load<i32>(second);
  return physical === PHYSICAL_FLOAT ? load<f32>(first) < load<f32>(second) : isBefore(first, bytes, second, bytes);
}

/**
 * For values in the plain encoding, of `bytes` each unless they are byte arrays. `found` gets the distance from `start`
 * of the least and the greatest. False if a value is NaN, which has no order.
 */
export function findExtremes(start: usize, end: usize, physical: i32, bytes: usize, found: usize): bool {
  let least = start;
  let greatest = start;
  for (let at = start; at < end; at += physical === PHYSICAL_BYTES ? 4 + wordAt(at, 0) : bytes) {
    if (
      physical === PHYSICAL_DOUBLE ? F64.isNaN(load<f64>(at)) : physical === PHYSICAL_FLOAT && F32.isNaN(load<f32>(at))
    )
      return false;
    if (inline.always(isLess(physical, greatest, at, bytes))) greatest = at;
    else if (inline.always(isLess(physical, at, least, bytes))) least = at;
  }
  setWord(found, 0, least - start);
  setWord(found, 1, greatest - start);
  return true;
}
