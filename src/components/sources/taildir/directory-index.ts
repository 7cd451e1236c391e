// Look-ups in the directories around a source's files. Each is worked out once in a scan, and only if it is needed.

import { type Dirent, existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { addTo, groupBy } from '../../../../native-free/collections/lists.ts';
import { type Facts, FoundFile } from './found-file.ts';
import type { Listing } from './listing.ts';
import { formerNamesOf } from './rotated-names.ts';

/** A search below a directory ends after this many entries. */
const SEARCH_ENTRIES = 20_000;

export function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}

function realPathOr(path: string): string {
  return attempt(() => realpathSync.native(path)) ?? path;
}

/** Some files, to be looked up by a name that they may have had, or by inode. */
export class FileSet {
  #byFormerName: Map<string, string[]> | undefined;
  #byInode: Map<string, FoundFile[]> | undefined;

  constructor(
    readonly paths: readonly string[],
    private readonly fileAt: (path: string) => FoundFile | undefined,
  ) {}

  formerlyNamed(name: string): readonly string[] {
    if (!this.#byFormerName) {
      this.#byFormerName = new Map();
      for (const path of this.paths)
        for (const former of formerNamesOf(basename(path))) addTo(this.#byFormerName, former, path);
    }
    return this.#byFormerName.get(name) ?? [];
  }

  withInode(inode: string): readonly FoundFile[] {
    this.#byInode ??= groupBy(
      this.paths.flatMap((path) => this.fileAt(path) ?? []),
      ({ facts }) => facts.inode,
    );
    return this.#byInode.get(inode) ?? [];
  }
}

export class DirectoryIndex {
  /** The files within the patterns that hold no generation that is read. */
  readonly unread: FileSet;
  /** Gives the same object for one file, under whichever name. */
  readonly fileAt: (path: string) => FoundFile | undefined;
  readonly #listing: Listing;
  /** The name under which the patterns reach a directory, by its real path. */
  readonly #listedAs = new Map<string, string>();
  /** The inode that each path had when it was looked at. */
  readonly #seen = new Map<string, string | undefined>();
  readonly #moves = new Map<string, { stamp: number; names: string[] }>();
  readonly #stat: (path: string) => Facts | undefined;

  constructor(listing: Listing, unread: readonly FoundFile[], stat: (path: string) => Facts | undefined) {
    this.#listing = listing;
    this.#stat = stat;
    let byIdentity: Map<string, FoundFile> | undefined;
    this.fileAt = memoized((path) => {
      const facts = stat(path);
      this.#seen.set(path, facts?.inode);
      if (!facts) return undefined;
      const file = new FoundFile(path, facts);
      byIdentity ??= new Map(unread.map((other) => [other.identity, other]));
      if (!byIdentity.has(file.identity)) byIdentity.set(file.identity, file);
      return byIdentity.get(file.identity);
    });
    this.unread = new FileSet(
      unread.map(({ path }) => path),
      this.fileAt,
    );
  }

  /** Where a matching path leads through links. */
  targetOf(path: string): string {
    return this.#listing.links.has(path) ? realPathOr(path) : this.#inRealDirectory(path);
  }

  filesAt(paths: readonly string[]): FoundFile[] {
    return [...new Set(paths.flatMap((path) => this.fileAt(path) ?? []))];
  }

  /** The names in a directory that have come, gone or got another file since this scan saw them. */
  movesIn(directory: string): readonly string[] {
    const listed = this.#listedAs.get(directory) ?? directory;
    const stamp = this.#listing.laterStampOf(listed);
    if (stamp === undefined) return [];
    const known = this.#moves.get(directory);
    if (known?.stamp === stamp) return known.names;
    const before = new Set(this.#entriesOf(directory).map(({ name }) => name));
    const now = new Set(existsSync(directory) ? readdirSync(directory) : []);
    const isReplaced = (path: string): boolean =>
      this.#seen.has(path) && this.#seen.get(path) !== this.#stat(path)?.inode;
    const hasMoved = (name: string): boolean =>
      before.has(name) !== now.has(name) || isReplaced(join(directory, name)) || isReplaced(join(listed, name));
    const names = [...new Set([...before, ...now])].filter(hasMoved);
    this.#moves.set(directory, { stamp, names });
    return names;
  }

  readonly realDirectory: (directory: string) => string = memoized((directory) => {
    const real = realPathOr(directory);
    if (this.#listing.directories.has(directory)) this.#listedAs.set(real, directory);
    return real;
  });

  /** The directories and links in a directory. */
  readonly branchesOf: (directory: string) => Dirent[] = memoized((directory) =>
    this.#entriesOf(directory).filter((entry) => entry.isDirectory() || entry.isSymbolicLink()),
  );

  /** The files in a directory that no pattern matches. */
  readonly unmatchedIn: (directory: string) => FileSet = memoized((directory) => {
    const [prefix, listed] = [directory, this.#listedAs.get(directory) ?? directory].map((path) => join(path, '/'));
    const isUnmatched = (entry: Dirent): boolean => entry.isFile() && !this.#listing.paths.has(listed + entry.name);
    const paths = this.#entriesOf(directory)
      .filter(isUnmatched)
      .map(({ name }) => prefix + name);
    return new FileSet(paths, this.fileAt);
  });

  /** The same for a directory and two levels below it, the nearest first. */
  readonly unmatchedBelow: (directory: string) => FileSet = memoized((top) => {
    const found: (readonly string[])[] = [];
    const queue: [directory: string, depth: number][] = [[top, 0]];
    let entries = 0;
    for (const [directory, depth] of queue) {
      if (entries > SEARCH_ENTRIES) break;
      const { paths } = this.unmatchedIn(directory);
      const branches = depth < 2 ? this.branchesOf(directory).filter((entry) => entry.isDirectory()) : [];
      for (const { name } of branches) queue.push([join(directory, name), depth + 1]);
      found.push(paths);
      entries += paths.length + 1;
    }
    return new FileSet(found.flat(), this.fileAt);
  });

  #inRealDirectory(path: string): string {
    const directory = dirname(path);
    const real = this.realDirectory(directory);
    return real === directory ? path : join(real, basename(path));
  }

  #entriesOf(directory: string): Dirent[] {
    return this.#listing.entriesOf(this.#listedAs.get(directory) ?? directory);
  }
}
