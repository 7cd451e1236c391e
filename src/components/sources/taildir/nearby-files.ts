// Where rotation may have put a log's files.
import { basename, dirname, join } from 'node:path';
import { type DirectoryIndex, memoized } from './directory-index.ts';
import type { FileGroup } from './file-groups.ts';
import type { FoundFile } from './found-file.ts';
import type { Generation, Lineage } from './generation.ts';
import { NO_INODE } from './mark.ts';
import { formerNamesOf, isNamedLike, isRotatedName, withoutArchiveExtension } from './rotated-names.ts';

/** Directories that say they hold rotated files, as logrotate's `olddir` mostly does. */
const ROTATED_DIRECTORY = /^old|[._-]old$|archiv|rotat|backup|history/i;
const DATED_DIRECTORY = /^\d{4}[._-]?\d\d/;
/** The parts of a date such as `2027/01/04`. A year alone could be a port or a process's number. */
const YEAR_DIRECTORY = /^20\d\d$/;
const MONTH_OR_DAY_DIRECTORY = /^\d\d$/;
/** More names than this with one stem are a series of files, not the rotations of one. */
const MAX_RELATIVES = 1000;

/** The logs of which a directory holds a rotation, outside the patterns, that was written after `since`. */
export function logsRotatedIn(directory: string, groups: FileGroup[], index: DirectoryIndex, since: number): string[] {
  return index.unmatchedIn(index.realDirectory(directory)).paths.flatMap((path) => {
    const name = basename(path);
    const original = formerNamesOf(name).findLast(
      (former) => groups.some(({ fileName }) => fileName.test(former)) && isRotatedName(name, former),
    );
    return original && (index.fileAt(path)?.modifiedAt ?? 0) > since ? join(directory, original) : [];
  });
}

export class NearbyFiles {
  /** `configured` are further directories that hold rotated files. */
  constructor(
    readonly index: DirectoryIndex,
    private readonly configured: readonly string[],
  ) {}

  /** The names from which that of a generation's next file is likely to be made. */
  namesOf({ lineage, mark, location }: Generation): string[] {
    const last = withoutArchiveExtension(basename(location));
    const originals = formerNamesOf(last).filter((former) => isRotatedName(last, former));
    return [...new Set([basename(lineage.origin), basename(mark.target ?? lineage.origin), last, ...originals])];
  }

  /** The files nearby whose names could come from one of those. */
  relativesOf(generation: Generation): FoundFile[] {
    const sets = [this.index.unread, ...this.#placesOf(generation.lineage).map(this.index.unmatchedIn)];
    const lists = this.namesOf(generation).flatMap((name) => sets.map((set) => set.formerlyNamed(name)));
    return this.index.filesAt(lists.filter((paths) => paths.length <= MAX_RELATIVES).flat());
  }

  /** The files nearby that have its inode. */
  nearbyWithInode({ lineage, mark: { inode } }: Generation): FoundFile[] {
    if (inode === NO_INODE) return [];
    return this.#placesOf(lineage).flatMap((place) => this.index.unmatchedIn(place).withInode(inode));
  }

  /** The archives nearby, under any name, that are not older than its last line. */
  archivesAfter({ lineage, mark: { modifiedAt = 0 } }: Generation): FoundFile[] {
    return this.#placesOf(lineage)
      .flatMap(this.#archivesIn)
      .filter(({ facts }) => facts.modifiedAt >= modifiedAt);
  }

  /** The files further away that have its inode, or a rotated name that no log beside them explains. */
  distantFrom({ lineage, mark }: Generation): FoundFile[] {
    const home = mark.target ?? this.index.targetOf(lineage.origin);
    const name = basename(home);
    const isOrphan = (path: string): boolean =>
      isRotatedName(basename(path), name) && !this.index.fileAt(join(dirname(path), name));
    return [dirname(home), dirname(dirname(home))]
      .filter((top) => top !== '/')
      .map(this.index.unmatchedBelow)
      .flatMap((set) => [
        ...(mark.inode === NO_INODE ? [] : set.withInode(mark.inode)),
        ...this.index.filesAt(set.formerlyNamed(name).filter(isOrphan)),
      ]);
  }

  /** The files outside the patterns that are, by their names, rotations of the lineage. */
  rotationsOf(lineage: Lineage, madeSince: number): FoundFile[] {
    const homes = this.#homesOf(lineage);
    const sets = this.#placesOf(lineage, homes).map(this.index.unmatchedIn);
    if (homes.length === 1 && sets.every(({ paths }) => paths.length === 0)) return [];
    const names = [...new Set(homes.map((home) => basename(home)))];
    const named = names.flatMap((name) =>
      sets.flatMap((set) => set.formerlyNamed(name).filter((path) => isRotatedName(basename(path), name))),
    );
    // Another form of name counts once a generation is known to have got one, but not for files that were there before.
    const example = lineage.generations.findLast(({ mark, status }) => status === 'held' && mark.at && !mark.skipped);
    const isAlike = (path: string): boolean => isNamedLike(basename(path), example?.name ?? '', names[0]);
    const alike =
      example && !isRotatedName(example.name, names[0]) ? sets.flatMap(({ paths }) => paths.filter(isAlike)) : [];
    const recent = this.index.filesAt(alike).filter(({ facts }) => facts.born === 0 || facts.born >= madeSince);
    // Where a link used to lead, another generation may have begun before the link was changed.
    const formerTargets = homes.filter((home) => home !== homes[0]);
    return [...new Set([...this.index.filesAt([...named, ...formerTargets]), ...recent])];
  }

  /** Whether files that are named after a lineage have moved while this scan looked. */
  hasChangedAround(lineage: Lineage): boolean {
    const homes = this.#homesOf(lineage);
    const names = [...new Set([lineage.origin, ...homes].map((path) => basename(path)))];
    const isRelated = (name: string): boolean => formerNamesOf(name).some((former) => names.includes(former));
    return this.#placesOf(lineage, homes).some((place) => this.index.movesIn(place).some(isRelated));
  }

  /** The real paths under which its generations were written, starting with the present one. */
  #homesOf({ origin, generations }: Lineage): string[] {
    return [this.index.targetOf(origin), ...generations.slice(-MAX_RELATIVES).flatMap(({ mark }) => mark.target ?? [])];
  }

  /** Its own directories, those that say they hold rotated files, and those where some of its files have been found. */
  #placesOf(lineage: Lineage, homes = this.#homesOf(lineage)): string[] {
    const { origin, generations } = lineage;
    if (homes.length === 1 && homes[0] === origin && !generations.some(({ mark }) => mark.at))
      return this.#usualPlaces(dirname(origin));
    const own = [...new Set(homes.map((home) => dirname(home)))];
    const learnt = generations.slice(-MAX_RELATIVES).flatMap(({ mark }) => (mark.at ? dirname(mark.at) : []));
    return this.#placesAround(dirname(origin), own, learnt);
  }

  /** Those of the logs in a directory that are no links, and have no rotations yet. */
  readonly #usualPlaces = memoized((directory) => this.#placesAround(directory, [directory], []));

  #placesAround(listed: string, own: readonly string[], learnt: readonly string[]): string[] {
    const places = [listed, ...own, ...own.flatMap(this.#storesNear), ...learnt, ...this.configured];
    return [...new Set(places.map(this.index.realDirectory))];
  }

  #branchesNamed(directory: string, pattern: RegExp): string[] {
    return this.index.branchesOf(directory).flatMap(({ name }) => (pattern.test(name) ? join(directory, name) : []));
  }

  readonly #storesIn = memoized((directory) => this.#branchesNamed(directory, ROTATED_DIRECTORY));

  readonly #storesNear = memoized((directory) => {
    const stores = [...this.#storesIn(directory), ...this.#storesIn(dirname(directory))];
    return [...stores, ...[directory, ...stores].flatMap(this.#datedIn)];
  });

  readonly #datedIn = memoized((directory) => {
    const partsIn = (parent: string): string[] => this.#branchesNamed(parent, MONTH_OR_DAY_DIRECTORY);
    const months = this.#branchesNamed(directory, YEAR_DIRECTORY).flatMap(partsIn);
    const dated = [...this.#branchesNamed(directory, DATED_DIRECTORY), ...months];
    return [...dated, ...dated.flatMap(partsIn)];
  });

  readonly #archivesIn = memoized((directory) =>
    this.index.filesAt(
      this.index.unmatchedIn(directory).paths.filter((path) => withoutArchiveExtension(path) !== path),
    ),
  );
}
