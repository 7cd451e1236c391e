// The staged events of one row group, as the thread that encodes them gets them.
import { closeSync, openSync } from 'node:fs';
import { readAt } from '../../../native-free/files/read-at.ts';
import { leaseBuffer } from '../../../native-free/kernels/workspace.ts';
import type { Batch } from '../../event/index.ts';
import { batchEnds, batchesIn, PREFIX_BYTES, stagedLength } from './staged-batches.ts';

/** Small batches are read together. */
const MIN_READ_BYTES = 128 << 10;

/** A segment on the local disk, which that thread reads itself, a batch at a time and straight to the kernels. */
export interface LocalSegment {
  readonly path: string;
  readonly length: number;
}

export type Piece = Uint8Array | LocalSegment;

let memory: Buffer | undefined;

function* readBatches({ path, length }: LocalSegment): Generator<Batch> {
  memory ??= leaseBuffer(readBatches);
  const fd = openSync(path, 'r');
  try {
    for (let position = 0, nextBytes = 0; position + nextBytes <= length; ) {
      const wanted = Math.max(MIN_READ_BYTES, nextBytes + PREFIX_BYTES);
      const target = wanted <= memory.length ? memory.subarray(0, wanted) : Buffer.allocUnsafeSlow(wanted);
      const bytes = readAt(fd, target, position);
      if (bytes.length < Math.min(wanted, length - position)) throw new Error(`${path} was cut while it was read`);
      const end = batchEnds(bytes).at(-1) ?? 0;
      nextBytes = stagedLength(bytes, end);
      if (end === 0 && nextBytes === 0) return;
      yield* batchesIn(bytes);
      position += end;
    }
  } finally {
    closeSync(fd);
  }
}

/** Each batch is valid until the next is asked for. */
export function batchesOf(piece: Piece): Iterable<Batch> {
  return 'path' in piece ? readBatches(piece) : batchesIn(Buffer.from(piece.buffer, piece.byteOffset, piece.length));
}
