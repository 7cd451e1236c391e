// Numbers as the text that JavaScript gives them, and back, where that is simple.
import { byteAt, isDigit } from './bytes';

export const MAX_DECIMAL_BYTES: usize = 24;
export const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
/** A decimal with no more digits than this is the shortest one for its double. */
const EXACT_DIGITS: usize = 15;
const FRACTION_DIGITS = 6;

/** Writes backwards from `end`, and returns the start. */
export function putInteger(end: usize, value: i64): usize {
  let at = end;
  let rest = u64(value < 0 ? -value : value);
  do {
    // Below 2^32, a multiplication gives the same and is much faster.
    const tenth = rest >> 32 ? rest / 10 : (rest * 0xcccccccd) >> 35;
    store<u8>(--at, ZERO + u32(rest - 10 * tenth));
    rest = tenth;
  } while (rest);
  if (value < 0) store<u8>(--at, MINUS);
  return at;
}

/** The same for a double. Returns 0 for zero, and unless it has at most nine digits before the point and six after. */
export function putShortDouble(end: usize, value: f64): usize {
  const millionths = nearest(abs(value) * 1e6);
  if (!(millionths > 0 && millionths < 1e15 && millionths / 1e6 === abs(value))) return 0;
  let at = end;
  let rest = u64(millionths);
  for (let digits = 0; digits < FRACTION_DIGITS; digits++, rest /= 10)
    if (at < end || rest % 10) store<u8>(--at, ZERO + u32(rest % 10));
  if (at < end) store<u8>(--at, POINT);
  at = putInteger(at, rest);
  if (value < 0) store<u8>(--at, MINUS);
  return at;
}

/** NaN unless there are digits and nothing else. Exact up to 2^53. */
export function parseDigits(start: usize, end: usize): f64 {
  let value: f64 = 0;
  for (let at = start; at < end; at++) {
    if (!isDigit(at)) return Number.NaN;
    value = value * 10 + f64(byteAt(at) & 15);
  }
  return start < end ? value : Number.NaN;
}

/** NaN unless it is a short decimal without an exponent, and whole if it must be. */
export function parseShortDecimal(start: usize, end: usize, mustBeWhole: bool): f64 {
  const first = start + usize(byteAt(start) === MINUS);
  if (first >= end || end - first > EXACT_DIGITS) return Number.NaN;
  let point = mustBeWhole ? end : first;
  while (point < end && byteAt(point) !== POINT) point++;
  let value = parseDigits(first, point);
  if (point < end) {
    let scale: f64 = 1;
    for (let at = point + 1; at < end; at++) scale *= 10;
    value = (value * scale + parseDigits(point + 1, end)) / scale;
  }
  return first > start ? -value : value;
}
