// Tells a bucket that its own events make unwritable from a fault of the destination, which is waited out.
import { posix } from 'node:path';
import type { FileSystem, PathKind } from '../../clients/file-systems/file-system.ts';
import { codeOf, messageOf } from '../../errors.ts';
import { type FileName, type Naming, nameFile } from './names.ts';
import { RefusingBuckets } from './refusing-buckets.ts';

const BAD_NAME_CODES = ['ENAMETOOLONG', 'EINVAL', 'EILSEQ'];
const MAX_REMEMBERED = 4096;

function lengthObjection({ inUsePath }: FileName, { maxNameBytes, maxPathBytes }: FileSystem): string | undefined {
  if (Buffer.byteLength(inUsePath) > maxPathBytes) return `its path would be longer than ${maxPathBytes} bytes`;
  const isTooLong = (name: string): boolean => Buffer.byteLength(name) > maxNameBytes;
  return inUsePath.split('/').some(isTooLong)
    ? `a name in its path would be longer than ${maxNameBytes} bytes`
    : undefined;
}

const depthOf = (path: string): number => path.split('/').filter(Boolean).length;

/** What exists of a path, and how far that is below the sink's directory. */
interface Nearest {
  readonly path: string;
  readonly kind: PathKind;
  readonly level: number;
}

export class BucketPathChecker {
  readonly #lone: RefusingBuckets;
  /** By bucket: the error with which its last file was refused for good. */
  readonly #refusals = new Map<string, unknown>();

  constructor(
    private readonly fs: FileSystem,
    private readonly naming: Naming,
  ) {
    this.#lone = new RefusingBuckets(fs, naming);
  }

  noteWritten(bucket: string): void {
    this.#lone.noteWritten(bucket);
  }

  /** Why the bucket cannot have a file; undefined if it can. A refused path is checked again, without creating anything. */
  async objectionTo(bucket: string): Promise<string | undefined> {
    const name = nameFile(bucket, this.naming, this.fs, Date.now());
    if (!this.#refusals.has(bucket)) return lengthObjection(name, this.fs) ?? this.#lone.objectionTo(bucket);
    const nearest = await this.#nearestAbove(name);
    const objection = nearest && (await this.#explain(nearest, this.#refusals.get(bucket)));
    if (!objection) this.#refusals.delete(bucket);
    return objection;
  }

  /** The same, after the file system has refused to create or write a file. */
  async objectionAfter(refusal: unknown, bucket: string): Promise<string | undefined> {
    const nearest = await this.#nearestAbove(nameFile(bucket, this.naming, this.fs, Date.now()));
    if (!nearest) return undefined;
    const objection = await this.#explain(nearest, refusal);
    if (!objection) return this.#lone.objectionAfter(refusal, bucket, nearest.path);
    if (this.#refusals.size >= MAX_REMEMBERED) this.#refusals.clear();
    this.#refusals.set(bucket, refusal);
    return objection;
  }

  async #explain({ path, kind, level }: Nearest, refusal: unknown): Promise<string | undefined> {
    const { directory, headerFreeLevels = Number.POSITIVE_INFINITY } = this.naming;
    if (kind === 'file') return level > 0 ? `${this.fs.uri}${path} is in its path, and is no directory` : undefined;
    if (BAD_NAME_CODES.includes(codeOf(refusal) ?? '')) return `its path is refused: ${messageOf(refusal)}`;
    // An agent that runs as the wrong user may write nowhere, and its events must wait in the channel.
    const isOnlyThisOne =
      kind === 'read-only directory' &&
      level > headerFreeLevels &&
      (await this.fs.kindOf(directory).catch(() => undefined)) === 'directory';
    return isOnlyThisOne ? `the agent may not write in ${this.fs.uri}${path}` : undefined;
  }

  /** Undefined if even the sink's directory is missing. */
  async #nearestAbove({ inUsePath }: FileName): Promise<Nearest | undefined> {
    let path = inUsePath;
    try {
      for (let level = depthOf(path) - 1 - depthOf(this.naming.directory); level >= 0; level--) {
        path = posix.dirname(path);
        const kind = await this.fs.kindOf(path);
        if (kind) return { path, kind, level };
      }
    } catch {
      // If the file system does not answer, the events are tried again.
    }
    return undefined;
  }
}
