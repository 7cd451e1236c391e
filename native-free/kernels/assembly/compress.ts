// Compresses a block as LZ4, LZO1X or Snappy. They share the search: greedy, with one candidate for each hash.
import { byteAt, copy, putVarint } from './bytes';
import { LZ4, LZO, SNAPPY } from './constants';

const MIN_MATCH: usize = 4;
const HASH_BITS = 14;
/** The low 16 bits of an address, by the hash of the bytes there. That keeps the table in the fastest cache. */
const SEEN = memory.data(2 << HASH_BITS, 16);
/** LZ4 wants no match to start in the last 12 bytes, or to reach into the last 5. */
const NO_START_BYTES: usize = 12;
const NO_MATCH_BYTES: usize = 5;
/** Each 32 bytes without a match widen the stride, which hurries over data that does not compress. */
const STRIDE_SHIFT: usize = 5;

/** Most runs of literals are short. */
function putLiterals(out: usize, start: usize, count: usize): usize {
  if (count > 16) return inline.always(copy(out, start, count));
  v128.store(out, v128.load(start));
  return out + count;
}

function putByte(out: usize, byte: usize): usize {
  store<u8>(out, byte);
  return out + 1;
}

/** In either half of a token, 15 means that more of the length follows. */
function putLz4Rest(out: usize, length: usize): usize {
  let at = out;
  let rest = length - 15;
  for (; rest >= 255; rest -= 255) at = putByte(at, 255);
  return putByte(at, rest);
}

function putLz4(out: usize, start: usize, count: usize, distance: usize, length: usize): usize {
  const coded = length ? length - MIN_MATCH : 0;
  let at = putByte(out, (min<usize>(count, 15) << 4) | min<usize>(coded, 15));
  if (count >= 15) at = inline.always(putLz4Rest(at, count));
  at = inline.always(putLiterals(at, start, count));
  if (!length) return at;
  store<u16>(at, distance);
  return coded >= 15 ? inline.always(putLz4Rest(at + 2, coded)) : at + 2;
}

/** A length too large for the opcode's low bits leaves them 0, and continues in zero bytes that are worth 255. */
function putLzoOpcode(out: usize, opcode: usize, length: usize, maxInline: usize): usize {
  if (length <= maxInline) return putByte(out, opcode | length);
  let at = putByte(out, opcode);
  let rest = length - maxInline;
  for (; rest > 255; rest -= 255) at = putByte(at, 0);
  return putByte(at, rest);
}

function putLzo(out: usize, start: usize, count: usize, distance: usize, length: usize, isFirst: bool): usize {
  let at = out;
  if (isFirst && count > 0 && count <= 238) at = putByte(at, 17 + count);
  else if (count > 3) at = inline.always(putLzoOpcode(at, 0, count - 3, 15));
  // Up to three literals are announced in spare bits of the match before them.
  else if (count > 0) store<u8>(at - 2, byteAt(at - 2) | count);
  at = inline.always(putLiterals(at, start, count));
  // The stream ends in a match of no distance. Others have one of three encodings, by theirs.
  if (!length) return putByte(putByte(putByte(at, 0x11), 0), 0);
  if (distance <= 2048 && length <= 8) {
    store<u16>(at, ((length - 1) << 5) | (((distance - 1) & 7) << 2) | (((distance - 1) >> 3) << 8));
    return at + 2;
  }
  const isFar = distance > 16_384;
  const coded = isFar ? distance - 16_384 : distance - 1;
  at = inline.always(putLzoOpcode(at, isFar ? 0x10 | ((coded >> 14) << 3) : 0x20, length - 2, isFar ? 7 : 31));
  store<u16>(at, coded << 2);
  return at + 2;
}

function putSnappy(out: usize, start: usize, count: usize, distance: usize, length: usize): usize {
  let at = out;
  if (count > 60) {
    const lengthBytes = 4 - (clz(count - 1) >> 3);
    store<u32>(putByte(at, (59 + lengthBytes) << 2), count - 1);
    at += 1 + lengthBytes;
  } else {
    store<u8>(at, (count - 1) << 2);
    at += usize(count > 0);
  }
  at = inline.always(putLiterals(at, start, count));
  let left = length;
  for (; left > 64; left -= 64, at += 3) store<u32>(at, 2 | (63 << 2) | (distance << 8));
  if (!left) return at;
  const isShort = (usize(left - 4 < 8) & usize(distance < 2048)) !== 0;
  const short = 1 | ((left - 4) << 2) | ((distance >> 8) << 5) | (distance << 8);
  store<u32>(at, select(short, 2 | ((left - 1) << 2) | (distance << 8), isShort));
  return at + 3 - usize(isShort);
}

/** Literals and then a match. The last literals come with a length of 0. */
function put(format: i32, out: usize, start: usize, count: usize, distance: usize, length: usize, first: bool): usize {
  if (format === LZ4) return inline.always(putLz4(out, start, count, distance, length));
  if (format === LZO) return inline.always(putLzo(out, start, count, distance, length, first));
  return inline.always(putSnappy(out, start, count, distance, length));
}

/** By six bytes: with four, the matches are more and shorter, which costs time and saves little. */
function slotOf(word: u64): usize {
  return usize(((word << 16) * 227_718_039_650_203) >> (64 - HASH_BITS)) << 1;
}

function compressAs(format: i32, start: usize, end: usize, out: usize): usize {
  const maxDistance: usize = format === LZO ? 49_151 : 65_535;
  const limit = end - NO_MATCH_BYTES;
  const first = i16x8.splat(i16(start));
  for (let slot: usize = 0; slot < 2 << HASH_BITS; slot += 16) v128.store(slot, first, SEEN);
  let written = out;
  let literals = start;
  for (let at = start + 1; at + NO_START_BYTES <= end; ) {
    const word = load<u64>(at);
    const slot = inline.always(slotOf(word));
    const distance = (at - load<u16>(slot, SEEN)) & 0xffff;
    store<u16>(slot, at, SEEN);
    let differing = load<u64>(at - distance) ^ word;
    if (u32(differing) || distance - 1 >= maxDistance) {
      at += 1 + ((at - literals) >> STRIDE_SHIFT);
      continue;
    }
    let matchEnd = at + usize(ctz(differing) >> 3);
    while (!differing && matchEnd < limit) {
      differing = load<u64>(matchEnd) ^ load<u64>(matchEnd - distance);
      matchEnd += usize(ctz(differing) >> 3);
    }
    matchEnd = min(matchEnd, limit);
    written = inline.always(put(format, written, literals, at - literals, distance, matchEnd - at, written === out));
    literals = at = matchEnd;
  }
  return put(format, written, literals, end - literals, 0, 0, written === out);
}

// Each format has its own copy of the search, so that the choice is not made again at every match.
function compressLz4(start: usize, end: usize, out: usize): usize {
  return inline.always(compressAs(LZ4, start, end, out));
}

function compressLzo(start: usize, end: usize, out: usize): usize {
  return inline.always(compressAs(LZO, start, end, out));
}

function compressSnappy(start: usize, end: usize, out: usize): usize {
  return inline.always(compressAs(SNAPPY, start, end, putVarint(out, end - start)));
}

/** Returns the end of the block. */
export function compress(format: i32, start: usize, end: usize, out: usize): usize {
  if (format === LZ4) return compressLz4(start, end, out);
  return format === LZO ? compressLzo(start, end, out) : compressSnappy(start, end, out);
}
