// A put as the database holds it: the encoded batch, whose length is a multiple of 8, and then its CRC-32.
import { bulkCrc32 } from '../../../../native-free/bytes/bulk-crc32.ts';
import { copyBytes } from '../../../../native-free/bytes/index.ts';
import type { Batch } from '../../../event/index.ts';
import { decodeBatch } from '../../../event/index.ts';

const CHECKSUM_BYTES = 4;

export function withChecksum(encoded: Buffer): Buffer {
  const stored = Buffer.allocUnsafe(encoded.length + CHECKSUM_BYTES);
  copyBytes(encoded, stored, 0);
  stored.writeUInt32LE(bulkCrc32(stored.subarray(0, encoded.length)), encoded.length);
  return stored;
}

function asBuffer(stored: Uint8Array): Buffer {
  // A batch is decoded in place, from an 8-byte boundary.
  const aligned = stored.byteOffset % 8 === 0 ? stored : new Uint8Array(stored);
  return Buffer.from(aligned.buffer, aligned.byteOffset, aligned.length);
}

/** For bytes that are known to be sound. */
export const trustedBatch = (stored: Uint8Array): Batch => decodeBatch(asBuffer(stored));

/** The events, if their bounds and headers make sense, whatever the checksum says. */
export function readableBatch(stored: Uint8Array): Batch | undefined {
  try {
    const batch = trustedBatch(stored);
    const { count, offsets, data } = batch;
    if (count === 0 || offsets[count] !== data.length) return undefined;
    for (let index = 0; index < count; index++) {
      if (offsets[index] >= offsets[index + 1]) return undefined;
      batch.headersOf(index);
    }
    return batch;
  } catch {
    return undefined;
  }
}

/** Undefined if it is damaged. Rows of 0.2.0 and before have no checksum. */
export function soundBatch(stored: Uint8Array): Batch | undefined {
  if (stored.length % 8 !== CHECKSUM_BYTES) return readableBatch(stored);
  const bytes = asBuffer(stored);
  const end = bytes.length - CHECKSUM_BYTES;
  return bytes.readUInt32LE(end) === bulkCrc32(bytes.subarray(0, end)) ? decodeBatch(bytes) : undefined;
}
