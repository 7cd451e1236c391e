// Rotation by copy and truncate: the copy repeats what was read, and holds what was not.
import { closeSync, fstatSync, openSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { extendHead, tailAt } from '../../io/fingerprint.ts';
import type { Mark } from './positions.ts';
import { inodeOf, type TailedFile, verify } from './tailed-file.ts';
import type { Tracker } from './tracker.ts';

/** How long a finished copy waits for its original to be truncated, before it counts as a file of its own. */
export const TRUNCATION_WAIT_MS = 2000;
const FRESH_COPY_MS = 60_000;
const SUFFIX_START = /[._-]/g;

/** The followed file of which an unread one may be a copy: it has that file's name with a suffix, and its first bytes. */
export function originalOf(file: TailedFile, fd: number, tracker: Tracker): TailedFile | undefined {
  if (file.mark.pos > 0) return undefined;
  const nameStart = file.location.lastIndexOf('/') + 1;
  return [...basename(file.location).matchAll(SUFFIX_START)]
    .map(({ index }) => tracker.at(file.location.slice(0, nameStart + index)))
    .find(
      (other) => other !== undefined && other.mark.pos > 0 && other.mark.head[0] > 0 && extendHead(fd, other.mark.head),
    );
}

function markInCopy(path: string, { mark, readAt }: TailedFile): [mark: Mark, isExact: boolean] | undefined {
  const fd = openSync(path, 'r');
  try {
    const stats = fstatSync(fd, { bigint: true });
    const [size, modifiedAt] = [Number(stats.size), Number(stats.mtimeMs)];
    const own = { ...mark, inode: inodeOf(stats) };
    if (verify(fd, own)) return [own, true];
    // Lines that were written between the copy and the truncation have taken the reading past the copy's end.
    const isOvertaken = size < mark.pos && modifiedAt <= readAt && Date.now() - modifiedAt < FRESH_COPY_MS;
    return isOvertaken && extendHead(fd, mark.head)
      ? [{ ...own, pos: size, tail: tailAt(fd, size) ?? 0 }, false]
      : undefined;
  } finally {
    closeSync(fd);
  }
}

/** The unread copy of a file that has been truncated, and where to go on in it. */
export function findCopy(file: TailedFile, tracker: Tracker): [path: string, mark: Mark] | undefined {
  if (file.mark.pos === 0 || file.mark.head[0] === 0) return undefined;
  const [directory, name] = [dirname(file.location), basename(file.location)];
  let overtaken: [string, Mark] | undefined;
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (!entry.isFile() || !entry.name.startsWith(name) || entry.name.slice(name.length).search(SUFFIX_START) !== 0)
      continue;
    const path = join(directory, entry.name);
    try {
      const [mark, isExact] = markInCopy(path, file) ?? [];
      if (!mark || tracker.hasRead(path, mark.inode)) continue;
      if (isExact) return [path, mark];
      overtaken = [path, mark];
    } catch {
      // A neighbour that has gone or is closed to us is no use as a copy.
    }
  }
  return overtaken;
}
