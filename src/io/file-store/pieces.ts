import type { Piece } from '../../../native-free/segment-log/frames.ts';
import type { Batch } from '../../event/batch.ts';
import { BatchEncoding } from '../../event/encoding.ts';

/** The most that one damaged byte can cost, unless a single event is larger. */
const PIECE_BYTES = 64 << 10;

/** Divides a batch into batches that can each be decoded without the others. */
export function piecesOf(batch: Batch, encodedBytes: number): Piece[] {
  const pieces: Piece[] = [];
  // Headers and offsets take their share; a little slack makes the first guess fit nearly always.
  const lineBytes = (0.97 * PIECE_BYTES * (batch.bodyBytes + batch.count)) / encodedBytes;
  for (let from = 0; from < batch.count; ) {
    let count = batch.countWithin(from, lineBytes);
    let encoding = new BatchEncoding(batch.slice(from, from + count));
    while (encoding.byteLength > PIECE_BYTES && count > 1) {
      count = Math.max(1, Math.floor(count * Math.min(0.9, PIECE_BYTES / encoding.byteLength)));
      encoding = new BatchEncoding(batch.slice(from, from + count));
    }
    pieces.push({ count, byteLength: encoding.byteLength, writeTo: (target) => encoding.writeTo(target) });
    from += count;
  }
  return pieces;
}
