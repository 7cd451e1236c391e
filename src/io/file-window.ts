import { readSync } from 'node:fs';
import { MAX_LINE_BYTES } from '../event/lines.ts';

/** Small enough to stay in the cache from the read to the copy into the channel. */
const FIRST_BYTES = 256 << 10;
/** The longest line, with room for what callers read around it. */
const LAST_BYTES = MAX_LINE_BYTES + 4096;

/** Fills `buffer`, unless the file ends first, and returns the part that was filled. */
export function readAt(fd: number, buffer: Buffer, position: number): Buffer {
  let length = 0;
  while (length < buffer.length) {
    const read = readSync(fd, buffer, length, buffer.length - length, position + length);
    if (read === 0) break;
    length += read;
  }
  return buffer.subarray(0, length);
}

/** Reads files through one reused buffer, which grows for a long record and shrinks after it. */
export class FileWindow {
  readonly #usual = Buffer.allocUnsafeSlow(FIRST_BYTES);
  #large: Buffer | undefined;

  /**
   * Shows `parse` more and more of the file from `position` until it returns something, the file ends or the window
   * is at its largest. The bytes are valid until the next call.
   */
  read<T>(
    fd: number,
    position: number,
    parse: (bytes: Buffer, atEnd: boolean, isLargest: boolean) => T | undefined,
  ): T | undefined {
    for (let size = FIRST_BYTES; ; size = Math.min(LAST_BYTES, size * 4)) {
      if (size > FIRST_BYTES) this.#large ??= Buffer.allocUnsafeSlow(LAST_BYTES);
      const bytes = readAt(fd, size > FIRST_BYTES ? (this.#large as Buffer).subarray(0, size) : this.#usual, position);
      const atEnd = bytes.length < size;
      const result = parse(bytes, atEnd, size === LAST_BYTES);
      if (atEnd && size === FIRST_BYTES) this.#large = undefined;
      if (result !== undefined || atEnd || size === LAST_BYTES) return result;
    }
  }
}
