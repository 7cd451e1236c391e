import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { codeOf, messageOf } from '../../../errors.ts';
import { ANY_DEPTH, type FileGroup } from './file-groups.ts';

const MAX_DEPTH = 32;

/** Changes whenever a name comes or goes in the directory. */
function stampOf(directory: string): number | undefined {
  return attempt(() => statSync(directory).mtimeMs);
}

/** One look at the directories. */
export class Listing {
  /** Each matching path, with the first group that it matches. */
  readonly paths = new Map<string, FileGroup>();
  /** The matching paths that are symbolic links. */
  readonly links = new Set<string>();
  /** The directories that the patterns lead to, each with its stamp. */
  readonly directories: ReadonlyMap<string, number | undefined>;
  /** Why some of those could not be listed. */
  readonly errors: readonly string[];
  readonly #failures: string[] = [];
  readonly #entries = new Map<string, Dirent[]>();
  readonly #stamps = new Map<string, number | undefined>();

  /** `beforeReading` hears of each directory that the patterns lead to, which may not exist. */
  constructor(
    groups: readonly FileGroup[],
    private readonly beforeReading: (directory: string) => void,
  ) {
    for (const group of groups) this.#walk(group, group.root, 0, 0);
    this.directories = new Map(this.#stamps);
    this.errors = [...this.#failures];
  }

  /** Of any directory. It is read once. */
  entriesOf(directory: string): Dirent[] {
    let entries = this.#entries.get(directory);
    if (entries) return entries;
    try {
      const stamp = stampOf(directory);
      entries = readdirSync(directory, { withFileTypes: true });
      this.#stamps.set(directory, stamp);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTDIR') this.#failures.push(messageOf(error));
      entries = [];
    }
    this.#entries.set(directory, entries);
    return entries;
  }

  /** The directory's stamp now, if names have come or gone in it since it was read. */
  laterStampOf(directory: string): number | undefined {
    const stamp = this.#stamps.has(directory) ? (stampOf(directory) ?? 0) : undefined;
    return stamp === this.#stamps.get(directory) ? undefined : stamp;
  }

  #walk(group: FileGroup, directory: string, stepIndex: number, depth: number): void {
    const step = group.steps[stepIndex];
    if (step === ANY_DEPTH) this.#walk(group, directory, stepIndex + 1, depth);
    this.beforeReading(directory);
    const prefix = join(directory, '/');
    for (const entry of this.entriesOf(directory)) {
      // Unlike `+`, this makes one flat string, which is smaller to keep.
      const path = [prefix, entry.name].join('');
      if (step === undefined) {
        if (!group.fileName.test(entry.name) || this.paths.has(path)) continue;
        this.paths.set(path, group);
        if (entry.isSymbolicLink()) this.links.add(path);
      } else if (step === ANY_DEPTH) {
        // Links are not followed here: they could lead in a circle.
        if (entry.isDirectory() && depth < MAX_DEPTH) this.#walk(group, path, stepIndex, depth + 1);
      } else if (!entry.isFile() && step.test(entry.name)) this.#walk(group, path, stepIndex + 1, depth + 1);
    }
  }
}
