// What taildir stores about one generation of a log.
import {
  extendHead,
  FINGERPRINT_BYTES,
  type Head,
  NO_HEAD,
  settledTailAt,
  tailAt,
} from '../../../engines/file-reading/fingerprint.ts';

/** Offsets and checksums are of the content, which for an archive is what it holds. */
export type Mark = {
  /** Of the file that holds it. Decimal, since it may need all 64 bits. */
  readonly inode: string;
  readonly pos: number;
  /** The last name under which it matched a pattern; for one that was never seen there, its `origin`. */
  readonly file: string;
  readonly head: Head;
  /** The checksum of the bytes before `pos`. Null in a position taken over from Flume. */
  readonly tail: number | null;
  /** Lines of a container's log that `pos` has passed, but whose events are not finished. A character a byte. */
  readonly held?: string;
  /** The generation and position from which it took over such lines at its start. */
  readonly heldFrom?: string;
  /** The most that it was seen to hold. Unknown for an archive that has not been unpacked yet. */
  readonly size?: number;
  /** The checksum of the bytes before `size`. Null while they may change. */
  readonly end?: number | null;
  /** A checksum from the second quarter or so, or from just after a hole, by which a copy that lacks the end is known. */
  readonly middle?: Checkpoint;
  /** The file's modification time then, in milliseconds. */
  readonly modifiedAt?: number;
  /** The size of the file, if that is an archive. */
  readonly packedSize?: number;
  /** When the file was made, which tells it from a later one with its inode. */
  readonly born?: number;
  /** The name under which it was written, if that is not `file`. */
  readonly origin?: string;
  /** Where that name led through links, if elsewhere. */
  readonly target?: string;
  /** Its file, if no pattern matches that. */
  readonly at?: string;
  /** It has given up its name, and so gets no more lines for long. */
  readonly rotated?: true;
  /** No file holds it, and the loss, if any, has been reported. */
  readonly gone?: true;
  /** Why it is not read: it is older than the source, repeats another generation, or is damaged. */
  readonly skipped?: 'old' | 'copy' | 'unreadable';
  /** It belongs to a pattern that the source no longer has. */
  readonly foreign?: true;
};

export function isMark(value: unknown): value is Mark {
  const { inode, pos, file, head, tail, held } = value as Partial<Mark>;
  if (typeof (held ?? '') !== 'string') return false;
  const hasChecksums = Array.isArray(head) && head.length === 2 && (tail === null || typeof tail === 'number');
  return typeof inode === 'string' && typeof file === 'string' && Number.isSafeInteger(pos) && hasChecksums;
}

/** Each field is named, so that all marks have one shape. Spreads of many shapes are slow and take more memory. */
export function amended(mark: Mark, changes: Partial<Mark>): Mark {
  const copy = {
    inode: mark.inode,
    pos: mark.pos,
    file: mark.file,
    head: mark.head,
    tail: mark.tail,
    held: mark.held,
    heldFrom: mark.heldFrom,
    size: mark.size,
    end: mark.end,
    middle: mark.middle,
    modifiedAt: mark.modifiedAt,
    packedSize: mark.packedSize,
    born: mark.born,
    origin: mark.origin,
    target: mark.target,
    at: mark.at,
    rotated: mark.rotated,
    gone: mark.gone,
    skipped: mark.skipped,
    foreign: mark.foreign,
  } satisfies Record<keyof Mark, unknown>;
  return Object.assign(copy, changes);
}

export function areAlike(mark: Mark, other: Mark): boolean {
  const isSame = (a: unknown, b: unknown): boolean =>
    a === b || (Array.isArray(a) && Array.isArray(b) && a[0] === b[0] && a[1] === b[1]);
  const fields = Object.keys(amended(mark, {})) as (keyof Mark)[];
  return fields.every((field) => isSame(mark[field], other[field]));
}

/** In place of an inode that is known to hold something else now. */
export const NO_INODE = '';

/** An offset, and the checksum of the bytes before it. */
export type Checkpoint = readonly [offset: number, checksum: number];

/** All that is known of the content. A file holds the generation if it agrees with each. */
export function checkpointsOf({ head, middle = NO_HEAD, pos, tail, size = 0, end }: Mark): Checkpoint[] {
  const points: [number, number | null | undefined][] = [[...head], [...middle], [pos, tail], [size, end]];
  return points.filter((point): point is [number, number] => point[0] > 0 && typeof point[1] === 'number');
}

/** For two marks of one generation. `fd` is its file, if that is open and no archive. */
export function isBefore(mark: Mark, other: Mark, fd: number | undefined): boolean {
  const isFurther = other.pos > mark.pos || (other.pos === mark.pos && (!other.held || other.held === mark.held));
  // A power cut can take the last lines from the file, and others may then be written in their place.
  return isFurther && (fd === undefined || tailAt(fd, other.pos) === other.tail);
}

/** The length that it is known to have had. */
export function lengthOf({ head, pos, size = 0 }: Mark): number {
  return Math.max(head[0], pos, size);
}

/** No banner that all generations begin with is longer. */
export const BANNER_BYTES = 64 << 10;

/** A deleted file's inode goes to the next file, which may begin with all that is known of a short generation. */
export function isInodeReused(mark: Mark, file: { readonly inode: string; readonly born: number }): boolean {
  return file.inode === mark.inode && file.born !== (mark.born ?? file.born) && lengthOf(mark) < BANNER_BYTES;
}

/** The middle checksum lies at a power of two, so that it is taken again only when the file has doubled. */
export function withMiddle(mark: Mark, fd: number, size: number): Mark {
  const offset = 2 ** Math.floor(Math.log2(size / 2));
  if (offset <= FINGERPRINT_BYTES || offset === mark.middle?.[0]) return mark;
  const checksum = settledTailAt(fd, offset);
  if (typeof checksum === 'number') return amended(mark, { middle: [offset, checksum] });
  const startsWithHole = mark.head[0] === 0 && lengthOf(mark) > 0;
  return startsWithHole && !mark.middle ? amended(mark, { middle: afterHole(fd, size) }) : mark;
}

/** A writer that keeps its offset through a truncation leaves a hole, so the first text after that stands for the head. */
function afterHole(fd: number, size: number): Checkpoint | undefined {
  let [inHole, inText] = [0, size];
  let checksum = settledTailAt(fd, size);
  while (typeof checksum === 'number' && inText - inHole > FINGERPRINT_BYTES) {
    const offset = Math.floor((inHole + inText) / 2);
    const there = settledTailAt(fd, offset);
    if (typeof there === 'number') [inText, checksum] = [offset, there];
    else inHole = offset;
  }
  return typeof checksum === 'number' && size > 0 ? [inText, checksum] : undefined;
}

/** `mark` brought up to date with a plain file of `size` bytes, or undefined if that no longer holds its content. */
export function extend(mark: Mark, fd: number, size: number, modifiedAt: number): Mark | undefined {
  // The new checksums are taken first, so the old ones vouch that no truncation came between.
  const end = size >= lengthOf(mark) ? settledTailAt(fd, size) : undefined;
  const { middle } = withMiddle(mark, fd, size);
  const head = extendHead(fd, mark.head);
  if (end === undefined || !head) return undefined;
  const tail = mark.pos === mark.size && mark.end === mark.tail ? undefined : tailAt(fd, mark.pos);
  if (tail !== undefined && tail !== (mark.tail ?? tail)) return undefined;
  if (typeof mark.end === 'number' && tailAt(fd, mark.size ?? 0) !== mark.end) return undefined;
  return amended(mark, { head, middle, tail: tail ?? mark.tail, size, end, modifiedAt });
}
