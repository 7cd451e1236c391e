// Flume's position file, and beside it a journal with what that format has no place for.
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { ByteWriter } from '../../../../native-free/bytes/index.ts';
import { replaceFileAsync } from '../../../../native-free/files/durable-files.ts';
import type { SourceContext } from '../../../contracts/source.ts';
import { CursorJournal } from '../../../engines/cursors/cursor-journal.ts';
import { messageOf } from '../../../errors.ts';
import type { Log } from '../../../observe/log.ts';
import type { FileGroup } from './file-groups.ts';
import { isMark, type Mark } from './mark.ts';
import { formatPositions, groupOfMark, parsePositions, WATCH, type Watch } from './position-file.ts';
import { JOURNAL_SUFFIX } from './position-setting.ts';

/** Under this key the journal has the checksums of the position file's last two versions; 0 means no file. */
const WRITTEN = 'written';
type Written = readonly [previous: number, latest: number];

/** The longest that a new file can go unnoticed. */
export const LONGEST_POLL_MS = 30_000;
/** `knownBefore` stays this far behind the last scan, as a file server's clock may be slow. It moves in steps. */
const KNOWN_LAG_MS = { least: 5 * 60_000, step: 60_000 };
const OWN_FILES = /^(-\d+)?(\.journal|\.lock|\.damaged)?(\.tmp)?$/;

function isSound(value: unknown, key: string): boolean {
  if (key === WRITTEN) return Array.isArray(value);
  if (key !== WATCH) return isMark(value);
  const { knownBefore, patterns, scanned } = value as Partial<Watch>;
  return typeof knownBefore === 'number' && Array.isArray(patterns) && Array.isArray(scanned);
}

const modifiedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

/** It is about to be overwritten, and may be an edit with a typing error, or not a position file at all. */
function keepDamaged(path: string, bytes: Buffer, log: Log): void {
  try {
    writeFileSync(`${path}.damaged`, bytes);
  } catch (error) {
    log.info(`No copy of ${path} is kept: ${messageOf(error)}`);
  }
}

export class Positions {
  readonly journal: CursorJournal<Mark | Written | Watch>;
  /** Files made since this time may have escaped the source. It is infinite at the agent's start. */
  readonly unwatchedSince: number;
  readonly #path: string;
  readonly #text = new ByteWriter();
  #savedRevision: number | undefined;

  constructor(path: string, groups: readonly FileGroup[], context: SourceContext) {
    this.#path = path;
    const journaledAt = modifiedAt(path + JOURNAL_SUFFIX) ?? 0;
    this.journal = new CursorJournal(path + JOURNAL_SUFFIX, context, isSound);
    const { recordedAt, isDamaged } = this.#consultPositionFile(journaledAt, context);
    const launchedAt = Date.now() - process.uptime() * 1000;
    const sinceReload = journaledAt > launchedAt ? Math.max(launchedAt, journaledAt - LONGEST_POLL_MS) : undefined;
    this.unwatchedSince = isDamaged ? 0 : (sinceReload ?? Number.POSITIVE_INFINITY);

    // Flume and release 0.2.0 kept no such record, but had seen every file when they last wrote theirs.
    const patterns = groups.map(({ pattern }) => pattern);
    const assumed = { knownBefore: recordedAt ?? Date.now(), scanned: recordedAt === undefined ? [] : patterns };
    this.journal.marks.set(WATCH, { ...assumed, ...this.#watch, patterns });
    for (const [key, mark] of this.#allMarks) {
      // Another agent may use this file at other times, and a pattern that was removed may come back.
      const foreign = groupOfMark(groups, mark) ? undefined : true;
      if (foreign && !existsSync(mark.at ?? mark.file)) this.journal.marks.delete(key);
      else if (foreign !== mark.foreign) this.journal.marks.set(key, { ...mark, foreign });
    }
  }

  get marks(): [key: string, mark: Mark][] {
    return this.#allMarks.filter(([, mark]) => !mark.foreign);
  }

  get knownBefore(): number {
    return this.#watch.knownBefore;
  }

  /** Whether the group was followed before this start. */
  hasWatched({ pattern }: FileGroup): boolean {
    return this.#watch.scanned.includes(pattern);
  }

  /** Notes that all groups have been looked through, and that each generation up to `seenAllAt` has a mark. */
  noteScan(seenAllAt: number): void {
    const { knownBefore, patterns, scanned } = this.#watch;
    const latest = seenAllAt - KNOWN_LAG_MS.least;
    if (latest < knownBefore + KNOWN_LAG_MS.step && scanned === patterns) return;
    this.journal.set(WATCH, { knownBefore: Math.max(knownBefore, latest), patterns, scanned: patterns });
  }

  /** A pattern may match the files in which positions are kept. */
  isOwn(path: string): boolean {
    const base = this.#path.replace(/-\d+$/, '');
    return path.startsWith(base) && OWN_FILES.test(path.slice(base.length));
  }

  /** Writes the position file, if anything has changed. One call at a time. */
  async save(): Promise<void> {
    const { revision } = this.journal;
    if (revision === this.#savedRevision) return;
    const text = formatPositions([...this.journal.marks.values()].filter(isMark), this.#text);
    const [onDisk] = this.#written as Written;
    const checksum = crc32(text);
    if (checksum !== onDisk) {
      this.journal.set(WRITTEN, [onDisk, checksum]);
      await this.journal.sync();
      await replaceFileAsync(this.#path, text);
      this.journal.set(WRITTEN, [checksum, checksum]);
    }
    this.#savedRevision = revision;
  }

  /**
   * A position file that Flume or a person has changed or removed overrules the journal. If either is damaged, the
   * other fills the gaps. `recordedAt` is when the record that counts was written, if there is one.
   */
  #consultPositionFile(journaledAt: number, { log }: SourceContext): { recordedAt?: number; isDamaged: boolean } {
    const { journal } = this;
    const path = this.#path;
    const bytes = existsSync(path) ? readFileSync(path) : undefined;
    const checksum = bytes ? crc32(bytes) : 0;
    const isOurs = this.#written?.includes(checksum) && bytes?.length !== 0;
    const file = bytes && (!isOurs || journal.isDamaged) ? parsePositions(bytes) : undefined;
    const damaged = [...(file?.isDamaged ? [path] : []), ...(journal.isDamaged ? [path + JOURNAL_SUFFIX] : [])];
    const trustsJournal = this.#written !== undefined && !journal.isDamaged && (isOurs || damaged.length > 0);
    if (!isOurs && damaged.length === 0) journal.startAfresh();
    if (!trustsJournal) {
      const inodes = new Set(this.#allMarks.map(([, { inode }]) => inode));
      for (const [index, mark] of file?.marks.entries() ?? [])
        if (!inodes.has(mark.inode)) journal.marks.set(`${mark.inode}-${index}`, mark);
    }
    if (damaged.length > 0) {
      const outcome = trustsJournal
        ? 'its journal, which is sound'
        : 'the positions that are left, and may repeat lines';
      log.warn(
        `${damaged.join(' and ')} ${damaged.length > 1 ? 'are' : 'is'} damaged. Reading goes on from ${outcome}.`,
      );
    }
    if (file?.isDamaged && bytes?.length) keepDamaged(path, bytes, log);
    journal.marks.set(WRITTEN, [checksum, checksum]);
    return { recordedAt: trustsJournal ? journaledAt : modifiedAt(path), isDamaged: damaged.length > 0 };
  }

  get #allMarks(): [key: string, mark: Mark][] {
    return [...this.journal.marks].filter(
      (entry): entry is [string, Mark] => entry[0] !== WRITTEN && entry[0] !== WATCH,
    );
  }

  get #written(): Written | undefined {
    return this.journal.marks.get(WRITTEN) as Written | undefined;
  }

  get #watch(): Watch {
    return this.journal.marks.get(WATCH) as Watch;
  }
}
