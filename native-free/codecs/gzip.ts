// gzip for data on its way out: up to a tenth larger than at zlib's fastest level, and on mixed logs twice as fast.
import { gzipSync } from 'node:zlib';
import { bulkCrc32 } from '../bytes/bulk-crc32.ts';
import { ByteWriter } from '../bytes/index.ts';
import { workspaceFor } from '../kernels/workspace.ts';

/** Deflate, without a name or a time, packed quickly, on Unix. */
const HEADER = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 3);
const BLOCK_BYTES = 256 << 10;
/** For a block's matches, and for its output: no byte takes 16 bits. */
const ROOM_BYTES = 2 * BLOCK_BYTES + 1024;
/** Below this the kernel's table of codes would outweigh what it saves; zlib can do without one. */
const SHORT_BYTES = 4096;

export function gzipQuickly(data: Uint8Array): Buffer {
  if (data.length < SHORT_BYTES) return gzipSync(data, { level: 1, chunkSize: SHORT_BYTES });
  const out = new ByteWriter(data.length >> 2);
  out.bytes(HEADER);
  for (let start = 0; start < data.length; start += BLOCK_BYTES) {
    const end = Math.min(data.length, start + BLOCK_BYTES);
    const space = workspaceFor(BLOCK_BYTES + 2 * ROOM_BYTES);
    const [base, matches, block] = [
      space.place(data, start, end),
      space.reserve(ROOM_BYTES),
      space.reserve(ROOM_BYTES),
    ];
    out.bytes(space.bytes, block, space.kernels.deflate(base + start, base + end, matches, block, end === data.length));
  }
  const buffer = out.reserve(8);
  out.length = buffer.writeUInt32LE(data.length, buffer.writeUInt32LE(bulkCrc32(data), out.length));
  return out.view();
}
