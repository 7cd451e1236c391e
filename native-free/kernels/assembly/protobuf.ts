// Reads protobuf's wire format, and trusts nothing past the given end. At a fault, `refuseProtobuf` throws.
// A field is the range of its value, packed into one number so that the reader's position stays in a register.
import { byteAt } from './bytes';
import { refuseProtobuf } from './callbacks';
import { CUT_SHORT, LONG_NUMBER, NO_FIELD } from './otlp-constants';

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;
const FIXED_32 = 5;
const MAX_VARINT_BYTES: usize = 10;

let tag = 0;

/** Of the field that was read last. It is 0 if it does not fit into a byte. */
export function lastTag(): i32 {
  return tag;
}

export function startOf(field: u64): usize {
  return usize(field);
}

export function endOf(field: u64): usize {
  return usize(field >> 32);
}

export function sizeOf(field: u64): usize {
  return usize(field >> 32) - usize(field);
}

function fieldOf(start: usize, end: usize): u64 {
  return (u64(end) << 32) | u64(start);
}

function endOfVarint(start: usize, end: usize): usize {
  for (let at = start; at < start + MAX_VARINT_BYTES; at++) {
    if (at >= end) refuseProtobuf(CUT_SHORT, at);
    if (byteAt(at) < 0x80) return at + 1;
  }
  refuseProtobuf(LONG_NUMBER, start);
  return end;
}

/** One whose end has been found. A number of more than 64 bits gets its highest bit set, so it cannot pass for a small one. */
export function varintAt(start: usize): u64 {
  let value: u64 = 0;
  for (let at = start, shift: u64 = 0; shift < 63; at++, shift += 7) {
    value |= u64(byteAt(at) & 0x7f) << shift;
    if (byteAt(at) < 0x80) return value;
  }
  return value | (u64(byteAt(start + MAX_VARINT_BYTES - 1) !== 0) << 63);
}

function anyFieldAt(at: usize, end: usize): u64 {
  const afterTag = endOfVarint(at, end);
  const fullTag = varintAt(at);
  const wireType = fullTag < 8 ? -1 : i32(fullTag & 7);
  tag = fullTag < 0x80 ? i32(fullTag) : 0;
  if (wireType === VARINT) return fieldOf(afterTag, endOfVarint(afterTag, end));
  if (wireType !== DELIMITED && wireType !== FIXED_64 && wireType !== FIXED_32) refuseProtobuf(NO_FIELD, afterTag - 1);
  const start = wireType === DELIMITED ? endOfVarint(afterTag, end) : afterTag;
  const bytes: u64 = wireType === DELIMITED ? varintAt(afterTag) : wireType === FIXED_64 ? 8 : 4;
  if (bytes > u64(end - start)) refuseProtobuf(CUT_SHORT, start);
  return fieldOf(start, start + usize(bytes));
}

/** Quick for a tag of one byte before eight bytes, or before a length or a number of up to two. */
export function fieldAt(at: usize, end: usize): u64 {
  const head = load<u32>(at);
  const kind = head & 0x87;
  // Without a branch, since the lengths of lines lie on both sides of 128.
  const isLong = (head >> 15) & 1;
  let start = at + 1;
  let stop = start + 1 + isLong;
  if (kind === DELIMITED) {
    start = stop;
    stop += ((head >> 8) & 0x7f) | ((head >> 9) & 0x3f80 & -isLong);
  } else if (kind === FIXED_64) stop = start + 8;
  const isQuick = kind === FIXED_64 || ((kind === DELIMITED || kind === VARINT) && (head & 0x808000) !== 0x808000);
  if (!isQuick || stop > end || !(head & 0x78)) return anyFieldAt(at, end);
  tag = head & 0x7f;
  return fieldOf(start, stop);
}
