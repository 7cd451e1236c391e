// Compares a file with what is known of a generation.
import { basename } from 'node:path';
import { FINGERPRINT_BYTES, hasHead, tailAt } from '../../../engines/file-reading/fingerprint.ts';
import { type Facts, FoundFile, factsOfOpen, type Measure, MovedMeanwhile, withInode } from './found-file.ts';
import type { Generation } from './generation.ts';
import { BANNER_BYTES, checkpointsOf, lengthOf, type Mark } from './mark.ts';
import { isRotatedName, withoutArchiveExtension } from './rotated-names.ts';

export interface Agreement {
  readonly file: FoundFile;
  readonly measure: Measure;
  /** Whether any of the mark's checksums lies within the file and matches. */
  readonly isProven: boolean;
  /** The first offset at which a checksum does not match; infinite if all match. */
  readonly differsAt: number;
}

/** Undefined if the file does not even start alike. */
export async function agreementOf(mark: Mark, file: FoundFile, stopping: AbortSignal): Promise<Agreement | undefined> {
  const { bytes } = await file.start();
  if (bytes.length >= mark.head[0] && !hasHead(bytes, mark.head)) return undefined;
  const points = checkpointsOf(mark);
  const offsets = points.map(([offset]) => offset);
  const measure = await file.measure(offsets, stopping);
  const reached = points.filter((_, index) => measure.checksums[index] !== undefined);
  const differing = points.filter(([, checksum], index) => (measure.checksums[index] ?? checksum) !== checksum);
  const differsAt = Math.min(...differing.map(([offset]) => offset));
  return { file, measure, isProven: reached.length > differing.length, differsAt };
}

/** Whether a file begins with all that was seen of a generation. */
export async function startsWith(file: FoundFile, { mark }: Generation, stopping: AbortSignal): Promise<boolean> {
  const agreement = await agreementOf(mark, file, stopping);
  return Boolean(
    agreement?.isProven && agreement.differsAt === Number.POSITIVE_INFINITY && agreement.measure.size >= lengthOf(mark),
  );
}

/** Runs `look` on the generation's plain file, which need not be open. */
export function withFile<T>({ open, location, mark }: Generation, look: (fd: number) => T): T {
  return open ? look(open.fd) : withInode(location, mark.inode, look);
}

/** The checksum of a held generation's bytes before `offset`; undefined if it is shorter. */
async function checksumAt(generation: Generation, offset: number, stopping: AbortSignal): Promise<number | undefined> {
  const { mark, location, facts } = generation;
  if (offset === mark.size && typeof mark.end === 'number') return mark.end;
  if (generation.isArchive) {
    if (offset > (mark.size ?? offset) || !facts || generation.status !== 'held') return undefined;
    return (await new FoundFile(location, facts).measure([offset], stopping)).checksums[0];
  }
  return withFile(generation, (fd) => {
    const checksum = tailAt(fd, offset);
    // A truncation before that look would make a true copy seem to be something new.
    if (!generation.refresh(fd, factsOfOpen(fd))) throw new MovedMeanwhile(location);
    return checksum;
  });
}

/** A short text can be alike by chance: a banner, or what a job logs each day. Then the times must fit a copy too. */
function hasTimesOfCopy({ name, facts }: FoundFile, original: Generation): boolean {
  if (original.isCurrent) return facts.modifiedAt >= (original.facts as Facts).born;
  const isTwin = withoutArchiveExtension(name) === withoutArchiveExtension(original.name);
  return isTwin || original.status === 'deleted' || facts.modifiedAt < original.modifiedAt;
}

/** Whether their names say that a file and a generation are two generations of one log. */
function areNamedApart({ name }: FoundFile, original: Generation): boolean {
  const log = basename(original.mark.target ?? original.lineage.origin);
  return isRotatedName(name, log) && (original.isCurrent || isRotatedName(original.name, log));
}

/** Whether all that is in `file` is also the start of a generation that another file holds. */
export async function isCopyOf(file: FoundFile, original: Generation, stopping: AbortSignal): Promise<boolean> {
  const { bytes } = await file.start();
  const { head } = original.mark;
  if (!original.isHeld || !original.facts || lengthOf(original.mark) === 0) return false;
  if (bytes.length >= head[0] && !hasHead(bytes, head)) return false;
  const { size, end } = await file.measure([], stopping);
  const mayBeChance = size < (areNamedApart(file, original) ? BANNER_BYTES : FINGERPRINT_BYTES);
  if (mayBeChance && !hasTimesOfCopy(file, original)) return false;
  return size > 0 && end === (await checksumAt(original, size, stopping));
}
