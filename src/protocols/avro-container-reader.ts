// Reads the blocks of an Avro container file at any offset, which lets a reader resume inside a large file.
import { fstatSync } from 'node:fs';
import { inflateRawSync } from 'node:zlib';
import { uncompress } from 'snappyjs';
import { readAt } from '../io/file-window.ts';

const MAGIC = Buffer.from('Obj\x01', 'latin1');
const SYNC_BYTES = 16;
const MAX_HEADER_BYTES = 4 << 20;
const MAX_BLOCK_BYTES = 100 << 20;
const MAX_LONG_BYTES = 10;

/** A zigzag varint and the offset after it; exact up to 2^52. */
export function readLong(bytes: Buffer, start: number): [value: number, end: number] {
  let zigzag = 0;
  for (let at = start, scale = 1; at < Math.min(bytes.length, start + MAX_LONG_BYTES); scale *= 128) {
    zigzag += (bytes[at] & 0x7f) * scale;
    if (bytes[at++] < 0x80) return [zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2, at];
  }
  throw new RangeError('the Avro data is cut short');
}

function readBytes(bytes: Buffer, start: number): [value: Buffer, end: number] {
  const [length, at] = readLong(bytes, start);
  if (length < 0 || at + length > bytes.length) throw new RangeError('the Avro data is cut short');
  return [bytes.subarray(at, at + length), at + length];
}

const CODECS: Readonly<Record<string, (data: Buffer) => Buffer>> = {
  null: (data) => data,
  deflate: (data) => inflateRawSync(data, { maxOutputLength: MAX_BLOCK_BYTES }),
  // The last four bytes are a checksum of the result.
  snappy: (data) => uncompress(data.subarray(0, -4), MAX_BLOCK_BYTES),
};

export interface ContainerBlock {
  readonly count: number;
  readonly data: Buffer;
  readonly end: number;
}

export class ContainerReader {
  readonly metadata = new Map<string, Buffer>();
  readonly #fd: number;
  readonly #sync: Buffer;
  readonly #headerBytes: number;
  readonly #decompress: (data: Buffer) => Buffer;

  constructor(fd: number) {
    const bytes = readAt(fd, Buffer.allocUnsafe(Math.min(MAX_HEADER_BYTES, fstatSync(fd).size)), 0);
    if (!bytes.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('it is not an Avro container file');
    let [count, at] = readLong(bytes, MAGIC.length);
    for (; count !== 0; [count, at] = readLong(bytes, at)) {
      // A negative count is followed by the size of its entries.
      if (count < 0) [, at] = readLong(bytes, at);
      for (let left = Math.abs(count); left > 0; left--) {
        const [key, valueAt] = readBytes(bytes, at);
        const [value, end] = readBytes(bytes, valueAt);
        this.metadata.set(key.toString(), value);
        at = end;
      }
    }
    const codec = this.metadata.get('avro.codec')?.toString() ?? 'null';
    if (!Object.hasOwn(CODECS, codec)) throw new Error(`its codec is ${codec}; null, deflate and snappy can be read`);
    this.#fd = fd;
    this.#sync = bytes.subarray(at, at + SYNC_BYTES);
    this.#headerBytes = at + SYNC_BYTES;
    this.#decompress = CODECS[codec];
  }

  /** The block that starts at `offset`, or the first one after it; undefined at the end of the file. */
  blockAt(offset: number): ContainerBlock | undefined {
    let start = Math.max(offset, this.#headerBytes);
    // Flume notes the position of the sync marker before a block.
    if (readAt(this.#fd, Buffer.allocUnsafe(SYNC_BYTES), start).equals(this.#sync)) start += SYNC_BYTES;
    const prefix = readAt(this.#fd, Buffer.allocUnsafe(2 * MAX_LONG_BYTES), start);
    if (prefix.length === 0) return undefined;
    const [count, sizeAt] = readLong(prefix, 0);
    const [size, dataAt] = readLong(prefix, sizeAt);
    if (count < 0 || size < 0 || Math.max(count, size) > MAX_BLOCK_BYTES) {
      throw new Error(`the Avro block at byte ${start} is damaged, or larger than ${MAX_BLOCK_BYTES} bytes`);
    }
    const bytes = readAt(this.#fd, Buffer.allocUnsafe(size + SYNC_BYTES), start + dataAt);
    if (!bytes.subarray(size).equals(this.#sync))
      throw new Error(`the Avro block at byte ${start} is damaged or cut short`);
    return { count, data: this.#decompress(bytes.subarray(0, size)), end: start + dataAt + bytes.length };
  }
}
