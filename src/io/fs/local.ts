import { closeSync, existsSync, fdatasync, mkdirSync, openSync, renameSync, writevSync } from 'node:fs';
import { open, readdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { makeDirectorySynced, syncDirectoryAsync } from '../../../native-free/durable-files.ts';
import { totalBytes } from '../../../native-free/join-bytes.ts';
import { Repeater } from '../../../native-free/repeater.ts';
import { codeOf, messageOf } from '../../errors.ts';
import {
  type DirectoryEntry,
  type FileSystem,
  fileError,
  type OutputFile,
  refuseIfTooLarge,
  unlessMissing,
} from './file-system.ts';

const syncData = promisify(fdatasync);

/** Writes go to the page cache at once. Syncs run beside the thread, each for all the writes before it. */
export class LocalFile implements OutputFile {
  /** Open for reading too. */
  readonly fd: number;
  /** What has been written through this object, synced or not. */
  bytes = 0;
  /** Once a sync has failed, so does every later one: the kernel would report success for bytes that it dropped. */
  readonly #syncs: Repeater | undefined;
  #settled: Promise<void> = Promise.resolve();
  #hasFailed = false;

  constructor(fd: number, synced: boolean) {
    this.fd = fd;
    this.#syncs = synced ? new Repeater(() => syncData(fd)) : undefined;
  }

  write(chunks: readonly Uint8Array[]): Promise<void> {
    const total = totalBytes(chunks);
    if (this.#hasFailed || total === 0) return this.#settled;
    try {
      // A write stops short only when the next would fail, so that one reports the cause.
      for (let written = writevSync(this.fd, chunks); written < total; ) {
        written += writevSync(this.fd, [Buffer.concat(chunks).subarray(written)]);
      }
      this.bytes += total;
      if (this.#syncs) this.#settled = this.#syncs.request();
    } catch (error) {
      this.#hasFailed = true;
      this.#settled = this.#settled.then(() => Promise.reject(error));
    }
    return this.#settled;
  }

  close(): Promise<void> {
    return this.#settled.finally(() => closeSync(this.fd));
  }
}

export class LocalFileSystem implements FileSystem {
  readonly uri = 'file://';
  readonly forbidden = /\0/g;
  readonly maxNameBytes = 255;
  readonly maxPathBytes = 4095;
  readonly #synced: boolean;

  constructor(synced: boolean) {
    this.#synced = synced;
  }

  async create(path: string): Promise<LocalFile> {
    this.#makeDirectory(dirname(path));
    const fd = openSync(path, 'ax+');
    try {
      if (this.#synced) await syncDirectoryAsync(dirname(path));
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    return new LocalFile(fd, this.#synced);
  }

  async recover(path: string): Promise<number | undefined> {
    const stats = await stat(path).catch((error) => (codeOf(error) === 'ENOTDIR' ? undefined : unlessMissing(error)));
    return stats?.size;
  }

  async truncate(path: string, length: number): Promise<void> {
    const file = await open(path, 'r+');
    try {
      await file.truncate(length);
      if (this.#synced) await file.datasync();
    } finally {
      await file.close();
    }
  }

  async append(path: string): Promise<OutputFile> {
    return new LocalFile(openSync(path, 'a'), this.#synced);
  }

  async publish(path: string, finalPath: string): Promise<void> {
    if (path === finalPath) return;
    // No other writer can get in between, since it would have to hold `path` first.
    if (existsSync(finalPath)) throw fileError('EEXIST', `${finalPath} exists already`);
    renameSync(path, finalPath);
    if (this.#synced) await syncDirectoryAsync(dirname(finalPath));
  }

  discard(path: string): Promise<void> {
    return rm(path, { force: true });
  }

  async read(path: string): Promise<Buffer> {
    const stats = await stat(path);
    if (!stats.isFile()) throw fileError('EINVAL', `${path} is not a file`);
    refuseIfTooLarge(path, stats.size);
    return readFile(path);
  }

  async list(directory: string): Promise<DirectoryEntry[]> {
    const entries = await readdir(directory, { withFileTypes: true }).catch(unlessMissing);
    return entries?.map((entry) => ({ name: entry.name, isDirectory: entry.isDirectory() })) ?? [];
  }

  close(): void {}

  #makeDirectory(directory: string): void {
    try {
      if (this.#synced) makeDirectorySynced(directory);
      else mkdirSync(directory, { recursive: true });
    } catch (error) {
      // Without its code: an EEXIST here must not pass for a file name that is taken.
      throw new Error(`the directory cannot be made: ${messageOf(error)}`);
    }
  }
}
