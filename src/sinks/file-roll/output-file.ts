import { closeSync, fdatasync, fdatasyncSync, ftruncateSync, openSync, writevSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Repeater } from '../../../native-free/repeater.ts';
import { codeOf } from '../../errors.ts';
import { cursorAt, type FileCursor, identityOf } from './cursor.ts';

const datasync = promisify(fdatasync);

/** One file of a file_roll sink, open for writing. */
export class OutputFile {
  readonly path: string;
  bytes = 0;
  readonly #fd: number;
  readonly #identity: string;
  readonly #syncs = new Repeater(() => datasync(this.#fd));

  /** Takes the first name that is free: another sink may write to the same directory. */
  static create(directory: string, names: Iterator<string, never>): OutputFile {
    for (;;) {
      try {
        return new OutputFile(join(directory, names.next().value));
      } catch (error) {
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
  }

  private constructor(path: string) {
    this.path = path;
    this.#fd = openSync(path, 'wx+');
    this.#identity = identityOf(this.#fd);
  }

  get cursor(): FileCursor {
    return cursorAt(this.#fd, this.path, this.#identity, this.bytes);
  }

  /** A write stops short only when the next would fail, so that one reports the cause. */
  write(chunks: Uint8Array[]): void {
    const total = chunks.reduce((bytes, chunk) => bytes + chunk.length, 0);
    for (let written = writevSync(this.#fd, chunks); written < total; ) {
      written += writevSync(this.#fd, [Buffer.concat(chunks).subarray(written)]);
    }
    this.bytes += total;
  }

  /** Once a sync has failed, so does every later one: the kernel would report success for bytes that it dropped. */
  sync(): Promise<void> {
    return this.#syncs.request();
  }

  truncate(bytes: number): void {
    ftruncateSync(this.#fd, bytes);
    fdatasyncSync(this.#fd);
  }

  close(): void {
    closeSync(this.#fd);
  }
}
