// What `journalctl --output=export` prints. A field is NAME=value and a line feed; or NAME, a line feed, a length in
// eight bytes, the value and a line feed. An empty line ends an entry.
import { ByteWriter, characterBoundary, LINE_FEED, NO_BYTES } from '../../native-free/bytes/index.ts';
import { addTo } from '../../native-free/collections/lists.ts';
import { MAX_LINE_BYTES } from '../event/lines.ts';

/** The values of each field, mostly one. They are views of the stream's chunks. */
export type JournalEntry = Map<string, Buffer[]>;

export const MESSAGE = 'MESSAGE';
/** A core dump can be a field. Past `entry`, a field keeps only `least`. */
const MAX_BYTES = { message: MAX_LINE_BYTES, field: 1 << 20, entry: 2 * MAX_LINE_BYTES, least: 1024 };
const MAX_NAME_BYTES = 256;
const NAME = /^\w+$/;
/** Such as `-- No entries --`. */
const NOTE = /^-- .* --$/;
const EQUALS = 0x3d;
const LENGTH_BYTES = 8;

export class JournalExportError extends Error {}

export class JournalExportReader {
  /** The start of a field, of which the last chunk had too little. */
  #rest = NO_BYTES;
  #entry: JournalEntry = new Map();
  #entryBytes = 0;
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
        if (this.#entry.size > 0) entries.push(this.#entry);
        [this.#entry, this.#entryBytes] = [new Map(), 0];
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
    while (end < limit && bytes[end] !== EQUALS && bytes[end] !== LINE_FEED) end++;
    if (end === bytes.length) return undefined;
    const name = bytes.toString('latin1', start, end);
    if (NOTE.test(name) && bytes[end] === LINE_FEED) return end + 1;
    if (end === limit || !NAME.test(name))
      throw new JournalExportError(`printed ${JSON.stringify(name.slice(0, 40))}, which is not the name of a field`);
    const isCounted = bytes[end] === LINE_FEED;
    const valueStart = end + 1 + (isCounted ? LENGTH_BYTES : 0);
    if (valueStart > bytes.length) return undefined;
    this.#name = name;
    this.#left = isCounted ? Number(bytes.readBigUInt64LE(end + 1)) : undefined;
    return valueStart;
  }

  #readValue(name: string, bytes: Buffer, start: number): number {
    const lineFeed = this.#left === undefined ? bytes.indexOf(LINE_FEED, start) : start + this.#left;
    const isWhole = lineFeed >= 0 && lineFeed < bytes.length;
    const end = isWhole ? lineFeed : bytes.length;
    const ofField = this.#entryBytes > MAX_BYTES.entry ? MAX_BYTES.least : MAX_BYTES.field;
    const limit = name === MESSAGE && !this.#entry.has(name) ? MAX_BYTES.message : ofField;
    let value = bytes.subarray(start, end);
    if (!isWhole) this.#parts ??= new ByteWriter();
    if (this.#parts) {
      this.#parts.bytes(value.subarray(0, limit + 1 - this.#parts.length));
      value = this.#parts.view();
    }
    if (this.#left !== undefined) this.#left -= end - start;
    if (!isWhole) return end;

    if (value.length > limit) {
      value = value.subarray(0, characterBoundary(value, limit));
      this.onCut(name);
    }
    addTo(this.#entry, name, value);
    this.#entryBytes += value.length;
    this.#name = this.#parts = undefined;
    return end + 1;
  }
}
