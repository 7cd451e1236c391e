// Text into batches, without copying where the text is already in the batch's layout.
import { ByteWriter, characterBoundary } from '../../native-free/bytes/index.ts';
import { removeReturns } from '../../native-free/kernels/gather.ts';
import { LineScanner } from '../../native-free/kernels/line-scanner.ts';
import { Batch } from './batch.ts';
import { BatchBuilder } from './builder.ts';

/** A longer line of a file or a command becomes several events. */
export const MAX_LINE_BYTES = 16 << 20;
export const SPLIT_COUNTER = 'LongLineSplitCount';

/** Lines and where they end in the bytes that they came from. */
export interface Lines {
  readonly batch: Batch;
  /** The end of the first `count` lines. */
  endOf(count: number): number;
  /** True for a piece of a line that is too long. */
  readonly isPiece: boolean;
}

/** What each method returns is valid until that method is called again, and as long as its input is. */
export class LineSplitter {
  readonly #scanner = new LineScanner();
  readonly #single = new BatchBuilder();
  readonly #stripped = new ByteWriter(0);

  /** The lines that a line feed ends. */
  complete(bytes: Buffer, start = 0, end = bytes.length): Batch {
    const count = this.#scanner.scan(bytes, start, end);
    return new Batch(bytes, this.#scanner.offsets.subarray(0, count + 1));
  }

  /** The complete lines. Failing that, a piece of one that is too long; or, if `isLast`, the rest as a line. */
  next(bytes: Buffer, start: number, isLast: boolean): Lines | undefined {
    const batch = this.complete(bytes, start);
    if (batch.count > 0) return { batch, endOf: (count) => batch.offsets[count], isPiece: false };
    // One byte of slack, for the carriage return of a line of exactly the limit.
    const isPiece = bytes.length - start > MAX_LINE_BYTES + 1;
    if (!isPiece && !(isLast && bytes.length > start)) return undefined;
    const end = isPiece ? characterBoundary(bytes, start + MAX_LINE_BYTES) : bytes.length;
    this.#single.addBody(bytes, start, end);
    return { batch: this.#single.finish(), endOf: (count) => (count === 0 ? start : end), isPiece };
  }

  /** Removes the carriage return at the end of each line that has one. */
  withoutCarriageReturns(batch: Batch): Batch {
    const { data, offsets, headers } = batch;
    if (offsets.buffer === this.#scanner.offsets.buffer && !this.#scanner.mayHaveReturns) return batch;
    const stripped = removeReturns(data, offsets, this.#stripped);
    return new Batch(this.#stripped.buffer, stripped, headers);
  }
}
