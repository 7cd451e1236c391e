import { type BigIntStats, closeSync, constants, fstatSync, openSync } from 'node:fs';
import { basename } from 'node:path';
import { readAt } from '../../../../native-free/files/read-at.ts';
import {
  ArchiveError,
  type ArchiveFormat,
  archiveFormatOf,
  GZIP,
  glanceAtGzip,
  MAGIC_BYTES,
  unpack,
} from '../../../engines/file-reading/archives.ts';
import {
  FINGERPRINT_BYTES,
  type Head,
  headIn,
  settledTailAt,
  tailAt,
  tailIn,
} from '../../../engines/file-reading/fingerprint.ts';
import type { FileGroup } from './file-groups.ts';
import { compareRotatedNames } from './rotated-names.ts';

/** What `stat` says, in a tenth of the memory. */
export interface Facts {
  /** As Java prints it, so that Flume finds the file by the same number. */
  readonly inode: string;
  /** Does not outlast a remount, so it is never stored. */
  readonly device: number;
  readonly size: number;
  readonly modifiedAt: number;
  readonly born: number;
  readonly isDeleted: boolean;
}

export function factsOf(stats: BigIntStats): Facts {
  return {
    inode: BigInt.asIntN(64, stats.ino).toString(),
    device: Number(stats.dev),
    size: Number(stats.size),
    modifiedAt: Number(stats.mtimeNs) / 1e6,
    born: Number(stats.birthtimeMs),
    isDeleted: stats.nlink === 0n,
  };
}

export const factsOfOpen = (fd: number): Facts => factsOf(fstatSync(fd, { bigint: true }));

/** A rotation came between two looks at a file. What was concluded from the first may be wrong. */
export class MovedMeanwhile extends Error {}

/** Opens the file at `path`, provided that it is still the one with that inode. */
export function openInode(path: string, inode: string): number {
  let fd: number;
  try {
    // Without O_NONBLOCK, a pipe that has taken the file's name would hang the thread.
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ENOENT' ? new MovedMeanwhile(path) : error;
  }
  // Only the look with BigInts, which makes far more garbage, is exact for an inode of over 53 bits.
  const { ino } = fstatSync(fd);
  if (Number.isSafeInteger(ino) ? String(ino) === inode : factsOfOpen(fd).inode === inode) return fd;
  closeSync(fd);
  throw new MovedMeanwhile(path);
}

export function withInode<T>(path: string, inode: string, look: (fd: number) => T): T {
  const fd = openInode(path, inode);
  try {
    return look(fd);
  } finally {
    closeSync(fd);
  }
}

/** The outcome of going through a file's content. */
export interface Measure {
  readonly size: number;
  /** The checksum of the last bytes; null if they may change. */
  readonly end: number | null;
  /** For each offset that was asked for; undefined beyond the end. */
  readonly checksums: readonly (number | undefined)[];
  readonly damage?: ArchiveError;
}

export async function measureArchive(
  fd: number,
  format: ArchiveFormat,
  offsets: readonly number[],
  stopping: AbortSignal,
): Promise<Measure> {
  const checksums: (number | undefined)[] = offsets.map(() => undefined);
  let last: Buffer = Buffer.alloc(0);
  let size = 0;
  let damage: ArchiveError | undefined;
  try {
    for await (const chunk of unpack(fd, format)) {
      if (stopping.aborted) throw new MovedMeanwhile('the source has stopped');
      for (const [index, offset] of offsets.entries()) {
        if (offset > size && offset <= size + chunk.length)
          checksums[index] = tailIn(Buffer.concat([last, chunk]), last.length + offset - size);
      }
      last = Buffer.concat([last, chunk.subarray(-FINGERPRINT_BYTES)]).subarray(-FINGERPRINT_BYTES);
      size += chunk.length;
    }
  } catch (error) {
    if (!(error instanceof ArchiveError)) throw error;
    damage = error;
  }
  return { size, end: tailIn(last, last.length), checksums, damage };
}

/** How a file's content begins. */
export interface Start {
  readonly bytes: Buffer;
  readonly head: Head;
  readonly format: ArchiveFormat | undefined;
  /** Why an archive gave fewer bytes than were asked for. */
  readonly damage?: ArchiveError;
}

async function startOfArchive(fd: number, format: ArchiveFormat): Promise<Start> {
  let bytes = (format === GZIP && glanceAtGzip(fd, FINGERPRINT_BYTES)) || Buffer.alloc(0);
  try {
    for await (const chunk of bytes.length > 0 ? [] : unpack(fd, format)) {
      bytes = Buffer.concat([bytes, chunk], Math.min(FINGERPRINT_BYTES, bytes.length + chunk.length));
      if (bytes.length === FINGERPRINT_BYTES) break;
    }
  } catch (error) {
    if (!(error instanceof ArchiveError)) throw error;
    return { bytes, head: headIn(bytes), format, damage: error };
  }
  return { bytes, head: headIn(bytes), format };
}

/** A file as one scan finds it. Its content is looked at only if a decision needs that. */
export class FoundFile {
  readonly path: string;
  readonly facts: Facts;
  /** The group whose pattern matches `path`, if any. */
  readonly group: FileGroup | undefined;
  #start: Start | undefined;
  /** The checksum of a plain file's end, taken together with its start. */
  #end: number | null = null;
  #whole: Measure | undefined;

  constructor(path: string, facts: Facts, group?: FileGroup) {
    this.path = path;
    this.facts = facts;
    this.group = group;
  }

  get name(): string {
    return basename(this.path);
  }

  get modifiedAt(): number {
    return this.facts.modifiedAt;
  }

  get identity(): string {
    return `${this.facts.device}:${this.facts.inode}`;
  }

  /** Only after `start`. */
  get isArchive(): boolean {
    return this.#start?.format !== undefined;
  }

  get isPlain(): boolean {
    return !this.isArchive;
  }

  /** Its size and last checksum, unless it is an archive that has not been unpacked. Only after `start`. */
  get whole(): Measure | undefined {
    return this.isArchive ? this.#whole : { size: this.facts.size, end: this.#end, checksums: [] };
  }

  async start(): Promise<Start> {
    this.#start ??= await this.#withOpen((fd) => {
      const start = this.#readStart(fd);
      return start.format ? startOfArchive(fd, start.format) : start;
    });
    return this.#start;
  }

  /** `start` without a wait; undefined for an archive. */
  startIfPlain(): Start | undefined {
    const start = this.#start ?? withInode(this.path, this.facts.inode, (fd) => this.#readStart(fd));
    return start.format ? undefined : start;
  }

  async measure(offsets: readonly number[], stopping: AbortSignal): Promise<Measure> {
    const { format } = await this.start();
    if (offsets.length === 0 && this.whole) return this.whole;
    return this.#withOpen(async (fd) => {
      if (format) {
        this.#whole = await measureArchive(fd, format, offsets, stopping);
        return this.#whole;
      }
      const { size } = this.facts;
      const checksums = offsets.map((offset) => (offset > size ? undefined : tailAt(fd, offset)));
      if (settledTailAt(fd, size) !== this.#end) throw new MovedMeanwhile(this.path);
      return { size, end: this.#end, checksums };
    });
  }

  /** The bytes as they are in the file. */
  #readStart(fd: number): Start {
    const { size } = this.facts;
    const first = readAt(fd, Buffer.allocUnsafe(Math.min(size, MAGIC_BYTES)), 0);
    const end = settledTailAt(fd, size);
    if (end === undefined) throw new MovedMeanwhile(this.path);
    this.#end = end;
    const bytes = first.subarray(0, FINGERPRINT_BYTES);
    return { bytes, head: headIn(bytes), format: archiveFormatOf(first) };
  }

  async #withOpen<T>(look: (fd: number) => T | Promise<T>): Promise<T> {
    const fd = openInode(this.path, this.facts.inode);
    try {
      return await look(fd);
    } finally {
      closeSync(fd);
    }
  }
}

export interface Aged {
  /** It lies on the disk, and is not compressed. */
  readonly isPlain: boolean;
  readonly modifiedAt: number;
  readonly name: string;
}

/** Compressing can give a file a new modification time, but what is still plain is the newer. */
export function olderFirst(a: Aged, b: Aged): number {
  const byKind = Number(a.isPlain) - Number(b.isPlain);
  return byKind || a.modifiedAt - b.modifiedAt || compareRotatedNames(a.name, b.name);
}
