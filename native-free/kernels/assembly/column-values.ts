// JSON's scalars in Parquet's plain encoding. Each reader takes where a value starts and where to write it, and returns
// where it ends in the text. It gives up on what is rare, which the caller then reads or refuses.
import { byteAt, isDigit } from './bytes';
import { unusualDouble } from './callbacks';
import { EACH_BYTE, isHex, specialsIn, unescaped } from './json-strings';
import {
  ALSE,
  BACKSLASH,
  LETTER_E,
  LETTER_F,
  LETTER_U,
  LOWER_CASE,
  MINUS,
  PLUS,
  POINT,
  QUOTE,
  TRUE,
  ZERO,
} from './json-syntax';

// In place of an address.
export const GIVE_UP: usize = 0;
export const FULL: usize = 1;

/** So many stay below 2^64. */
const MAX_LONG_DIGITS: usize = 19;
/** So many are exact in a double. */
const MAX_DOUBLE_DIGITS: usize = 15;
const POWERS_OF_TEN = memory.data<u32>([
  1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000,
]);

export function powerOfTen(exponent: usize): u64 {
  return load<u32>(exponent << 2, POWERS_OF_TEN);
}

/** The character of the four hexadecimal digits at `at`; negative if they are none. */
function hexAt(at: usize): i32 {
  let code = 0;
  for (let index: usize = 0; index < 4; index++) {
    const byte = byteAt(at + index);
    code = (code << 4) | select((byte & 15) + 9 * (byte >> 6), -1, inline.always(isHex(at + index)));
  }
  return code;
}

/** The character of the `\u` escape at `at`, or of the pair that starts there. Negative for half a pair. */
function codePointAt(at: usize): i32 {
  const high = inline.always(hexAt(at + 2));
  if (high < 0xd800 || high > 0xdfff) return high;
  const low = byteAt(at + 6) === BACKSLASH && byteAt(at + 7) === LETTER_U ? hexAt(at + 8) : 0;
  return high > 0xdbff || low < 0xdc00 || low > 0xdfff ? -1 : 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

function putUtf8(out: usize, code: i32): usize {
  const more = i32(code >= 0x80) + i32(code >= 0x800) + i32(code >= 0x10000);
  store<u8>(out, more ? (0xff80 >> more) | (code >> (6 * more)) : code);
  for (let index = 1; index <= more; index++) store<u8>(out + index, 0x80 | ((code >> (6 * (more - index))) & 0x3f));
  return out + more + 1;
}

/** Copies while it looks for the end. `FULL` if it gets past `limit`. */
export function readString(start: usize, out: usize, limit: usize): usize {
  if (byteAt(start) !== QUOTE) return GIVE_UP;
  let at = start + 1;
  let to = out + 4;
  while (true) {
    if (to > limit) return FULL;
    const bytes = v128.load(at);
    v128.store(to, bytes);
    const specials = inline.always(specialsIn(bytes));
    const low = u64(i64x2.extract_lane(specials, 0));
    const high = u64(i64x2.extract_lane(specials, 1));
    if (!(low | high)) {
      at += 16;
      to += 16;
      continue;
    }
    const ordinary = usize(select(ctz(low), 64 + ctz(high), low !== 0)) >> 3;
    at += ordinary;
    to += ordinary;
    if (byteAt(at) === QUOTE) break;
    if (byteAt(at) !== BACKSLASH) return GIVE_UP;
    if (byteAt(at + 1) === LETTER_U) {
      const code = inline.always(codePointAt(at));
      if (code < 0) return GIVE_UP;
      to = inline.always(putUtf8(to, code));
      at += code > 0xffff ? 12 : 6;
    } else {
      const byte = inline.always(unescaped(byteAt(at + 1)));
      if (!byte) return GIVE_UP;
      store<u8>(to++, byte);
      at += 2;
    }
  }
  store<u32>(out, to - out - 4);
  return at + 1;
}

/** Appends the digits at `start` to the number at `out`, eight at a time, since their count is hard to predict. */
function appendDigits(start: usize, out: usize, earlier: u64): usize {
  let at = start;
  let value = earlier;
  let count: usize = 8;
  while (count === 8) {
    let word = load<u64>(at) ^ (EACH_BYTE * ZERO);
    count = usize(ctz(((word + EACH_BYTE * 0x76) | word) & (EACH_BYTE << 7))) >> 3;
    if (!count) break;
    // Neighbours are joined into numbers of two digits, then four, then eight.
    word = (((word << (64 - 8 * count)) * 0xa01) >> 8) & ((u64(0x00ff00ff) << 32) | 0x00ff00ff);
    word = ((word * 0x640001) >> 16) & ((u64(0xffff) << 32) | 0xffff);
    value = value * inline.always(powerOfTen(count)) + ((word * ((u64(10_000) << 32) | 1)) >> 32);
    at += count;
  }
  store<u64>(out, value);
  return at;
}

/** Whether the digits are a whole part as JSON allows it. */
function isWholePart(first: usize, end: usize): bool {
  return end - first === 1 || (end > first && byteAt(first) !== ZERO);
}

/** Also takes 2.0. */
export function readLong(start: usize, out: usize): usize {
  const first = start + usize(byteAt(start) === MINUS);
  let end = inline.always(appendDigits(first, out, 0));
  if (end - first > MAX_LONG_DIGITS || load<i64>(out) < 0 || !inline.always(isWholePart(first, end))) return GIVE_UP;
  if (first > start) store<i64>(out, -load<i64>(out));
  if (byteAt(end) === POINT && byteAt(end + 1) === ZERO) for (end++; byteAt(end) === ZERO; ) end++;
  return end;
}

/** Whether the number at `start` has no exponent, and a fraction that is not zero. */
export function hasFraction(start: usize): bool {
  let at = start + 1;
  while (isDigit(at)) at++;
  if (byteAt(at) !== POINT) return false;
  let bits = 0;
  for (at++; isDigit(at); at++) bits |= byteAt(at) - ZERO;
  return bits !== 0 && (byteAt(at) | LOWER_CASE) !== LETTER_E;
}

function readUnusualDouble(start: usize, digitsEnd: usize, out: usize): usize {
  let end = digitsEnd;
  if ((byteAt(end) | LOWER_CASE) === LETTER_E) {
    end += byteAt(end + 1) === MINUS || byteAt(end + 1) === PLUS ? 2 : 1;
    if (!isDigit(end)) return GIVE_UP;
    while (isDigit(end)) end++;
  }
  const value = unusualDouble(start, end);
  store<f64>(out, value);
  return F64.isFinite(value) ? end : GIVE_UP;
}

export function readDouble(start: usize, out: usize): usize {
  const first = start + usize(byteAt(start) === MINUS);
  let end = inline.always(appendDigits(first, out, 0));
  if (!inline.always(isWholePart(first, end))) return GIVE_UP;
  let decimals: usize = 0;
  if (byteAt(end) === POINT) {
    decimals = inline.always(appendDigits(end + 1, out, load<u64>(out))) - end - 1;
    if (!decimals) return GIVE_UP;
    end += 1 + decimals;
  }
  if (end - first > MAX_DOUBLE_DIGITS || (byteAt(end) | LOWER_CASE) === LETTER_E)
    return readUnusualDouble(start, end, out);
  // Both are exact, so the division rounds correctly.
  const divisor = inline.always(powerOfTen(decimals >> 1)) * inline.always(powerOfTen((decimals + 1) >> 1));
  const value = f64(load<i64>(out)) / f64(i64(divisor));
  store<f64>(out, first > start ? -value : value);
  return end;
}

/** As a byte. */
export function readBoolean(start: usize, out: usize): usize {
  const isTrue = u32(load<u32>(start) === TRUE);
  const isFalse = u32(byteAt(start) === LETTER_F) & u32(load<u32>(start, 1) === ALSE);
  store<u8>(out, isTrue);
  return isTrue | isFalse ? start + 4 + isFalse : GIVE_UP;
}
