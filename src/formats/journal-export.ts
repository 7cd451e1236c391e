// What `journalctl --output=export` prints. A field is NAME=value and a line feed; or NAME, a line feed, a length in
// eight bytes, the value and a line feed. An empty line ends an entry.
import { ByteWriter, characterBoundary, LINE_FEED, NO_BYTES } from '../../native-free/bytes/index.ts';
import { MAX_LINE_BYTES } from '../event/lines.ts';

/** Its value is a range of one of the stream's chunks. A view of each value would cost more than reading it. */
export interface JournalField {
  readonly name: string;
  readonly data: Buffer;
  readonly start: number;
  readonly end: number;
}

/** A name may stand in it several times. */
export type JournalEntry = JournalField[];

export const MESSAGE = 'MESSAGE';
/** A core dump can be a field. Past `entry`, a field keeps only `least`. */
const MAX_BYTES = { message: MAX_LINE_BYTES, field: 1 << 20, entry: 2 * MAX_LINE_BYTES, least: 1024 };
const MAX_NAME_BYTES = 256;
const NAME = /^\w+$/;
/** Such as `-- No entries --`. */
const NOTE = /^-- .* --$/;
const EQUALS = 0x3d;
const LENGTH_BYTES = 8;
const NAME_SLOTS = 1024;
/** Up to here a loop finds a line feed sooner than `indexOf`. */
const SHORT_VALUE_BYTES = 40;

/** The field's value; its values on a line each, if it has several. */
export function textOf(entry: JournalEntry, wanted: string): string | undefined {
  let text: string | undefined;
  for (const { name, data, start, end } of entry)
    if (name === wanted) text = (text === undefined ? '' : `${text}\n`) + data.toString('utf8', start, end);
  return text;
}

export class JournalExportError extends Error {}

function lineFeedIn(bytes: Buffer, start: number): number {
  const near = Math.min(bytes.length, start + SHORT_VALUE_BYTES);
  for (let at = start; at < near; at++) if (bytes[at] === LINE_FEED) return at;
  return bytes.indexOf(LINE_FEED, near);
}

function spells(name: string, bytes: Buffer, start: number, end: number): boolean {
  if (name.length !== end - start) return false;
  for (let at = start; at < end; at++) if (bytes[at] !== name.charCodeAt(at - start)) return false;
  return true;
}

export class JournalExportReader {
  /** The start of a field, of which the last chunk had too little. */
  #rest = NO_BYTES;
  #entry: JournalEntry = [];
  #entryBytes = 0;
  #hasMessage = false;
  /** Valid names by their hash, so that a string is made and checked only for a new one. */
  readonly #names = new Array<string>(NAME_SLOTS).fill(MESSAGE);
  /** The field whose value is being read. */
  #name: string | undefined;
  /** How much of a counted value is still to come; undefined if a line feed ends it. */
  #left: number | undefined;
  /** The parts of a value that spans chunks. */
  #parts: ByteWriter | undefined;

  constructor(private readonly onCut: (name: string) => void) {}

  /** The entries that `chunk` finishes. */
  push(chunk: Buffer): JournalEntry[] {
    const bytes = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk;
    const entries: JournalEntry[] = [];
    let at = 0;
    while (at < bytes.length) {
      if (this.#name !== undefined) at = this.#readValue(this.#name, bytes, at);
      else if (bytes[at] === LINE_FEED) {
        if (this.#entry.length > 0) entries.push(this.#entry);
        this.#entry = [];
        this.#entryBytes = 0;
        this.#hasMessage = false;
        at++;
      } else {
        const next = this.#readName(bytes, at);
        if (next === undefined) break;
        at = next;
      }
    }
    this.#rest = bytes.subarray(at);
    return entries;
  }

  /** Returns where to go on, if the bytes reach that far. */
  #readName(bytes: Buffer, start: number): number | undefined {
    const limit = Math.min(bytes.length, start + MAX_NAME_BYTES);
    let end = start;
    let slot = 0;
    while (end < limit && bytes[end] !== EQUALS && bytes[end] !== LINE_FEED)
      slot = (slot * 31 + bytes[end++]) & (NAME_SLOTS - 1);
    if (end === bytes.length) return undefined;
    if (!spells(this.#names[slot], bytes, start, end)) {
      const name = bytes.toString('latin1', start, end);
      if (NOTE.test(name) && bytes[end] === LINE_FEED) return end + 1;
      if (end === limit || !NAME.test(name))
        throw new JournalExportError(`printed ${JSON.stringify(name.slice(0, 40))}, which is not the name of a field`);
      this.#names[slot] = name;
    }
    const isCounted = bytes[end] === LINE_FEED;
    const valueStart = end + 1 + (isCounted ? LENGTH_BYTES : 0);
    if (valueStart > bytes.length) return undefined;
    this.#name = this.#names[slot];
    this.#left = isCounted ? Number(bytes.readBigUInt64LE(end + 1)) : undefined;
    return valueStart;
  }

  #readValue(name: string, bytes: Buffer, start: number): number {
    const lineFeed = this.#left === undefined ? lineFeedIn(bytes, start) : start + this.#left;
    const isWhole = lineFeed >= 0 && lineFeed < bytes.length;
    const end = isWhole ? lineFeed : bytes.length;
    const ofField = this.#entryBytes > MAX_BYTES.entry ? MAX_BYTES.least : MAX_BYTES.field;
    const limit = name === MESSAGE && !this.#hasMessage ? MAX_BYTES.message : ofField;
    if (!isWhole) this.#parts ??= new ByteWriter();
    const parts = this.#parts;
    parts?.bytes(bytes, start, Math.min(end, start + limit + 1 - parts.length));
    if (this.#left !== undefined) this.#left -= end - start;
    if (!isWhole) return end;

    const field = parts ? { name, data: parts.buffer, start: 0, end: parts.length } : { name, data: bytes, start, end };
    if (field.end - field.start > limit) {
      field.end = characterBoundary(field.data, field.start + limit);
      this.onCut(name);
    }
    this.#entry.push(field);
    this.#entryBytes += field.end - field.start;
    this.#hasMessage ||= name === MESSAGE;
    this.#name = this.#parts = undefined;
    return end + 1;
  }
}
