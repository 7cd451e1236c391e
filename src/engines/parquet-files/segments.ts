// The events of one open file lie in numbered, hidden files. Each can be read whole, and becomes one row group.
import { posix } from 'node:path';
import { Serial } from '../../../native-free/async/serial.ts';
import { release } from '../../../native-free/bytes/release.ts';
import type { Displacement } from '../../../native-free/files/output-place.ts';
import {
  type FileSystem,
  MAX_READ_BYTES,
  type OutputFile,
  unlessMissing,
} from '../../clients/file-systems/file-system.ts';
import type { Piece } from './pieces.ts';
import { batchEnds } from './staged-batches.ts';

export const SEGMENT_BYTES = 8 << 20;
/** A segment ends with a batch, unless that is too large to be read with it. */
const MAX_WRITE_BYTES = MAX_READ_BYTES - SEGMENT_BYTES;
/** What `hiddenPath` adds at most. */
export const HIDDEN_NAME_BYTES = 8;

/** Readers pass over names that start with a dot, and this one does not end in `.parquet` either. */
export function hiddenPath(path: string, part: number | 'draft'): string {
  return posix.join(posix.dirname(path), `.${posix.basename(path)}.${part}`);
}

export class SegmentedOutput implements OutputFile {
  readonly spent: Promise<void>;
  readonly #turns = new Serial();
  #onSpent = (): void => {};
  #output: OutputFile;
  #segment = 0;
  /** Of the segments before this one, and of all. */
  #closedBytes = 0;
  #bytes = 0;
  #lastWrite: Promise<void> = Promise.resolve();
  #failure: unknown;
  #displacement: Displacement | undefined;

  constructor(
    private readonly fs: FileSystem,
    private readonly path: string,
    first: OutputFile,
  ) {
    this.spent = new Promise((resolve) => {
      this.#onSpent = resolve;
    });
    this.#output = first;
    void first.spent?.then(this.#onSpent);
  }

  /** Unlike other files, this one takes the chunks over. */
  async write(chunks: readonly Uint8Array[]): Promise<void> {
    const { written } = await this.#turns.run(async () => {
      if (this.#failure) throw this.#failure;
      let group: Uint8Array[] = [];
      for (const chunk of chunks) {
        for (let at = 0; at < chunk.length; at += MAX_WRITE_BYTES) {
          if (this.#bytes - this.#closedBytes >= SEGMENT_BYTES) {
            this.#send(group);
            group = [];
            await this.#nextSegment();
          }
          group.push(chunk.subarray(at, at + MAX_WRITE_BYTES));
          this.#bytes += group[group.length - 1].length;
        }
      }
      this.#send(group);
      return { written: this.#lastWrite };
    });
    await written;
    for (const chunk of chunks) release(chunk);
  }

  close(): Promise<void> {
    return this.#turns.run(() => (this.#failure ? Promise.reject(this.#failure) : this.#output.close()));
  }

  displacement(): Promise<Displacement | undefined> {
    return this.#turns.run(async () => this.#displacement ?? (this.#failure ? undefined : this.#output.displacement()));
  }

  abandon(length: number, ending: Uint8Array): Promise<void> {
    return this.#turns.run(() => this.#output.abandon(Math.max(0, length - this.#closedBytes), ending));
  }

  #send(chunks: readonly Uint8Array[]): void {
    if (chunks.length === 0) return;
    this.#lastWrite = this.#output.write(chunks);
    this.#lastWrite.catch(() => {});
  }

  /** A segment exists only if all before it are whole. */
  async #nextSegment(): Promise<void> {
    try {
      await this.#lastWrite.catch(() => {});
      this.#displacement ??= await this.#output.displacement();
      await this.#output.close();
      await this.#lastWrite;
      this.#output = await this.fs.create(hiddenPath(this.path, ++this.#segment));
      this.#closedBytes = this.#bytes;
      void this.#output.spent?.then(this.#onSpent);
    } catch (error) {
      this.#failure = error;
      throw error;
    }
  }
}

/** Closes the segments from `first` on if need be, and gives their lengths. */
export async function recoverSegments(fs: FileSystem, path: string, first = 0): Promise<number[]> {
  const lengths: number[] = [];
  for (;;) {
    const length = await fs.recover(hiddenPath(path, first + lengths.length));
    if (length === undefined) return lengths;
    lengths.push(length);
  }
}

/** From the last one back, so that a crash leaves no gap. */
export async function discardSegments(fs: FileSystem, path: string, first: number): Promise<void> {
  const { length } = await recoverSegments(fs, path, first);
  for (let segment = first + length - 1; segment >= first; segment--) await fs.discard(hiddenPath(path, segment));
}

export async function truncateSegments(fs: FileSystem, path: string, length: number): Promise<void> {
  let left = length;
  for (const [segment, bytes] of (await recoverSegments(fs, path)).entries()) {
    if (left <= bytes) {
      await discardSegments(fs, path, segment + 1);
      return left < bytes ? fs.truncate(hiddenPath(path, segment), left) : undefined;
    }
    left -= bytes;
  }
}

/** Each piece holds whole batches. After a crash, a local segment may have a torn one after those, or nothing else. */
export async function* readSegments(fs: FileSystem, path: string): AsyncGenerator<Piece> {
  let rest: Buffer | undefined;
  for (let segment = 0; ; segment++) {
    const length = fs.uri === 'file://' && !rest ? await fs.recover(hiddenPath(path, segment)) : undefined;
    // The last batch of a longer one may go on in the next.
    if (length !== undefined && length < MAX_WRITE_BYTES) {
      yield { path: hiddenPath(path, segment), length };
      continue;
    }
    const read = await fs.read(hiddenPath(path, segment)).catch(unlessMissing);
    if (!read) return;
    const bytes: Buffer = rest ? Buffer.concat([rest, read]) : read;
    const end = batchEnds(bytes).at(-1) ?? 0;
    rest = end < bytes.length ? Buffer.from(bytes.subarray(end)) : undefined;
    if (end > 0) yield bytes.subarray(0, end);
  }
}
