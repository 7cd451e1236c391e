// Reads protobuf's wire format, and never past the given end. At a fault, `refuseProtobuf` throws.
import { byteAt } from './bytes';
import { refuseProtobuf } from './callbacks';
import { CUT_SHORT, LONG_NUMBER, NO_FIELD } from './otlp-constants';

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;
const FIXED_32 = 5;

let at: usize = 0;

export function position(): usize {
  return at;
}

export function seek(to: usize): void {
  at = to;
}

function readLongVarint(end: usize): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; shift < 64; shift += 7) {
    if (at >= end) refuseProtobuf(CUT_SHORT, at);
    const byte = byteAt(at++);
    value |= u64(byte & 0x7f) << shift;
    if (byte < 0x80) return shift === 63 && byte > 1 ? value | (u64(1) << 63) : value;
  }
  refuseProtobuf(LONG_NUMBER, at);
  return 0;
}

/** A number of more than 64 bits gets its highest bit set, so it cannot pass for a small one. */
export function readVarint(end: usize): u64 {
  const first = byteAt(at);
  if (first >= 0x80 || at >= end) return readLongVarint(end);
  at++;
  return first;
}

/** Steps over so many bytes, and returns where they start. */
export function skip(bytes: u64, end: usize): usize {
  const start = at;
  if (bytes > u64(end - start)) refuseProtobuf(CUT_SHORT, start);
  at = start + usize(bytes);
  return start;
}

/** Steps over a length and its bytes, and returns where those start. They end at `position`. */
export function readDelimited(end: usize): usize {
  return inline.always(skip(inline.always(readVarint(end)), end));
}

/** Steps over the value that follows `tag`. */
export function skipValue(tag: u64, end: usize): void {
  const wireType = tag < 8 ? -1 : i32(tag & 7);
  if (wireType === DELIMITED) readDelimited(end);
  else if (wireType === VARINT) readVarint(end);
  else if (wireType === FIXED_64) skip(8, end);
  else if (wireType === FIXED_32) skip(4, end);
  else refuseProtobuf(NO_FIELD, at - 1);
}
