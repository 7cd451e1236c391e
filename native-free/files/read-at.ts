import { readSync } from 'node:fs';

/** Fills `buffer`, unless the file ends first, and returns the part that was filled. */
export function readAt(fd: number, buffer: Buffer, position: number): Buffer {
  let length = 0;
  while (length < buffer.length) {
    const read = readSync(fd, buffer, length, buffer.length - length, position + length);
    if (read === 0) break;
    length += read;
  }
  return length === buffer.length ? buffer : buffer.subarray(0, length);
}
