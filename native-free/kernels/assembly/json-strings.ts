// JSON's strings, read and written.
import { byteAt, copy, SPACE, wordAt } from './bytes';
import { BACKSLASH, COMMA, LETTER_U, QUOTE } from './json-syntax';

const HEX_DIGITS = '0123456789abcdef';
/** Each byte that has a short escape, and its letter. */
const SHORT_ESCAPES = '""\\\\\bb\ff\nn\rr\tt//';
export const EACH_BYTE: u64 = (u64(0x01010101) << 32) | 0x01010101;

/** All bits of each quote, backslash and control character. Flipping bit 1 puts the quote just above the controls. */
export function specialsIn(bytes: v128): v128 {
  const isLow = i8x16.le_u(v128.xor(bytes, i8x16.splat(2)), i8x16.splat(i8(SPACE)));
  return v128.or(isLow, i8x16.eq(bytes, i8x16.splat(i8(BACKSLASH))));
}

/** Up to the next of those. Most strings are short, and for them a word answers sooner than a vector. */
export function skipOrdinary(start: usize): usize {
  const word = load<u64>(start);
  const low = word ^ (EACH_BYTE * 2);
  const slash = word ^ (EACH_BYTE * u64(BACKSLASH));
  // A byte's top bit turns on when subtracting borrows from it.
  const early = (((low - EACH_BYTE * 0x21) & ~low) | ((slash - EACH_BYTE) & ~slash)) & (EACH_BYTE << 7);
  if (early) return start + usize(ctz(early) >> 3);
  let at = start + 8;
  let found = u32(i8x16.bitmask(inline.always(specialsIn(v128.load(at)))));
  while (!found) {
    at += 16;
    found = u32(i8x16.bitmask(inline.always(specialsIn(v128.load(at)))));
  }
  return at + ctz(found);
}

/** In `SHORT_ESCAPES`: the pair that has `byte` on that side, or -1. */
function shortEscape(byte: i32, side: i32): i32 {
  for (let at = 0; at < SHORT_ESCAPES.length; at += 2) if (SHORT_ESCAPES.charCodeAt(at + side) === byte) return at;
  return -1;
}

/** The byte that a backslash and this letter stand for, or 0. */
export function unescaped(letter: i32): i32 {
  if (letter === QUOTE || letter === BACKSLASH) return letter;
  const pair = shortEscape(letter, 1);
  return pair < 0 ? 0 : SHORT_ESCAPES.charCodeAt(pair);
}

export function isHex(at: usize): bool {
  return u32(byteAt(at) - 0x30) < 10 || u32((byteAt(at) | 0x20) - 0x61) < 6;
}

/** From where `skipOrdinary` has stopped to after the closing quote; 0 if the string is not valid. */
export function skipEscapedRest(start: usize): usize {
  let at = start;
  while (byteAt(at) === BACKSLASH) {
    const isCode = byteAt(at + 1) === LETTER_U;
    const isValid = isCode
      ? isHex(at + 2) && isHex(at + 3) && isHex(at + 4) && isHex(at + 5)
      : shortEscape(byteAt(at + 1), 1) >= 0;
    if (!isValid) return 0;
    at = skipOrdinary(at + (isCode ? 6 : 2));
  }
  return byteAt(at) === QUOTE ? at + 1 : 0;
}

/** Writes the bytes with their escapes, as `JSON.stringify` does, and returns the end. */
export function escapeJson(start: usize, end: usize, out: usize): usize {
  let to = out;
  for (let at = start; at < end; ) {
    const bytes = v128.load(at);
    v128.store(to, bytes);
    const specials = u32(i8x16.bitmask(inline.always(specialsIn(bytes))));
    if (!specials && end - at >= 16) {
      at += 16;
      to += 16;
      continue;
    }
    const ordinary = min<usize>(ctz(specials), end - at);
    at += ordinary;
    to += ordinary;
    if (at === end) break;
    const byte = byteAt(at++);
    const pair = shortEscape(byte, 0);
    store<u16>(to, BACKSLASH | ((pair < 0 ? LETTER_U : SHORT_ESCAPES.charCodeAt(pair + 1)) << 8));
    store<u32>(to, 0x303030 | ((byte >> 4) << 16) | (HEX_DIGITS.charCodeAt(byte & 15) << 24), 2);
    to += pair < 0 ? 6 : 2;
  }
  return to;
}

/** `spans` has four words for each member: the start and end of its key in `keys`, and of its value in `data`. */
export function writeStringMembers(data: usize, keys: usize, spans: usize, count: usize, out: usize): usize {
  let to = out;
  for (let span = spans; span < spans + 16 * count; span += 16) {
    to = inline.always(copy(to, keys + wordAt(span, 0), wordAt(span, 1) - wordAt(span, 0)));
    store<u8>(to, QUOTE);
    to = escapeJson(data + wordAt(span, 2), data + wordAt(span, 3), to + 1);
    store<u16>(to, QUOTE | (COMMA << 8));
    to += 2;
  }
  return to - 1;
}

/** `values` has two words for each line: the start and end of the JSON to be copied, or zeros to make a string of it. */
export function writeElements(data: usize, offsets: usize, values: usize, count: usize, out: usize): usize {
  let to = out;
  for (let line: usize = 0, value = values; line < count; line++, value += 8) {
    if (wordAt(value, 1) > 0) to = copy(to, data + wordAt(value, 0), wordAt(value, 1) - wordAt(value, 0));
    else {
      store<u8>(to, QUOTE);
      to = inline.always(escapeJson(data + wordAt(offsets, line), data + wordAt(offsets, line + 1) - 1, to + 1));
      store<u8>(to++, QUOTE);
    }
    store<u8>(to++, COMMA);
  }
  return to;
}
