// CRC-32C (Castagnoli), sixteen bytes a step. Node's zlib has only the other polynomial.
const POLYNOMIAL = 0x82f63b78;

/** Row `n` holds the remainder of each byte value followed by `n` zero bytes. */
const TABLE = new Int32Array(16 * 256);
for (let at = 0; at < 256; at++) {
  let crc = at;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
  TABLE[at] = crc;
}
for (let at = 256; at < TABLE.length; at++) TABLE[at] = (TABLE[at - 256] >>> 8) ^ TABLE[TABLE[at - 256] & 0xff];

function remainder(word: number, row: number): number {
  return (
    TABLE[row + 768 + (word & 0xff)] ^
    TABLE[row + 512 + ((word >>> 8) & 0xff)] ^
    TABLE[row + 256 + ((word >>> 16) & 0xff)] ^
    TABLE[row + (word >>> 24)]
  );
}

export function crc32c(bytes: Uint8Array, start = 0, end = bytes.length): number {
  return crc32cOfView(new DataView(bytes.buffer, bytes.byteOffset, bytes.length), start, end);
}

/** For many short ranges of one buffer, where a view for each would cost as much as its sum. */
export function crc32cOfView(view: DataView, start: number, end: number): number {
  let crc = -1;
  let at = start;
  for (; at + 16 <= end; at += 16) {
    crc =
      remainder(view.getInt32(at + 4, true), 2048) ^
      remainder(view.getInt32(at + 8, true), 1024) ^
      remainder(view.getInt32(at + 12, true), 0) ^
      remainder(view.getInt32(at, true) ^ crc, 3072);
  }
  for (; at < end; at++) crc = (crc >>> 8) ^ TABLE[(crc ^ view.getUint8(at)) & 0xff];
  return ~crc >>> 0;
}
