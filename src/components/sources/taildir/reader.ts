import { setImmediate as nextTurn } from 'node:timers/promises';
import { monotonicMs } from '../../../../native-free/async/clock.ts';
import { UTF_8 } from '../../../config/charset.ts';
import { contentAt, type FileHandle, FileWindow } from '../../../engines/file-reading/file-window.ts';
import { FINGERPRINT_BYTES, hasHead, tailIn } from '../../../engines/file-reading/fingerprint.ts';
import { type Batch, EMPTY_BATCH } from '../../../event/index.ts';
import { LineSplitter, type Lines } from '../../../event/lines.ts';
import { encodingOf, hasLoneReturn, indexOfAligned, TextDecoding } from '../../../formats/text/text-decoding.ts';
import { type Closing, ContainerEvents, type ContainerLines, END_ALL, LEAVE_OPEN } from './container-events.ts';
import type { Generation, TextState } from './generation.ts';
import type { Mark } from './mark.ts';
import type { Multiline } from './multiline.ts';
import { joinRecords } from './records.ts';

/** A network file system can show zeros where text will be. They get this long to turn into it. */
const ZERO_SETTLE_MS = { atStart: 1500, elsewhere: 5000 };
/** In a file that has not changed for this long they are real, even allowing for a server's clock. */
const OLD_FILE_MS = 10 * 60_000;
/** This many zero characters at the start of a line are a hole, left by a writer that kept its offset through a truncation. */
const HOLE_CHARACTERS = 4;
const HOLE_STEP_BYTES = 1 << 20;
const ZEROS = Buffer.alloc(HOLE_CHARACTERS * 4);
const PLAIN_LINE_FEED = Buffer.from('\n');
const LONGEST_MARK_BYTES = 4;

export interface Reading {
  readonly batch: Batch;
  readonly isPiece: boolean;
  /** Where the first `count` events end in the content. */
  offsetAfter(count: number): number;
  /** The checksum of the bytes before that. */
  tailAfter(count: number): number;
  /** The mark's `held` then. Without this, it stays as it is. */
  heldAfter?(count: number): string | undefined;
}

/** Why nothing was read: the file has no complete record, no longer holds what was read, or shows fresh zeros. */
export type Halt = 'end' | 'replaced' | 'zeros';

/** How finished the end of a file is: not at all, up to its last line feed, or wholly. */
export type Ending = 'open' | 'record' | 'file';

const noLinesAt = (start: number): Lines => ({ batch: EMPTY_BATCH, endOf: () => start, isPiece: false });

function skipTo(pos: number, tail: number): Reading {
  return { batch: EMPTY_BATCH, isPiece: false, offsetAfter: () => pos, tailAfter: () => tail };
}

/** The offset of the first byte from `position` on that is not zero; undefined if there is none. */
async function endOfHole(handle: FileHandle, position: number): Promise<number | undefined> {
  const buffer = Buffer.allocUnsafeSlow(HOLE_STEP_BYTES);
  const zeros = Buffer.alloc(HOLE_STEP_BYTES);
  for (let at = position; ; at += HOLE_STEP_BYTES) {
    const bytes = await contentAt(handle, buffer, at);
    if (!bytes.equals(zeros.subarray(0, bytes.length))) return at + bytes.findIndex((byte) => byte !== 0);
    if (bytes.length < HOLE_STEP_BYTES) return undefined;
    await nextTurn();
  }
}

/** Reading stops at a zero character that may yet change, and at a hole. Other zeros are data. */
function usableEnd(bytes: Buffer, start: number, trustedUpTo: number, lineFeed: Buffer): number {
  const width = lineFeed.length;
  const zero = ZEROS.subarray(0, width);
  if (indexOfAligned(bytes, zero, start, width) < 0) return bytes.length;
  const hole = ZEROS.subarray(0, HOLE_CHARACTERS * width);
  if (bytes.subarray(start, start + hole.length).equals(hole)) return start;
  const trusted = start + Math.ceil(Math.max(0, Math.min(trustedUpTo, bytes.length) - start) / width) * width;
  const fresh = indexOfAligned(bytes, zero, trusted, width);
  const end = fresh < 0 ? bytes.length : fresh;
  const beforeHole = indexOfAligned(bytes.subarray(0, end), Buffer.concat([lineFeed, hole]), start, width);
  return beforeHole < 0 ? end : beforeHole + width;
}

/** Reads the next records of a generation. It holds nothing back between calls: what is unfinished is read again. */
export class TailReader {
  readonly #window = new FileWindow();
  readonly #splitter = new LineSplitter();
  readonly #firstBytes = Buffer.alloc(LONGEST_MARK_BYTES);

  constructor(
    private readonly charset: string | undefined,
    private readonly multiline: Multiline | undefined,
    private readonly onRunaway: () => void,
    private readonly containers?: ContainerEvents,
  ) {}

  /** The result is valid until the next call. */
  async read(
    generation: Generation,
    handle: FileHandle,
    ending: Ending,
    closing = LEAVE_OPEN,
  ): Promise<Reading | Halt> {
    if (!generation.text?.isSettled) generation.text = await this.#examine(handle);
    const { mark, text } = generation;
    const lineFeed = text.decoding?.lineFeed ?? PLAIN_LINE_FEED;
    // The bytes before the position come in the same read, so a truncation cannot slip in between check and use.
    const behind = Math.min(mark.pos, FINGERPRINT_BYTES);
    const base = mark.pos - behind;
    // Flume leaves its position inside the line feed of UTF-16LE.
    const start = mark.pos === 0 ? text.markBytes : behind + (-mark.pos & (lineFeed.length - 1));
    const outcome = await this.#window.read(
      handle,
      base,
      (all, atEnd, isLargest): Reading | Halt | 'hole' | undefined => {
        if (all.length < behind || tailIn(all, behind) !== mark.tail) return 'replaced';
        if (base === 0 && !hasHead(all, mark.head)) return 'replaced';
        // Otherwise a file with nothing but its byte order mark would seem to have unread bytes.
        if (mark.pos === 0 && start > 0 && all.length === start) return skipTo(start, tailIn(all, start));
        const end = usableEnd(all, start, text.zerosTrustedUpTo - base, lineFeed);
        const isCut = end < all.length;
        const trustsZero = isCut && base + end < text.zerosTrustedUpTo;
        if (isCut && end === start) return trustsZero ? 'hole' : 'zeros';
        const isWhole = atEnd && !isCut;
        const raw = this.#cut(text, all.subarray(0, end), start, atEnd, isWhole && ending === 'file');
        const lines: (Lines & Partial<ContainerLines>) | undefined = this.containers
          ? this.#unwrap(
              mark.held,
              raw ?? noLinesAt(start),
              trustsZero ? END_ALL : isWhole ? closing : LEAVE_OPEN,
              isLargest,
            )
          : raw && this.#join(raw, isLargest || (isWhole && ending !== 'open') || trustsZero);
        if (!lines) return isCut ? 'zeros' : undefined;
        const offsetAfter = (count: number): number => base + lines.endOf(count);
        const tailAfter = (count: number): number => tailIn(all, lines.endOf(count));
        return { batch: lines.batch, isPiece: lines.isPiece, offsetAfter, tailAfter, heldAfter: lines.heldAfter };
      },
    );
    return outcome === 'hole' ? this.#skipHole(handle, base + start, lineFeed.length) : (outcome ?? 'end');
  }

  /** The lines that a mark holds, as events, when nothing will be added to them. */
  readHeld({ held = '', pos, tail }: Mark): Reading {
    const containers = this.containers ?? new ContainerEvents(0, undefined, this.onRunaway);
    const lines = containers.next(held, noLinesAt(0), END_ALL);
    return {
      ...skipTo(pos, tail ?? 0),
      batch: lines?.batch ?? EMPTY_BATCH,
      heldAfter: (count) => lines?.heldAfter(count),
    };
  }

  async #examine(handle: FileHandle): Promise<TextState> {
    const first = await contentAt(handle, this.#firstBytes, 0);
    const { charset = UTF_8, markBytes } = encodingOf(first, this.charset);
    return {
      markBytes,
      // A file that is followed cannot be set aside for one bad byte, as a spooled one can.
      decoding: charset === UTF_8 ? undefined : await TextDecoding.load(charset, 'REPLACE'),
      isSettled: first.length === LONGEST_MARK_BYTES,
      zerosTrustedUpTo: handle.unpacker ? Number.POSITIVE_INFINITY : 0,
      hasLoneReturns: false,
    };
  }

  #cut(text: TextState, bytes: Buffer, start: number, atEnd: boolean, endsLine: boolean): Lines | undefined {
    const { decoding } = text;
    const splitter = this.#splitter;
    const raw = decoding ? decoding.next(splitter, bytes, start, endsLine, 0) : splitter.next(bytes, start, endsLine);
    // Before the end of the file, a larger read may yet find the line feed.
    if (raw ? raw.isPiece || (endsLine && raw.batch.count === 1) : atEnd) {
      const unfinished = raw?.batch.body(0) ?? decoding?.peek(bytes.subarray(start)) ?? bytes.subarray(start);
      text.hasLoneReturns ||= hasLoneReturn(unfinished);
    }
    return raw;
  }

  #join(raw: Lines, endsRecord: boolean): Lines | undefined {
    const lines = { batch: this.#splitter.withoutCarriageReturns(raw.batch), endOf: raw.endOf, isPiece: raw.isPiece };
    return this.multiline ? joinRecords(lines, this.multiline, endsRecord, this.onRunaway) : lines;
  }

  #unwrap(held: string | undefined, raw: Lines, closing: Closing, isLargest: boolean): ContainerLines | undefined {
    const lines = this.containers?.next(held, raw, closing);
    if (lines || !isLargest) return lines;
    const piece = this.containers?.next(held, raw, END_ALL);
    return piece && { ...piece, isPiece: true };
  }

  async #skipHole(handle: FileHandle, from: number, width: number): Promise<Reading | Halt> {
    const end = await endOfHole(handle, from);
    if (end === undefined) return 'end';
    const pos = end - ((end - from) % width);
    const behind = Math.min(pos, FINGERPRINT_BYTES);
    const tail = tailIn(await contentAt(handle, Buffer.allocUnsafe(behind), pos - behind), behind);
    return skipTo(pos, tail);
  }
}

/** Call when a read has halted at zeros. Returns how long to wait before the next; after that they count as real. */
export function waitForZeros({ mark }: Generation, text: TextState): number {
  const now = monotonicMs();
  text.zerosSeen ??= { atMs: now, size: mark.size ?? 0 };
  const settleMs = mark.pos === 0 ? ZERO_SETTLE_MS.atStart : ZERO_SETTLE_MS.elsewhere;
  const isOld = Date.now() - (mark.modifiedAt ?? 0) > OLD_FILE_MS;
  const leftMs = isOld ? 0 : text.zerosSeen.atMs + settleMs - now;
  if (leftMs > 0) return leftMs;
  text.zerosTrustedUpTo = text.zerosSeen.size;
  text.zerosSeen = undefined;
  return 0;
}
