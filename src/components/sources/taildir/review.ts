// After a rotation: where have a lineage's generations gone, and which files are new ones?
import { statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { monotonicMs } from '../../../../native-free/async/clock.ts';
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { FINGERPRINT_BYTES, hasHead } from '../../../engines/file-reading/fingerprint.ts';
import { agreementOf, isCopyOf, startsWith } from './comparison.ts';
import { DisplacedSearch, type Holder, type HolderContext, isWhole } from './displaced-search.ts';
import { type FoundFile, MovedMeanwhile, olderFirst, type Start } from './found-file.ts';
import type { Generation, Lineage } from './generation.ts';
import type { Losses } from './losses.ts';
import { BANNER_BYTES, lengthOf, type Mark } from './mark.ts';
import { isRotatedName, isTemporaryName, originalOfBackup, withoutArchiveExtension } from './rotated-names.ts';

/** A file that has changed within this time may be a copy or an archive that is still being written. */
const IN_THE_MAKING_MS = 1000;
/** A program that replaces a file by a longer version gets this long to write what was there before. */
const REWRITE_MS = 10_000;
/** A lineage whose files move under each scan is put off this often, and then judged as it is seen. */
const MAX_DISTURBANCES = 20;
/** With how many of the latest generations an unknown file is compared: always, and if their names or states suggest it. */
const COMPARED = { always: 4, atMost: 200 };
/** This many of the plain files that were rotated before the source came are noted, in case they are compressed later. */
export const OLD_FILES_NOTED = 32;

export interface ReviewContext extends HolderContext {
  readonly losses: Losses;
  /** Files that were there before the source started begin at their end if they were made before this time. */
  readonly skipBefore: number;
  /** Whether a lineage that predates the source is new to it altogether, and did not just begin while it was stopped. */
  isNewToSource(lineage: Lineage): boolean;
  /** A file cannot be examined. */
  complain(error: unknown): void;
}

const isInTheMaking = ({ facts }: FoundFile): boolean => Math.abs(Date.now() - facts.modifiedAt) < IN_THE_MAKING_MS;

const isGrownCopy = ({ mark, isPlain, location }: Generation): boolean =>
  mark.skipped === 'copy' && isPlain && (statSync(location, { throwIfNoEntry: false })?.size ?? 0) > (mark.size ?? 0);

/** Its methods throw `MovedMeanwhile` when a later scan will judge better. What they have done by then stays right. */
export class Review {
  /** False if a file could not be examined, so that the review must be made again. */
  isComplete = true;
  /** New generations. They are added together, so that they are read in order and a crash keeps all or none. */
  readonly #drafts = new Map<FoundFile, Generation>();
  /** The successor, if there is one, and the latest of the others. */
  readonly #latestDrafts: Generation[] = [];

  constructor(
    private readonly lineage: Lineage,
    private readonly context: ReviewContext,
  ) {}

  /** Looks for the generations that have left their files. */
  async findHolders(): Promise<void> {
    const homeless = this.lineage.generations.filter(({ status }) => status !== 'held');
    for (const generation of homeless) generation.isSearchedFor = true;
    // Of two that start alike, the longer is harder to mistake, so it chooses first.
    homeless.sort((a, b) => Number(!b.mark.skipped) - Number(!a.mark.skipped) || lengthOf(b.mark) - lengthOf(a.mark));
    const search = new DisplacedSearch(this.context, this.#onError);
    const withPartOnly: Generation[] = [];
    const withNone: Generation[] = [];
    let hasLearntPlace = false;
    for (const generation of homeless) {
      const holder = await search.find(generation);
      if (holder && generation.status === 'deleted' && (await this.#isCopyOfReplacement(holder))) continue;
      // What passed for a copy may have grown into a generation before it moved.
      if (!holder && generation.status === 'sought' && generation.mark.skipped === 'copy') this.lineage.noteRotation();
      if (holder && isWhole(generation, holder)) {
        // Any later generation fits one that has only a banner, so the listing must not have missed its own file.
        if (lengthOf(generation.mark) < BANNER_BYTES) this.#requireCalm();
        hasLearntPlace ||= dirname(holder.file.path) !== dirname(generation.location);
        await this.#settle(generation, holder);
      } else (holder ? withPartOnly : withNone).push(generation);
    }
    if (homeless.some(({ status }) => status === 'sought')) this.#requireCalm();
    // What looks like a part of one generation may be all of another, so these choose last. Where one has gone,
    // others may have too, and their files would be taken for new.
    for (const generation of [...(hasLearntPlace ? withNone : []), ...withPartOnly]) {
      const holder = await search.find(generation);
      if (holder) await this.#settle(generation, holder);
    }
  }

  /**
   * `welcome` for the commonest case, in which there is nothing to compare and so nothing to wait for: a new log with one
   * plain file. False if it is another case, or the file cannot be read.
   */
  welcomeLone(matching: readonly FoundFile[]): boolean {
    const { generations, nearby, knownBefore } = this.context;
    const lineage = this.lineage;
    const file = matching[0];
    if (matching.length !== 1 || lineage.generations.length > 0 || file.path !== lineage.origin) return false;
    const { name } = file;
    if (generations.heldBy(file) || isTemporaryName(name) || originalOfBackup(name) !== undefined) return false;
    const start = attempt(() => file.startIfPlain());
    if (!start || nearby.rotationsOf(lineage, knownBefore).length > 0) return false;
    lineage.noteRotation();
    generations.add(this.#generationOf(file, start));
    this.#conclude();
    return true;
  }

  /** Judges the lineage's unknown files: `matching` ones within the patterns, and rotated ones outside. */
  async welcome(matching: readonly FoundFile[]): Promise<void> {
    const { generations } = this.context;
    const lineage = this.lineage;
    const unknown = matching.filter((file) => !generations.heldBy(file));
    const successor = unknown.find(({ path }) => path === lineage.origin);
    if (successor) {
      lineage.noteRotation();
      await this.#welcomeSuccessor(successor).catch(this.#onError);
    }
    const others = [...unknown.filter((file) => file !== successor), ...(await this.#missedRotations())];
    for (const file of await this.#originalsFirst(others)) await this.#welcomeOther(file).catch(this.#onError);
    if (lineage.generations.length > 0 && this.#drafts.size > 0) this.#requireCalm();
    for (const file of [...this.#drafts.keys()].sort(olderFirst)) generations.add(this.#drafts.get(file) as Generation);
    for (const { mark, location, archive } of this.#drafts.values()) {
      const cause = archive?.damage?.message;
      if (mark.skipped === 'unreadable' && cause) this.context.losses.archive(location, cause, 'is not read');
    }
    this.#conclude();
  }

  #conclude(): void {
    const lineage = this.lineage;
    this.context.generations.dropSuperseded(lineage);
    lineage.disturbances = 0;
    lineage.isReviewed ||= this.isComplete;
    lineage.predatesSource &&= !this.isComplete;
  }

  readonly #onError = (error: unknown): undefined => {
    if (error instanceof MovedMeanwhile) throw error;
    this.context.complain(error);
    this.isComplete = false;
  };

  /** A log that is replaced by a longer version and then copied goes on under its own name, not in the copy. */
  async #isCopyOfReplacement({ measure }: Holder): Promise<boolean> {
    const { nearby, generations, stopping } = this.context;
    const file = nearby.index.fileAt(this.lineage.origin);
    if (!file || generations.heldBy(file) || !measure || measure.size < FINGERPRINT_BYTES) return false;
    const there = await file.measure([measure.size], stopping).catch(this.#onError);
    return there?.checksums[0] === measure.end;
  }

  /**
   * In the middle of logrotate's renames, a file can escape a listing, and would then be read out of order. So would a
   * rotation of which only the start was seen, since that can be the start of the next generation too.
   */
  #requireCalm(): void {
    const lineage = this.lineage;
    if (lineage.disturbances >= MAX_DISTURBANCES) return;
    const hasGrownCopy = this.#drafts.size > 0 && [...lineage.generations, ...this.#drafts.values()].some(isGrownCopy);
    // A deleted file may be read to its end and closed during a review. Its archive would then pass for a new generation.
    const hasLostFile = lineage.generations.some(({ status, isSearchedFor }) => status === 'sought' && !isSearchedFor);
    if (!hasGrownCopy && !hasLostFile && !this.context.nearby.hasChangedAround(lineage)) return;
    lineage.disturbances++;
    throw new MovedMeanwhile(lineage.origin);
  }

  /** The generation goes on in another file. */
  async #settle(generation: Generation, { file, measure }: Holder): Promise<void> {
    const { generations, losses } = this.context;
    const skipped = generations.heldBy(file);
    if (skipped) generations.forget(skipped);
    if (measure) {
      const { size, end } = measure;
      const { head, bytes } = await file.start();
      const { mark } = generation;
      const cause = `it was truncated, and its copy ${file.path} ends before them`;
      losses.bytes(generation, lengthOf(mark) - Math.max(mark.pos, size), cause);
      generation.amend({
        ...(size < mark.pos && { pos: size, tail: end }),
        ...(mark.pos === 0 && { tail: 0 }),
        head: hasHead(bytes, mark.head) && mark.head[0] > head[0] ? mark.head : head,
        middle: (mark.middle?.[0] ?? 0) <= size ? mark.middle : undefined,
        size,
        end,
        modifiedAt: file.modifiedAt,
        packedSize: file.isArchive ? file.facts.size : undefined,
      });
      generation.archive = file.isArchive ? measure : undefined;
      generation.isDrained = false;
    }
    generations.move(generation, file);
    generations.remember([generation]);
  }

  /** A new file under the lineage's name begins a generation, unless it is a new version of the last one. */
  async #welcomeSuccessor(file: FoundFile): Promise<void> {
    const { stopping, losses } = this.context;
    if (isTemporaryName(file.name) && isInTheMaking(file) && Math.abs(Date.now() - file.facts.born) < REWRITE_MS) {
      this.isComplete = false;
      return;
    }
    if (await this.#isTakenAsCopy(file, this.#backedUpBy(file))) return;
    const last = this.lineage.generations.findLast(({ mark }) => !mark.skipped && lengthOf(mark) > 0);
    const required = last && this.#replaceablePart(last);
    const agreement = last && required ? await agreementOf(last.mark, file, stopping) : undefined;
    if (!last || !required || !agreement?.isProven || agreement.differsAt <= required) return this.#draft(file);
    if (agreement.measure.size < required) {
      if (monotonicMs() - last.displacedAtMs < REWRITE_MS && isInTheMaking(file)) throw new MovedMeanwhile(file.path);
      return this.#draft(file);
    }
    if (agreement.differsAt < Number.POSITIVE_INFINITY || agreement.measure.size < lengthOf(last.mark)) {
      losses.bytes(last, lengthOf(last.mark) - last.mark.pos, 'they were overwritten');
      last.forgetUnread();
    }
    await this.#settle(last, agreement);
    last.amend({ target: this.#targetOf(file) });
  }

  /** How much of a generation a file under its name must begin with to be a new version of it; 0 if none can be. */
  #replaceablePart(generation: Generation): number {
    const { mark, status, location, isHeld, displacedAtMs } = generation;
    const length = (!isHeld && mark.pos) || lengthOf(mark);
    const names = [this.lineage.origin, mark.target ?? ''].map((path) => basename(path));
    const isMoved = status === 'held' && names.includes(basename(location));
    const isRenamed = isHeld && names.some((name) => isRotatedName(basename(location), name));
    // A file that has lost its name, but has another hard link, is still known by the name that it lost.
    if ((isMoved || isRenamed) && location !== this.lineage.origin) return 0;
    // A short text that comes again after a while is a program that logs the same again.
    const isAtOnce = status === 'sought' || (isHeld && monotonicMs() - displacedAtMs < IN_THE_MAKING_MS);
    return length >= FINGERPRINT_BYTES || isAtOnce ? length : 0;
  }

  /** The unknown rotations outside the patterns that may have been written while nobody looked. Older ones are noted. */
  async #missedRotations(): Promise<FoundFile[]> {
    const { generations, nearby, knownBefore } = this.context;
    const lineage = this.lineage;
    const unknown = nearby
      .rotationsOf(lineage, knownBefore)
      .filter((file) => !file.group && file.facts.size > 0 && !generations.heldBy(file));
    if (unknown.length === 0) return [];
    const isRecent = ({ modifiedAt, facts }: FoundFile): boolean =>
      modifiedAt > (facts.born > knownBefore ? lineage.knownBefore(knownBefore) : knownBefore);
    const ignoresAll = lineage.predatesSource && this.context.isNewToSource(lineage);
    if (!lineage.isReviewed) {
      const plain = unknown.filter((file) => !isRecent(file) && withoutArchiveExtension(file.name) === file.name);
      plain.sort((a, b) => b.facts.modifiedAt - a.facts.modifiedAt);
      for (const file of [...plain.slice(0, OLD_FILES_NOTED), ...(ignoresAll ? unknown.filter(isRecent) : [])])
        await this.#draft(file, 'old').catch((error) => error instanceof MovedMeanwhile && this.#onError(error));
    }
    if (ignoresAll) return [];
    if (lineage.hasRotatedLately) return unknown.filter(isRecent);
    // A truncation goes unseen if the file had held only a banner, and has got that again. The copy gives it away.
    const head = lineage.current?.scannedHead;
    const alike: FoundFile[] = [];
    for (const file of head ? unknown.filter(isRecent) : []) {
      const start = await file.start().catch(this.#onError);
      if (head && start && hasHead(start.bytes, head)) alike.push(file);
    }
    return alike;
  }

  /** Of two files that start alike, the shorter can be a copy of the longer, and an archive one of a plain file. */
  async #originalsFirst(files: readonly FoundFile[]): Promise<FoundFile[]> {
    const readable: FoundFile[] = [];
    for (const file of files) if (await file.start().catch(this.#onError)) readable.push(file);
    const lengthOfPlain = (file: FoundFile): number => (file.isArchive ? -1 : file.facts.size);
    return readable.sort((a, b) => lengthOfPlain(b) - lengthOfPlain(a) || olderFirst(a, b));
  }

  async #welcomeOther(file: FoundFile): Promise<void> {
    const { damage, bytes } = await file.start();
    const originals = bytes.length > 0 ? this.#possibleOriginalsOf(file) : [];
    const isPacking = (original: Generation): boolean =>
      original.status === 'held' && original.name === withoutArchiveExtension(file.name);
    const isUnfinished = file.isArchive ? damage !== undefined || originals.some(isPacking) : file.whole?.end === null;
    if (isUnfinished && isInTheMaking(file)) {
      this.isComplete = false;
      return;
    }
    if (!(await this.#isTakenAsCopy(file, originals))) await this.#draft(file);
  }

  /** True if the file is noted as a copy of one of these, or put off because it may turn out to be one. */
  async #isTakenAsCopy(file: FoundFile, originals: readonly Generation[]): Promise<boolean> {
    const { stopping } = this.context;
    for (const original of originals) {
      if (await isCopyOf(file, original, stopping)) {
        await this.#draft(file, 'copy');
        return true;
      }
    }
    // A fresh file that has more than a live one is about to replace it, or shows its lines early, as on NFS.
    const live = originals.find(({ isCurrent, status }) => isCurrent && status === 'held');
    const isAhead = live !== undefined && isInTheMaking(file) && (await startsWith(file, live, stopping));
    this.isComplete &&= !isAhead;
    return isAhead;
  }

  #possibleOriginalsOf(file: FoundFile): Generation[] {
    const known = this.lineage.generations.slice(-COMPARED.atMost);
    const drafts = this.#latestDrafts;
    const twinPath = withoutArchiveExtension(file.path);
    const isLikely = ({ location, status, isCurrent }: Generation): boolean =>
      isCurrent || status === 'deleted' || withoutArchiveExtension(location) === twinPath;
    const recent = [known.filter(({ mark }) => !mark.skipped), drafts].flatMap((list) => list.slice(-COMPARED.always));
    // A plain file whose name does not tell its origin has a lineage of its own, but its archive's name does tell.
    const twins = this.context.generations.lineages.get(twinPath)?.generations.slice(-COMPARED.always) ?? [];
    const originals = new Set([...[...known, ...drafts].filter(isLikely), ...twins, ...recent]);
    return [...originals].filter(({ mark }) => mark.skipped !== 'copy');
  }

  /** The latest generations of the log of which a file, by a name such as `app.log.bak`, is a backup or a draft. */
  #backedUpBy({ name, path }: FoundFile): Generation[] {
    const { generations } = this.context;
    const original = originalOfBackup(name);
    const former = original === undefined ? undefined : join(dirname(path), original);
    const lineage = former && (generations.lineages.get(former) ?? generations.named(former)?.lineage);
    return lineage ? lineage.generations.filter(({ mark }) => !mark.skipped).slice(-COMPARED.always) : [];
  }

  #targetOf({ path }: FoundFile): string | undefined {
    const target = this.context.nearby.index.targetOf(path);
    return target === path ? undefined : target;
  }

  async #draft(file: FoundFile, reason?: Mark['skipped']): Promise<void> {
    const generation = this.#generationOf(file, await file.start(), reason);
    this.#drafts.set(file, generation);
    if (this.#latestDrafts.push(generation) > COMPARED.atMost) this.#latestDrafts.splice(1, 1);
  }

  #generationOf(file: FoundFile, { head, bytes, damage }: Start, reason?: Mark['skipped']): Generation {
    const { generations, skipBefore } = this.context;
    const { origin, predatesSource, generations: known, hasRotatedLately } = this.lineage;
    const { facts, path, group } = file;
    const skipsToEnd = predatesSource && facts.born < skipBefore;
    const isUnreadable = damage !== undefined && bytes.length === 0;
    if (isUnreadable && isInTheMaking(file)) throw new MovedMeanwhile(path);
    const skipped = reason ?? (skipsToEnd && file.isArchive ? 'old' : isUnreadable ? 'unreadable' : undefined);
    const { size, end } = file.whole ?? {};
    const mark: Mark = {
      inode: facts.inode,
      file: group ? path : origin,
      pos: skipped || skipsToEnd ? (size ?? 0) : 0,
      head,
      tail: skipped || skipsToEnd ? (end ?? null) : 0,
      size,
      end,
      modifiedAt: facts.modifiedAt,
      packedSize: file.isArchive ? facts.size : undefined,
      born: facts.born,
      origin: group && path !== origin ? origin : undefined,
      target: path === origin ? this.#targetOf(file) : undefined,
      at: group ? undefined : path,
      // Files that were there at the first look may be the logs of several processes, with a number each.
      rotated: path !== origin && (!group || (known.length > 0 && hasRotatedLately)) ? true : undefined,
      skipped,
    };
    const generation = generations.draft(file, this.lineage, mark);
    generation.archive = isUnreadable
      ? { size: 0, end: null, checksums: [], damage }
      : file.isArchive
        ? file.whole
        : undefined;
    return generation;
  }
}
