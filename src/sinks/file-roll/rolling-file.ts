import { closeSync, fdatasyncSync, ftruncateSync, openSync, unlinkSync, writevSync } from 'node:fs';
import { join } from 'node:path';
import { makeDirectorySynced, syncDirectory } from '../../../native-free/durable-files.ts';
import type { FileEncoder, Serializer } from '../../component/serializer.ts';
import { codeOf } from '../../errors.ts';
import type { Batch } from '../../event/batch.ts';

interface OpenFile {
  readonly path: string;
  readonly fd: number;
  readonly encoder: FileEncoder;
  bytes: number;
}

/** Returns the number of bytes. A write stops short only when the next would fail, so that one reports the cause. */
function writeAll(fd: number, chunks: Uint8Array[]): number {
  const total = chunks.reduce((bytes, chunk) => bytes + chunk.length, 0);
  for (let written = writevSync(fd, chunks); written < total; ) {
    written += writevSync(fd, [Buffer.concat(chunks).subarray(written)]);
  }
  return total;
}

/** The file that a file_roll sink is writing. It is created by the first event after a roll. */
export class RollingFile {
  readonly #directory: string;
  readonly #names: Iterator<string, never>;
  readonly #serializer: Serializer;
  readonly #synced: boolean;
  #file: OpenFile | undefined;

  constructor(directory: string, names: Iterator<string, never>, serializer: Serializer, synced: boolean) {
    this.#directory = directory;
    this.#names = names;
    this.#serializer = serializer;
    this.#synced = synced;
  }

  async append(batches: readonly Batch[]): Promise<void> {
    this.#file ??= this.#create();
    const file = this.#file;
    try {
      const bytes = writeAll(file.fd, await file.encoder.encode(batches));
      if (this.#synced) fdatasyncSync(file.fd);
      file.bytes += bytes;
    } catch (error) {
      this.#abandon(file);
      throw error;
    }
  }

  roll(): void {
    const file = this.#file;
    if (!file) return;
    this.#file = undefined;
    try {
      writeAll(file.fd, file.encoder.finish?.() ?? []);
    } finally {
      closeSync(file.fd);
    }
  }

  #create(): OpenFile {
    makeDirectorySynced(this.#directory);
    for (;;) {
      const path = join(this.#directory, this.#names.next().value);
      try {
        const fd = openSync(path, 'wx');
        if (this.#synced) syncDirectory(this.#directory);
        return { path, fd, encoder: this.#serializer.startFile(), bytes: 0 };
      } catch (error) {
        // Another sink may write to the same directory.
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
  }

  /** Cuts off what a failed write left, since those events will come again. */
  #abandon({ fd, path, bytes }: OpenFile): void {
    this.#file = undefined;
    try {
      if (bytes === 0) unlinkSync(path);
      else ftruncateSync(fd, bytes);
    } finally {
      closeSync(fd);
    }
  }
}
