// Tells whether a file still holds what was read from it. An inode can be reused, and many files start alike.
import { crc32 } from 'node:zlib';
import { readAt } from '../../../native-free/files/read-at.ts';

export const FINGERPRINT_BYTES = 256;
/** Zeros may yet be filled in, as on NFS. A shorter run is part of a character of UTF-16 or UTF-32. */
export const UNSETTLED_ZEROS: Buffer = Buffer.alloc(4);

/** The length and checksum of a file's first bytes. */
export type Head = readonly [length: number, checksum: number];
export const NO_HEAD: Head = [0, 0];

/** Making a view costs more than the checksum of one, so it is made only if it differs. */
const firstOf = (bytes: Buffer, length: number): Buffer => (length < bytes.length ? bytes.subarray(0, length) : bytes);

const scratch = Buffer.allocUnsafeSlow(FINGERPRINT_BYTES);

export function hasHead(bytes: Buffer, [length, checksum]: Head): boolean {
  return bytes.length >= length && crc32(firstOf(bytes, length)) === checksum;
}

/** The head of a file that starts with `firstBytes`. It ends before zeros that may yet be filled in. */
export function headIn(firstBytes: Buffer): Head {
  const bytes = firstOf(firstBytes, FINGERPRINT_BYTES);
  const zeros = bytes.indexOf(UNSETTLED_ZEROS);
  let length = zeros < 0 ? bytes.length : zeros;
  while (bytes[length - 1] === 0) length--;
  return [length, crc32(firstOf(bytes, length))];
}

/** The file's head now, or undefined if it does not start with `earlier`. */
export function extendHead(fd: number, earlier: Head): Head | undefined {
  const bytes = readAt(fd, scratch, 0);
  if (!hasHead(bytes, earlier)) return undefined;
  const head = earlier[0] === FINGERPRINT_BYTES ? earlier : headIn(bytes);
  return head[0] > earlier[0] ? head : earlier;
}

/** The checksum of the bytes just before `end`. `bytes` starts with the file, or far enough before `end`. */
export function tailIn(bytes: Buffer, end: number): number {
  return crc32(bytes.subarray(Math.max(0, end - FINGERPRINT_BYTES), end));
}

function bytesBefore(fd: number, position: number): Buffer | undefined {
  const length = Math.min(position, FINGERPRINT_BYTES);
  const bytes = readAt(fd, firstOf(scratch, length), position - length);
  return bytes.length === length ? bytes : undefined;
}

/** The same, read from the file; undefined if it is shorter than `position`. */
export function tailAt(fd: number, position: number): number | undefined {
  const bytes = bytesBefore(fd, position);
  return bytes && crc32(bytes);
}

/** Like `tailAt`, but null if those bytes hold zeros that may yet be filled in. */
export function settledTailAt(fd: number, position: number): number | null | undefined {
  const bytes = bytesBefore(fd, position);
  return bytes && (bytes.includes(UNSETTLED_ZEROS) ? null : crc32(bytes));
}
