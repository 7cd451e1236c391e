// Finds the file that holds a generation now: its own under another name, a copy, or an archive.
import { dirname, join } from 'node:path';
import { FINGERPRINT_BYTES } from '../../../engines/file-reading/fingerprint.ts';
import { type Agreement, agreementOf } from './comparison.ts';
import { type FoundFile, olderFirst } from './found-file.ts';
import type { Generation } from './generation.ts';
import type { Generations } from './generations.ts';
import { BANNER_BYTES, checkpointsOf, isInodeReused, lengthOf, NO_INODE } from './mark.ts';
import type { NearbyFiles } from './nearby-files.ts';
import { formerNamesOf, isRotatedName, withoutArchiveExtension } from './rotated-names.ts';

/** A copy can be finished this long after the last line was written that it lacks. */
const COPY_LAG_MS = 50;
/** An archive that is older than a generation's last line by this much is looked into only when all else has failed. */
const STALE_MS = 10 * 60_000;

export interface HolderContext {
  readonly generations: Generations;
  readonly nearby: NearbyFiles;
  readonly stopping: AbortSignal;
  /** Each generation that was last written before this time is known, or older than the source. */
  readonly knownBefore: number;
}

export type Holder = Pick<Agreement, 'file'> & Partial<Agreement>;

/** Whether a file has all that was seen of the generation. */
export function isWhole({ mark }: Generation, { measure }: Holder): boolean {
  return !measure || measure.size >= lengthOf(mark);
}

/** An archive that ends where a generation does is that generation, so longer files only have its banner. */
function hasArchive({ mark, lineage }: Generation, fits: readonly Agreement[]): boolean {
  const copies = lineage.generations.filter((other) => other.isArchive && other.mark.skipped === 'copy');
  const archives = [
    ...copies.map((copy) => copy.mark),
    ...fits.flatMap((fit) => (fit.file.isArchive ? fit.measure : [])),
  ];
  return archives.some(({ size, end }) => size === mark.size && end === mark.end);
}

/** A copy with all of a generation's lines was made after the last of them, and one that lacks some was made before. */
function isTimely(generation: Generation, fit: Agreement): boolean {
  const sinceLastLine = fit.file.modifiedAt - generation.modifiedAt;
  const lagMs = fit.isProven ? COPY_LAG_MS : 0;
  return isWhole(generation, fit) ? sinceLastLine > -1 : sinceLastLine < lagMs;
}

/** Generations can start alike. Of several files that fit, the best has the most, and is the nearest in time. */
function bestFirst(generation: Generation, a: Agreement, b: Agreement): number {
  const rankOf = (fit: Agreement): number => (isWhole(generation, fit) ? 0 : 2) + (isTimely(generation, fit) ? 0 : 1);
  const areEarlier = rankOf(a) === 1 || rankOf(a) === 2;
  return rankOf(a) - rankOf(b) || (areEarlier ? b.file.modifiedAt - a.file.modifiedAt : olderFirst(a.file, b.file));
}

export class DisplacedSearch {
  /** `onError` hears of each file that cannot be examined, and may throw to end the search. */
  constructor(
    private readonly context: HolderContext,
    private readonly onError: (error: unknown) => undefined,
  ) {}

  async find(generation: Generation): Promise<Holder | undefined> {
    const { mark, isDrained, status } = generation;
    const around = this.context.nearby;
    const relatives = around.relativesOf(generation);
    const isNoHeir = ({ facts }: FoundFile): boolean => !isInodeReused(mark, facts);
    const own = [...relatives, ...around.nearbyWithInode(generation)]
      .filter(({ facts }) => facts.inode === mark.inode)
      .filter(isNoHeir);
    const isFresh = ({ name, facts }: FoundFile): boolean =>
      withoutArchiveExtension(name) === name || facts.modifiedAt > (mark.modifiedAt ?? 0) - STALE_MS;
    const searches = [() => own, () => relatives.filter(isFresh)];
    // The further searches cost more, so they are made once, and only where lines may be at stake.
    if (status === 'sought' && !mark.skipped && !isDrained && !(generation.isArchive && !generation.hasUnread)) {
      searches.push(() => [
        ...relatives.filter((file) => !isFresh(file)),
        ...around.archivesAfter(generation).filter((file) => !this.#isOfAnotherLog(file, generation)),
      ]);
      searches.push(() => around.distantFrom(generation).filter(isNoHeir));
    }
    const examined = new Set<FoundFile>();
    const fits: Agreement[] = [];
    for (const search of searches) {
      const files = [...new Set(search())].filter((file) => !examined.has(file) && this.#isFree(file, generation));
      const moved = files.find(
        ({ facts }) => generation.isArchive && facts.inode === mark.inode && generation.isUnchanged(facts),
      );
      if (moved) return { file: moved };
      for (const file of files) examined.add(file);
      fits.push(...(await this.#fitsAmong(files, generation, relatives)));
      if (fits.some((fit) => isWhole(generation, fit) && isTimely(generation, fit))) break;
    }
    // A deleted file may still be written to, so it is given up only for a copy that has more, as rsync brings one.
    const isBetter = ({ measure }: Agreement): boolean =>
      measure.size > lengthOf(mark) && !hasArchive(generation, fits);
    const choices = status === 'deleted' ? fits.filter(isBetter) : fits;
    choices.sort((a, b) => bestFirst(generation, a, b));
    return choices.length > 0 ? this.#longest(generation, choices) : undefined;
  }

  /** A generation that is read may take a file from one that is skipped. The file under its first name is a successor. */
  #isFree(file: FoundFile, { mark, lineage, status }: Generation): boolean {
    const other = this.context.generations.heldBy(file);
    const mayTake = other?.mark.skipped !== undefined && !mark.skipped && status !== 'deleted';
    return file.path !== lineage.origin && (!other || mayTake);
  }

  /** The logs of one program begin with the same banner, and then only the name tells whose a rotation is. */
  #isOfAnotherLog({ name }: FoundFile, { lineage }: Generation): boolean {
    return formerNamesOf(name).some((former) => {
      const other = this.context.generations.lineages.get(join(dirname(lineage.origin), former));
      return other && other !== lineage && other.generations.length > 0 && isRotatedName(name, former);
    });
  }

  async #fitsAmong(files: FoundFile[], generation: Generation, relatives: FoundFile[]): Promise<Agreement[]> {
    const { mark } = generation;
    const own = files.filter(({ facts }) => facts.inode === mark.inode);
    const hasChecksums = checkpointsOf(mark).length > 0;
    // Without them, the inode counts only with the time of the file's creation or with a telling name.
    const isVouchedFor = (file: FoundFile): boolean =>
      mark.born === undefined ? relatives.includes(file) : mark.born > 0 && mark.born === file.facts.born;
    const fits: Agreement[] = [];
    for (const file of hasChecksums ? files : own.filter(isVouchedFor)) {
      const agreement = await agreementOf(mark, file, this.context.stopping).catch(this.onError);
      if (agreement && (hasChecksums ? this.#fits(generation, agreement) : agreement.measure.size >= mark.pos))
        fits.push(agreement);
    }
    return fits;
  }

  #fits(generation: Generation, fit: Agreement): boolean {
    const { file, measure, isProven, differsAt } = fit;
    const { mark, isDrained } = generation;
    const length = lengthOf(mark);
    if (differsAt < Number.POSITIVE_INFINITY || measure.size === 0) return false;
    // A copy that has grown is judged afresh.
    if (mark.skipped === 'copy' && mark.size !== undefined && measure.size > length) return false;
    if (file.facts.inode === mark.inode && measure.size >= length) return true;
    // A short text is weak proof, so the name must say the same.
    if (length < FINGERPRINT_BYTES && !this.#hasRotatedName(file, generation)) return false;
    // Nothing is added to a generation that is finished, so a longer file only starts alike.
    if (mark.skipped || isDrained) {
      if (mark.size !== undefined && measure.size > length) return false;
      if (mark.skipped) return measure.size >= length;
    }
    const isOld = this.context.generations.heldBy(file)?.mark.skipped === 'old';
    if (measure.size >= length) return !isOld || isTimely(generation, fit);
    if (isOld) return false;
    const provenUpTo = Math.max(...checkpointsOf(mark).map(([offset]) => (offset <= measure.size ? offset : 0)));
    if (provenUpTo > BANNER_BYTES) return true;
    // So far only a banner may be alike, and an older file with it must not be shipped as this generation.
    if (measure.size >= mark.pos) return isProven && file.modifiedAt > this.context.knownBefore;
    // Lines that were written between a copy and the truncation can take the reading past the copy's end. Every later
    // generation is younger than those lines.
    const wasTruncated = mark.inode === NO_INODE && generation.status === 'sought' && !isDrained;
    return isTimely(generation, fit) && (wasTruncated || provenUpTo > FINGERPRINT_BYTES);
  }

  #hasRotatedName(file: FoundFile, generation: Generation): boolean {
    const names = this.context.nearby.namesOf(generation);
    return names.some((name) => isRotatedName(file.name, name) || (file.name === name && !file.group));
  }

  /** The best fit, or another that begins with all of it: the first may be an early backup, or a half-written archive. */
  async #longest(generation: Generation, [first, ...others]: Agreement[]): Promise<Agreement> {
    const { size, damage } = first.measure;
    // A rotation with exactly what was seen is the generation itself, and longer files are later ones with its banner.
    if (size === lengthOf(generation.mark) && !damage && this.#hasRotatedName(first.file, generation)) return first;
    let best = first;
    for (const other of others) {
      if (other.measure.size < best.measure.size || other.measure.damage) continue;
      if (other.measure.size === best.measure.size && !best.measure.damage) continue;
      const { checksums } = await other.file.measure([best.measure.size], this.context.stopping);
      if (checksums[0] === best.measure.end) best = other;
    }
    return best;
  }
}
