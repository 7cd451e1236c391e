// Events as they wait to become Parquet: a series of batches, each behind a mark of the format and its length.
import { sum } from '../../../native-free/collections/lists.ts';
import { unknownFormat } from '../../../native-free/files/unknown-format.ts';
import { type Batch, BatchEncoding, decodeBatch, TextColumn, textColumnOf, usedEntries } from '../../event/index.ts';
import type { FileFormat } from '../buckets/format.ts';

const VERSION = 1;
export const PREFIX_BYTES = 8;
/** A batch and its columns fit the processor's cache. */
const BATCH_BYTES = 512 << 10;
const SHARED_BYTES = 64 << 10;
const MAX_SHARING = 256;

/** A bucket's events are picked from a take, and their columns still hold the header values of all of it. */
function withOwnHeaders(batch: Batch): Batch {
  const { count, headers } = batch;
  const trimmed = (column: TextColumn): TextColumn =>
    usedEntries(column).offsets.length > count + 1 ? textColumnOf(count, (index) => column.get(index)) : column;
  const columns = new Map(headers.columns);
  for (const [name, column] of columns) if (column instanceof TextColumn) columns.set(name, trimmed(column));
  return batch.withHeaders({ ...headers, columns, overflow: headers.overflow && trimmed(headers.overflow) });
}

export function stage(...batches: readonly Batch[]): Buffer {
  const encodings = batches.map((batch) => new BatchEncoding(withOwnHeaders(batch)));
  const bytes = Buffer.allocUnsafe(sum(encodings, ({ byteLength }) => PREFIX_BYTES + byteLength));
  let at = 0;
  for (const encoding of encodings) {
    at = bytes.writeUInt32LE(VERSION, at);
    at = bytes.writeUInt32LE(encoding.byteLength, at);
    encoding.writeTo(bytes.subarray(at, at + encoding.byteLength));
    at += encoding.byteLength;
  }
  return bytes;
}

/** Each chunk holds whole batches, and owns its memory. Small ones share a chunk, which is then worth freeing at once. */
export const STAGED_BATCHES: FileFormat = {
  startFile: () => ({
    encode(batches) {
      const chunks: Buffer[] = [];
      const waiting: Batch[] = [];
      let bytes = 0;
      for (const batch of batches) {
        for (let from = 0; from < batch.count; ) {
          const to = from + batch.countWithin(from, BATCH_BYTES);
          waiting.push(batch.slice(from, to));
          bytes += batch.offsets[to] - batch.offsets[from];
          from = to;
          if (bytes < SHARED_BYTES && waiting.length < MAX_SHARING) continue;
          chunks.push(stage(...waiting.splice(0)));
          bytes = 0;
        }
      }
      return waiting.length > 0 ? [...chunks, stage(...waiting)] : chunks;
    },
  }),
};

/** Where each whole batch ends. A crash may have left part of one, or zeros, after the last. */
export function batchEnds(bytes: Buffer): number[] {
  const ends: number[] = [];
  for (let at = 0; at + PREFIX_BYTES <= bytes.length; ends.push(at)) {
    const version = bytes.readUInt32LE(at);
    if (version > VERSION) throw unknownFormat('a file of events for Parquet', version);
    at += PREFIX_BYTES + bytes.readUInt32LE(at + 4);
    if (version === 0 || at > bytes.length) break;
  }
  return ends;
}

/** How many bytes the batch at `at` takes; 0 if `bytes` do not tell. */
export function stagedLength(bytes: Buffer, at: number): number {
  const hasPrefix = at + PREFIX_BYTES <= bytes.length && bytes.readUInt32LE(at) === VERSION;
  return hasPrefix ? PREFIX_BYTES + bytes.readUInt32LE(at + 4) : 0;
}

export function* batchesIn(bytes: Buffer): Generator<Batch> {
  let start = 0;
  for (const end of batchEnds(bytes)) {
    yield decodeBatch(bytes.subarray(start + PREFIX_BYTES, end));
    start = end;
  }
}
