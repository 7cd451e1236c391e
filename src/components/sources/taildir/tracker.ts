import { type BigIntStats, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { addTo } from '../../../../native-free/collections/lists.ts';
import type { SourceContext } from '../../../contracts/source.ts';
import { codeOf, messageOf, systemCodeOf } from '../../../errors.ts';
import { Backlog } from './backlog.ts';
import { withFile } from './comparison.ts';
import type { Descriptors } from './descriptors.ts';
import { DirectoryIndex } from './directory-index.ts';
import { type FileGroup, groupOf } from './file-groups.ts';
import { type Facts, type FoundFile, factsOf, factsOfOpen, MovedMeanwhile } from './found-file.ts';
import type { Generation, Lineage } from './generation.ts';
import { Generations } from './generations.ts';
import { Listing } from './listing.ts';
import { Losses } from './losses.ts';
import { logsRotatedIn, NearbyFiles } from './nearby-files.ts';
import { withOutdatedMarks } from './outdated-marks.ts';
import type { Positions } from './positions.ts';
import { Recognition } from './recognition.ts';
import { retiredIn } from './retirement.ts';
import { Review, type ReviewContext } from './review.ts';
import { formerNamesOf, isRotatedName } from './rotated-names.ts';

/** A file that is being rewritten in place is empty for a moment, so a loss is reported only after this long. */
const LOSS_GRACE_MS = 2000;

export interface TrackerSettings {
  readonly groups: readonly FileGroup[];
  readonly rotatedDirectories: readonly string[] | undefined;
  readonly skipToEnd: boolean;
  readonly idleMs: number;
}

/** Works out, from directory listings, which generations there are and which file holds each. */
export class Tracker {
  /** Generations that may have something to read, in the order of their turns. */
  readonly due = new Set<Generation>();
  /** The paths that are said to have come or gone since the last scan. */
  readonly hinted = new Set<string>();
  readonly generations: Generations;
  readonly losses: Losses;
  readonly backlog: Backlog;
  /** Files moved under the last scan, so that the next should follow soon. */
  isOutOfDate = false;
  /** Lineages whose review has not come to an end. */
  readonly #unsettled = new Set<Lineage>();
  #hasLossPending = false;
  #previous: Listing['directories'] | undefined;
  /** Generations that had left their files by the start, and have not been found since. */
  readonly #leftUnwatched = new Set<Generation>();

  constructor(
    private readonly settings: TrackerSettings,
    private readonly positions: Positions,
    private readonly descriptors: Descriptors,
    private readonly context: SourceContext,
  ) {
    this.generations = new Generations(settings.groups, positions, descriptors);
    this.losses = new Losses(context);
    this.backlog = new Backlog(context);
  }

  /** Whether something waits for time to pass, so that scans must not be rare. */
  get isBusy(): boolean {
    return this.#unsettled.size > 0 || this.#hasLossPending;
  }

  /** Returns the directories that the patterns lead to. `watch` hears of each before it is listed. One scan at a time. */
  async scan(watch: (directory: string) => void): Promise<Set<string>> {
    const startedAt = Date.now();
    const isFirst = this.#previous === undefined;
    this.isOutOfDate = false;
    const listing = new Listing(this.settings.groups, watch);
    if (isFirst) this.#dropOutdatedMarks(listing);
    const { unread, changed, upset } = new Recognition(listing, {
      generations: this.generations,
      descriptors: this.descriptors,
      stat: (path) => this.#stat(path),
      complain: (error) => this.#complain(error),
    });
    const index = new DirectoryIndex(listing, unread, (path) => this.#attempt(() => this.#stat(path)));
    // A link may lead elsewhere by the time that its generation has to be looked for.
    for (const generation of changed) if (generation.isCurrent) this.#noteTarget(generation, index);
    if (isFirst) this.#beginWatching(listing);

    const unknown = this.#byLineage(unread, listing, isFirst);
    for (const lineage of this.#unseenLogs(listing, index, isFirst)) upset.add(lineage);
    const lineages = new Set(this.#unsettled);
    for (const more of [upset, unknown.keys(), this.#inChangedDirectories(listing)])
      for (const lineage of more) lineages.add(lineage);
    const postponed = await this.#review(lineages, unknown, index);
    for (const lineage of lineages) for (const generation of lineage.generations) changed.add(generation);
    // An older generation may still turn up and must be read first, so reading does not start yet.
    for (const lineage of postponed)
      for (const generation of lineage.generations) if (generation.mark.pos === 0) changed.delete(generation);
    this.#queue(changed);

    for (const error of listing.errors) this.#complain(error);
    const hasSeenAll = !this.#tidy(listing) && listing.errors.length === 0 && this.#unsettled.size === 0;
    if (hasSeenAll || isFirst) this.positions.noteScan(hasSeenAll ? startedAt : 0);
    this.#previous = listing.directories;
    this.backlog.count(this.generations.lineages.values());
    return new Set(listing.directories.keys());
  }

  /** Takes a last look at what is unread, so that the next start can tell how much is lost if the files are gone. */
  close(): void {
    for (const generation of this.generations.all) {
      const { status, hasUnread, isEmpty, isArchive, retry } = generation;
      clearTimeout(retry);
      if (status === 'missing') this.#writeOff(generation, true);
      else if (status === 'held' && !isEmpty && !isArchive && (hasUnread || this.due.has(generation)))
        this.#attempt(() => withFile(generation, (fd) => generation.refresh(fd, factsOfOpen(fd))));
    }
    this.generations.remember();
  }

  #dropOutdatedMarks(listing: Listing): void {
    const index = new DirectoryIndex(listing, [], (path) => this.#attempt(() => this.#stat(path)));
    const around = new NearbyFiles(index, this.settings.rotatedDirectories ?? []);
    for (const generation of withOutdatedMarks(this.generations.all, listing, around, this.positions.knownBefore)) {
      const fact = `${generation.location} was rotated after the position file was written.`;
      this.context.log.sparingly('warn', 'outdated', `${fact} It and its new rotations are read from their starts.`);
      this.generations.supersede(generation);
    }
  }

  #noteTarget(generation: Generation, index: DirectoryIndex): void {
    const { file, target: known } = generation.mark;
    const target = index.targetOf(file);
    if (target !== (known ?? file)) generation.amend({ target: target === file ? undefined : target });
  }

  #beginWatching(listing: Listing): void {
    for (const lineage of this.generations.lineages.values()) {
      if (!lineage.current) lineage.noteRotation();
      for (const generation of lineage.generations) {
        const wasCurrent = Number.isFinite(generation.displacedAtMs);
        // Flume and release 0.2.0 keep positions, without a size, of files that they have seen go.
        if (wasCurrent && generation.mark.size) this.#leftUnwatched.add(generation);
      }
    }
    const matched = new Set(listing.paths.values());
    for (const group of this.settings.groups) {
      if (matched.has(group) || !listing.directories.has(group.root)) continue;
      // A path is listed with the first group that matches it.
      if ([...listing.paths.keys()].some((path) => groupOf([group], path))) continue;
      const hint = 'Its last part is a regex for whole file names.';
      this.context.log.warn(`No file matches the file group ${group.pattern} yet. ${hint}`);
    }
  }

  /** A file belongs to the lineage of the name that it is a rotation of, or else to one of its own. */
  #byLineage(files: readonly FoundFile[], listing: Listing, isFirst: boolean): Map<Lineage, FoundFile[]> {
    const { generations } = this;
    const byLineage = new Map<Lineage, FoundFile[]>();
    for (const file of files) {
      if (generations.heldBy(file)) continue;
      const { name, path } = file;
      const directory = path.slice(0, -name.length);
      const original = formerNamesOf(name).findLast((former) => {
        if (former === name) return false;
        const formerPath = directory + former;
        const known = generations.lineages.get(formerPath);
        return (known || listing.paths.has(formerPath)) && (isRotatedName(name, former) || known?.rotatesTo(name));
      });
      const origin = original === undefined ? path : directory + original;
      const isKnown = generations.lineages.has(origin);
      const lineage = generations.lineageOf(origin, listing.paths.get(origin) ?? (file.group as FileGroup));
      if (!isKnown) lineage.predatesSource = isFirst;
      addTo(byLineage, lineage, file);
    }
    return byLineage;
  }

  /** A log may have begun and been rotated away between two scans, as one that is named for a day is during a stop. */
  #unseenLogs(listing: Listing, index: DirectoryIndex, isFirst: boolean): Lineage[] {
    const { groups } = this.settings;
    const watched = isFirst ? groups.filter((group) => this.positions.hasWatched(group)) : [];
    const rotated = [...(watched.length > 0 ? listing.directories.keys() : [])].flatMap((directory) =>
      logsRotatedIn(directory, watched, index, this.positions.knownBefore),
    );
    const paths = [...rotated, ...this.hinted];
    this.hinted.clear();
    return paths.flatMap((path) => {
      const group = !listing.paths.has(path) && !this.generations.lineages.has(path) && groupOf(groups, path);
      if (!group) return [];
      const lineage = this.generations.lineageOf(path, group);
      lineage.predatesSource = isFirst;
      lineage.noteRotation();
      return lineage;
    });
  }

  #inChangedDirectories({ directories }: Listing): Lineage[] {
    const previous = this.#previous;
    const lineages = [...this.generations.lineages.values()];
    if (!previous) return lineages;
    const changed = new Set([...directories].flatMap(([path, stamp]) => (stamp === previous.get(path) ? [] : path)));
    return changed.size === 0 ? [] : lineages.filter(({ origin }) => changed.has(dirname(origin)));
  }

  /** Returns the lineages that had to be put off. */
  async #review(
    lineages: Set<Lineage>,
    unknown: Map<Lineage, FoundFile[]>,
    index: DirectoryIndex,
  ): Promise<Set<Lineage>> {
    const positions = this.positions;
    const skipBefore = this.settings.skipToEnd ? positions.unwatchedSince : Number.NEGATIVE_INFINITY;
    const context: ReviewContext = {
      generations: this.generations,
      nearby: new NearbyFiles(index, this.settings.rotatedDirectories ?? []),
      losses: this.losses,
      stopping: this.context.stopping,
      knownBefore: positions.knownBefore,
      skipBefore,
      isNewToSource: ({ group }) => skipBefore === Number.POSITIVE_INFINITY || !positions.hasWatched(group),
      complain: (error) => this.#complain(error),
    };
    this.#unsettled.clear();
    const postponed = new Set<Lineage>();
    const attempt = async (lineage: Lineage, step: (review: Review) => Promise<void>): Promise<boolean> => {
      const review = new Review(lineage, context);
      try {
        await step(review);
        if (!review.isComplete) this.#unsettled.add(lineage);
        return true;
      } catch (error) {
        this.#complain(error);
        this.#unsettled.add(lineage);
        postponed.add(lineage);
        return false;
      }
    };
    // All known generations choose their files before any file counts as new, whichever lineage its name suggests.
    for (const lineage of lineages) {
      const hasHomeless = lineage.generations.some(({ status }) => status !== 'held');
      if (hasHomeless && !(await attempt(lineage, (review) => review.findHolders()))) lineages.delete(lineage);
    }
    // A copy has a longer name than its original, which must be known first.
    for (const lineage of [...lineages].sort((a, b) => a.origin.length - b.origin.length)) {
      const files = unknown.get(lineage) ?? [];
      if (new Review(lineage, context).welcomeLone(files)) continue;
      if (!(await attempt(lineage, (review) => review.welcome(files)))) continue;
      for (const generation of lineage.generations) if (generation.status === 'sought') generation.become('missing');
    }
    for (const lineage of this.#unsettled) if (lineage.hasRotatedLately) lineage.noteRotation();
    return postponed;
  }

  #queue(generations: ReadonlySet<Generation>): void {
    const wanted = [...generations].filter(
      (generation) =>
        generation.isHeld && !generation.mark.skipped && (generation.hasUnread || generation.status === 'deleted'),
    );
    wanted.sort((a, b) => a.modifiedAt - b.modifiedAt);
    for (const generation of wanted) this.due.add(generation);
    // An open file can be read to its end even if it is deleted before its turn.
    for (const generation of generations) {
      const isLive = generation.isCurrent && !generation.isArchive && generation.quietMs < this.settings.idleMs;
      if (generation.open || generation.status !== 'held' || !(isLive || this.due.has(generation))) continue;
      if (!this.descriptors.hasSpare) return;
      this.#attempt(() => this.descriptors.open(generation));
    }
  }

  /** Returns whether a generation is missing together with its group's directory, as when a volume is away. */
  #tidy({ directories }: Listing): boolean {
    const { generations } = this;
    let [followed, pinnedBytes, isVolumeAway] = [0, 0, false];
    this.#hasLossPending = false;
    for (const generation of generations.all) {
      const { status, open, mark, lineage } = generation;
      if (!this.#unsettled.has(lineage)) generation.scannedHead = mark.head;
      if (generation.isHeld) this.#leftUnwatched.delete(generation);
      if (generation.isHeld && !mark.skipped && (!mark.at || open)) followed++;
      if (status === 'deleted') pinnedBytes += mark.packedSize ?? mark.size ?? 0;
      else if (status === 'missing') {
        const isRootThere = directories.has(generation.group.root);
        isVolumeAway ||= !isRootThere;
        if (generation.quietMs > LOSS_GRACE_MS) this.#writeOff(generation, isRootThere);
        else this.#hasLossPending = true;
        if (generation.mark.gone && mark.held) this.due.add(generation);
      } else if (open && generation.quietMs > this.settings.idleMs && !this.due.has(generation)) {
        if (!this.descriptors.isInUse(generation)) this.descriptors.close(generation);
      }
    }
    for (const lineage of generations.lineages.values()) {
      if (this.#unsettled.has(lineage) || (lineage.generations.length === 1 && lineage.current)) continue;
      const retired = retiredIn(lineage, this.positions.knownBefore, directories.has(lineage.group.root));
      for (const generation of retired) generations.forget(generation);
      if (lineage.generations.length === 0) generations.lineages.delete(lineage.origin);
    }
    this.descriptors.shed();
    this.context.meter.counter('TailedFileCount').set(followed);
    this.context.meter.counter('DeletedFileBytes').set(pinnedBytes);
    return isVolumeAway;
  }

  #writeOff(generation: Generation, isRootThere: boolean): void {
    if (!generation.mark.gone) this.losses.writeOff(generation, this.#leftUnwatched.delete(generation) && isRootThere);
  }

  #stat(path: string): Facts | undefined {
    let stats: BigIntStats | undefined;
    try {
      stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    } catch (error) {
      if (codeOf(error) !== 'ENOTDIR') throw error;
    }
    if (!stats && path.includes('\ufffd'))
      this.#complain(`The name of a file is not UTF-8, so it is not read: ${path}`);
    return stats?.isFile() && !this.positions.isOwn(path) ? factsOf(stats) : undefined;
  }

  #attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      this.#complain(error);
      return undefined;
    }
  }

  #complain(error: unknown): void {
    if (error instanceof MovedMeanwhile) {
      this.isOutOfDate = true;
      return;
    }
    if (error instanceof Error && !systemCodeOf(error)) throw error;
    const message = messageOf(error);
    this.context.meter.counter('GenericProcessingFail').add();
    this.context.log.sparingly('warn', message.split(':')[0], message);
  }
}
