// A position from Flume has no checksums, so only the times of files can show that a rotation has come after it.
import { basename } from 'node:path';
import { FileSet } from './directory-index.ts';
import type { FoundFile } from './found-file.ts';
import type { Generation } from './generation.ts';
import type { Listing } from './listing.ts';
import { checkpointsOf } from './mark.ts';
import type { NearbyFiles } from './nearby-files.ts';
import { isRotatedName, withoutArchiveExtension } from './rotated-names.ts';

/** An archive with an old modification time may be of any earlier rotation. Not every file system has birth times. */
function isRotationAfter({ name, facts: { born, modifiedAt } }: FoundFile, time: number): boolean {
  const isPlain = withoutArchiveExtension(name) === name;
  return born === 0 ? modifiedAt > time : born > time && (isPlain || modifiedAt > time);
}

/** The generations whose files have kept name and inode, but have got other content since `recordedAt`. */
export function withOutdatedMarks(
  generations: Iterable<Generation>,
  listing: Listing,
  nearby: NearbyFiles,
  recordedAt: number,
): Generation[] {
  const { index } = nearby;
  const matching = new FileSet([...listing.paths.keys()], index.fileAt);
  return [...generations].filter(({ mark, lineage }) => {
    if (mark.pos === 0 || mark.size !== undefined || checkpointsOf(mark).length > 0) return false;
    const facts = index.fileAt(mark.file)?.facts;
    if (facts?.inode !== mark.inode) return false;
    const name = basename(mark.file);
    const directory = mark.file.slice(0, -name.length);
    const isBeside = (path: string): boolean =>
      path === directory + basename(path) && isRotatedName(basename(path), name);
    const beside = index.filesAt(matching.formerlyNamed(name).filter(isBeside));
    const rotations = [...beside, ...nearby.rotationsOf(lineage, recordedAt)];
    return facts.born > recordedAt || rotations.some((file) => isRotationAfter(file, recordedAt));
  });
}
