// Tells a bucket that its own events make unwritable from a fault of the destination, which is waited out.
import { posix } from 'node:path';
import { codeOf, messageOf } from '../../errors.ts';
import type { FileSystem, PathKind } from '../fs/file-system.ts';
import { type FileName, type Naming, nameFile } from './names.ts';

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

export class Obstacles {
  readonly #fs: FileSystem;
  readonly #naming: Naming;
  /** By bucket: the error with which its last file was refused. */
  readonly #refusals = new Map<string, unknown>();

  constructor(fs: FileSystem, naming: Naming) {
    this.#fs = fs;
    this.#naming = naming;
  }

  /** Why the bucket can have no file, if so. One that was refused is looked at again, but nothing is created for that. */
  async objectionTo(bucket: string): Promise<string | undefined> {
    const name = nameFile(bucket, this.#naming, this.#fs, Date.now());
    if (!this.#refusals.has(bucket)) return lengthObjection(name, this.#fs);
    // If the file system does not answer, the events are tried again.
    const objection = await this.#explain(name, this.#refusals.get(bucket)).catch(() => undefined);
    if (!objection) this.#refusals.delete(bucket);
    return objection;
  }

  /** The same, after the file system has refused to create a file. */
  objectionAfter(refusal: unknown, bucket: string): Promise<string | undefined> {
    if (this.#refusals.size >= MAX_REMEMBERED) this.#refusals.clear();
    this.#refusals.set(bucket, refusal);
    return this.objectionTo(bucket);
  }

  async #explain({ inUsePath }: FileName, refusal: unknown): Promise<string | undefined> {
    const { directory, headerFreeLevels = Number.POSITIVE_INFINITY } = this.#naming;
    const nearest = await this.#nearestAbove(inUsePath);
    if (!nearest) return undefined;
    const { path, kind, level } = nearest;
    if (kind === 'file') return level > 0 ? `${this.#fs.uri}${path} is in its path, and is no directory` : undefined;
    if (BAD_NAME_CODES.includes(codeOf(refusal) ?? '')) return `its path is refused: ${messageOf(refusal)}`;
    // An agent that runs as the wrong user may write nowhere, and its events must wait in the channel.
    const isOnlyThisOne =
      kind === 'read-only directory' && level > headerFreeLevels && (await this.#fs.kindOf(directory)) === 'directory';
    return isOnlyThisOne ? `the agent may not write in ${this.#fs.uri}${path}` : undefined;
  }

  /** What exists of the path, and how far that is below the sink's directory. Undefined if even that is missing. */
  async #nearestAbove(file: string): Promise<{ path: string; kind: PathKind; level: number } | undefined> {
    let path = file;
    for (let level = depthOf(file) - 1 - depthOf(this.#naming.directory); level >= 0; level--) {
      path = posix.dirname(path);
      const kind = await this.#fs.kindOf(path);
      if (kind) return { path, kind, level };
    }
    return undefined;
  }
}
