import { basename } from 'node:path';
import { monotonicMs } from '../../../../native-free/async/clock.ts';
import type { Unpacker } from '../../../engines/file-reading/archives.ts';
import type { Head } from '../../../engines/file-reading/fingerprint.ts';
import type { TextDecoding } from '../../../formats/text/text-decoding.ts';
import type { FileGroup } from './file-groups.ts';
import type { Facts, Measure } from './found-file.ts';
import { amended, extend, lengthOf, type Mark, withMiddle } from './mark.ts';
import { isNamedLike } from './rotated-names.ts';

export interface OpenFile {
  readonly fd: number;
  unpacker?: Unpacker;
}

/** What has been learnt about a generation's text. */
export interface TextState {
  readonly markBytes: number;
  /** Undefined if the bytes pass unchanged. */
  readonly decoding: TextDecoding | undefined;
  /** False while the file is too short to show all of a byte order mark. */
  readonly isSettled: boolean;
  /** Zero bytes before this offset have stood long enough to be real. */
  zerosTrustedUpTo: number;
  zerosSeen?: { readonly atMs: number; readonly size: number };
  /** What waits for a line feed is several lines that end in a carriage return. */
  hasLoneReturns: boolean;
}

/** For this long after a rotation, unknown files with rotated names are generations that were missed. */
const AFTER_ROTATION_MS = 60_000;
const GZIP_MAGIC_BYTES = 3;
const NONE_DISPLACED = { atMs: Number.NEGATIVE_INFINITY, modifiedAt: 0 };

/** The generations that were written under one name. */
export class Lineage {
  /** The oldest first, which is the order of reading. */
  generations: readonly Generation[] = [];
  /** How many scans in a row have found its directories changing under them. */
  disturbances = 0;
  /** Its files were there before the source started, and it has no record of them. */
  predatesSource = false;
  /** Its rotated files have been looked at since the source started. */
  isReviewed = false;
  /** The marks of files that are judged afresh. They stand in the journal until that is done. */
  supersededKeys: readonly string[] | undefined;
  /** When the file under its name was last seen to be replaced. */
  #rotatedAtMs = Number.NEGATIVE_INFINITY;
  /** The generation that last lost that name: when it did, and its modification time as it was known then. */
  #displaced = NONE_DISPLACED;

  constructor(
    readonly origin: string,
    readonly group: FileGroup,
  ) {}

  noteRotation(): void {
    this.#rotatedAtMs = monotonicMs();
  }

  noteDisplaced({ isEmpty, mark: { modifiedAt } }: Generation): void {
    this.noteRotation();
    if (!isEmpty && modifiedAt) this.#displaced = { atMs: monotonicMs(), modifiedAt };
  }

  /** A source's `knownBefore`, for this lineage. Rotations can arrive long after they were written, as by `rsync -a`. */
  knownBefore(ofSource: number): number {
    const { atMs, modifiedAt } = this.#displaced;
    return monotonicMs() - atMs < AFTER_ROTATION_MS ? Math.min(ofSource, modifiedAt) : ofSource;
  }

  get hasRotatedLately(): boolean {
    return monotonicMs() - this.#rotatedAtMs < AFTER_ROTATION_MS;
  }

  /** Whether `name` has the form that the latest rotated generation's name has, which may be an unusual one. */
  rotatesTo(name: string): boolean {
    const example = this.generations.findLast(({ mark, isArchive }) => (mark.rotated || isArchive) && !mark.skipped);
    return example !== undefined && isNamedLike(name, example.name, basename(this.origin));
  }

  /** The generation that is being written. */
  get current(): Generation | undefined {
    const last = this.generations.at(-1);
    return last?.isCurrent ? last : undefined;
  }
}

/**
 * What a program wrote to a log between two rotations. It is known by its content, so it stays the same generation when
 * it is renamed, copied or compressed into another file.
 */
export class Generation {
  readonly key: string;
  /** How far it has been read, which is ahead of how far it is safe. */
  mark: Mark;
  lineage: Lineage;
  /** Gives the events their headers. */
  group: FileGroup;
  /**
   * `held`: the file at `location` holds it. `deleted`: only its descriptor does. `sought`: its file no longer does, and
   * a scan has yet to find another. `missing`: there is none.
   */
  status: 'held' | 'deleted' | 'sought' | 'missing' = 'held';
  /** Its file as last seen; undefined until that has been checked against the mark. */
  facts: Facts | undefined;
  open: OpenFile | undefined;
  /** When it was last seen to change, or to move. */
  changedAtMs = monotonicMs();
  /** When it last lost the name under which it was written. */
  displacedAtMs = Number.NEGATIVE_INFINITY;
  /** Its size when it last moved. */
  movedAtSize: number;
  /** Its head at the previous scan, which a copy that was made since then starts with. */
  scannedHead: Head;
  /** All that it will ever hold has been read. */
  isDrained = false;
  /** Whether a search for its file has begun since it got its status. */
  isSearchedFor = false;
  /** Its last turn in this file ended in a wait, so younger generations need not wait for what it has unread. */
  hasPaused = false;
  /** What unpacking all of its archive has shown. */
  archive: Measure | undefined;
  text: TextState | undefined;
  retry: NodeJS.Timeout | undefined;

  constructor(key: string, mark: Mark, lineage: Lineage, group: FileGroup) {
    this.key = key;
    this.mark = mark;
    this.lineage = lineage;
    this.group = group;
    this.scannedHead = mark.head;
    this.movedAtSize = mark.size ?? 0;
  }

  get location(): string {
    return this.mark.at ?? this.mark.file;
  }

  get name(): string {
    return basename(this.location);
  }

  get modifiedAt(): number {
    return this.mark.modifiedAt ?? 0;
  }

  get isCurrent(): boolean {
    return !this.mark.rotated && this.mark.file === this.lineage.origin;
  }

  get isArchive(): boolean {
    return this.mark.packedSize !== undefined;
  }

  get isPlain(): boolean {
    return !this.isArchive && this.status === 'held';
  }

  get isHeld(): boolean {
    return this.status === 'held' || this.status === 'deleted';
  }

  /** Nothing tells it from any other empty file. */
  get isEmpty(): boolean {
    const { head, pos, size } = this.mark;
    return head[0] === 0 && pos === 0 && !size && !this.isArchive;
  }

  /** It is too short to show whether it is text, an archive or a copy. */
  get isUndecided(): boolean {
    return this.mark.pos === 0 && lengthOf(this.mark) < GZIP_MAGIC_BYTES && !this.isArchive;
  }

  get hasUnread(): boolean {
    const { skipped, pos, held, size = Number.POSITIVE_INFINITY } = this.mark;
    return !skipped && (pos < size || Boolean(held));
  }

  get quietMs(): number {
    return monotonicMs() - this.changedAtMs;
  }

  amend(changes: Partial<Mark>): void {
    this.mark = amended(this.mark, changes);
  }

  /** From now on it ends where the reading does. */
  forgetUnread(): void {
    const { pos, tail, middle } = this.mark;
    this.amend({ size: pos, end: tail, middle: middle && middle[0] <= pos ? middle : undefined });
  }

  become(status: Generation['status']): void {
    if (status === this.status) return;
    this.changedAtMs = monotonicMs();
    this.status = status;
    this.isSearchedFor = false;
  }

  /** Whether its file is as it was at the last look. */
  isUnchanged({ size, modifiedAt }: Facts): boolean {
    const { mark, facts } = this;
    if (this.isArchive || mark.skipped)
      return size === (mark.packedSize ?? mark.size) && modifiedAt === mark.modifiedAt;
    return size === facts?.size && modifiedAt === facts.modifiedAt;
  }

  /** Takes in what its plain file holds now. False if that is no longer this generation. */
  refresh(fd: number, facts: Facts): boolean {
    const isUnchanged = this.facts !== undefined && this.isUnchanged(facts) && facts.size === this.mark.size;
    const mark =
      isUnchanged && this.isHeld
        ? withMiddle(this.mark, fd, facts.size)
        : extend(this.mark, fd, facts.size, facts.modifiedAt);
    if (!mark) return false;
    if (!isUnchanged) this.changedAtMs = monotonicMs();
    this.mark = mark;
    this.facts = facts;
    return true;
  }
}
