// Flume's position file, and which one a source uses.
import { existsSync, readFileSync } from 'node:fs';
import type { ByteWriter } from '../../../../native-free/bytes/index.ts';
import type { SourceContext } from '../../../contracts/source.ts';
import { claimJournal, type Lock, lockPathOf, tryLock } from '../../../engines/cursors/journal-claim.ts';
import { NO_HEAD } from '../../../engines/file-reading/fingerprint.ts';
import { type FileGroup, groupOf } from './file-groups.ts';
import { isMark, type Mark, NO_INODE } from './mark.ts';
import { JOURNAL_SUFFIX, type PositionFile } from './position-setting.ts';

/** Under this key the journal has a `Watch`. */
export const WATCH = 'watch';

/** The text is encoded in pieces of about this length, so that its parts are collected while they are young. */
const PIECE_LENGTH = 4000;

export type Watch = {
  /** Each generation that was last written before this time has a mark, or is older than the source. */
  readonly knownBefore: number;
  /** The patterns that the source had when it last started. */
  readonly patterns: readonly string[];
  /** The places that this source has already searched. A file that appears there later is new, and is read. */
  readonly scanned: readonly string[];
};

export function groupOfMark(groups: readonly FileGroup[], { file, origin }: Mark): FileGroup | undefined {
  return groupOf(groups, file) ?? (origin === undefined ? undefined : groupOf(groups, origin));
}

function parseEntry({ inode, pos, file }: Partial<Mark>): Mark[] {
  const mark = { inode, pos, file, head: NO_HEAD, tail: null };
  return isMark(mark) && mark.pos >= 0 ? [mark] : [];
}

function parseOr<T>(text: string, otherwise: T): unknown {
  try {
    return JSON.parse(text.replace(/("inode"\s*:\s*)(-?\d+)/g, '$1"$2"'));
  } catch {
    return otherwise;
  }
}

/** Of a damaged file, these are the entries that are still whole. */
export function parsePositions(bytes: Buffer): { marks: Mark[]; isDamaged: boolean } {
  const text = new TextDecoder().decode(bytes);
  const list = parseOr(text, undefined);
  const entries = Array.isArray(list) ? list : (text.match(/\{[^{}]*\}/g) ?? []).map((entry) => parseOr(entry, {}));
  const marks = entries.flatMap((entry) => parseEntry(entry ?? {}));
  return { marks, isDamaged: !Array.isArray(list) || marks.length < entries.length };
}

/** The result lies in `out`. */
export function formatPositions(marks: Iterable<Mark>, out: ByteWriter): Buffer {
  out.reset();
  let [text, separator] = ['[', ''];
  for (const { inode, pos, file, at, size, packedSize, skipped, gone } of marks) {
    const isFinished = skipped !== undefined || pos === size;
    if (gone || inode === NO_INODE || (at && (skipped || (packedSize && isFinished)))) continue;
    // Here an archive is either unread or done with, as Flume knows only its packed bytes.
    const position = packedSize === undefined ? pos : isFinished ? packedSize : 0;
    text += `${separator}{"inode":${inode},"pos":${position},"file":${JSON.stringify(file)}}`;
    separator = ',';
    if (text.length < PIECE_LENGTH) continue;
    out.text(text);
    text = '';
  }
  out.text(`${text}]`);
  return out.view();
}

/** Locks the position file of a source. Agents that leave it at the default get one each, known by their patterns. */
export async function claimPositionFile(
  { path, isDefault }: PositionFile,
  groups: readonly FileGroup[],
  context: SourceContext,
): Promise<[path: string, lock: Lock]> {
  const pathIn = (slot: number): string => (slot === 1 ? path : `${path}-${slot}`);
  const affinityOf = (journaled: ReadonlyMap<string, unknown>, slot: number): number => {
    const patterns = (journaled.get(WATCH) as Watch | undefined)?.patterns ?? [];
    const isFlumes = journaled.size === 0 && existsSync(pathIn(slot));
    const all = isFlumes ? parsePositions(readFileSync(pathIn(slot))).marks : [...journaled.values()].filter(isMark);
    const marks = all.filter(({ foreign, gone }) => !foreign && !gone);
    const shared = groups.filter(({ pattern }) => patterns.includes?.(pattern)).length * 2;
    const affinity = shared + Number(marks.some((mark) => groupOfMark(groups, mark)));
    return affinity || -(marks.length + patterns.length);
  };
  const [slot, lock] = isDefault
    ? await claimJournal({ pathOf: (number) => pathIn(number) + JOURNAL_SUFFIX, affinityOf }, context)
    : [1, await tryLock(lockPathOf(path + JOURNAL_SUFFIX), context)];
  if (!lock) {
    const other = isDefault ? 'follows the same files, with its positions in' : 'is using the position file';
    throw new Error(`another agent ${other} ${pathIn(slot)}. Stop it, or give each a positionFile of its own`);
  }
  if (slot > 1) context.log.info(`${path} is about other files, so positions are kept in ${pathIn(slot)}.`);
  return [pathIn(slot), lock];
}
