// Syslog messages into a batch, with Flume's headers.
import { ByteWriter } from '../../../native-free/byte-writer.ts';
import { LINE_FEED, withRoom } from '../../../native-free/bytes.ts';
import { Batch, NO_HEADERS } from '../../event/batch.ts';
import { type Column, NumberColumnBuilder, TextColumn, TextColumnBuilder, textColumnOf } from '../../event/columns.ts';
import type { MessageTarget, Piece } from './framer.ts';
import { NONE, SyslogHeader } from './header.ts';

export const FIELDS = ['priority', 'version', 'timestamp', 'hostname'] as const;
export type Field = (typeof FIELDS)[number];

export interface DecoderOptions {
  /** Flume's multiport source has a parser of its own; docs/network.md lists where its events differ. */
  readonly dialect: 'single' | 'multiport';
  /** The parts of the header that stay in the body. */
  readonly keepFields: 'all' | readonly Field[];
  /** For a host that is not ASCII; UTF-8 unless set. */
  readonly decodeHost?: (bytes: Buffer) => string;
  readonly now?: () => number;
}

const STATUS = 'flume.syslog.status';
/** Room for the usual read, and the start of a message before it. */
const STAGING_BYTES = 320 << 10;
const [DASH] = Buffer.from('-');

/** Each number up to the largest priority, as the entry with that code. */
const NUMERALS = textColumnOf(1000, String);

/** A column of small numbers, which needs no text of its own. */
class NumeralColumnBuilder {
  #codes: Uint32Array = new Uint32Array(1024);
  #largest = NONE;

  /** Every event must be set, if only to `NONE`. */
  set(index: number, value: number): void {
    if (index === this.#codes.length) this.#codes = withRoom(this.#codes, index + 1);
    // As an unsigned word, `NONE` is `ABSENT`.
    this.#codes[index] = value;
    if (value > this.#largest) this.#largest = value;
  }

  /** Undefined if no event has a value. */
  take(count: number): TextColumn | undefined {
    const entries = this.#largest + 1;
    this.#largest = NONE;
    if (entries === 0) return undefined;
    return new TextColumn(this.#codes.subarray(0, count), NUMERALS.offsets.subarray(0, entries + 1), NUMERALS.data);
  }
}

/** Stage bytes and add the messages in them, as often as wanted and from any sender; then finish. */
export class SyslogDecoder implements MessageTarget {
  count = 0;
  /** Of the events since the last `finish`. */
  invalidCount = 0;
  incompleteCount = 0;
  readonly #options: DecoderOptions;
  readonly #isMultiport: boolean;
  readonly #header: SyslogHeader;
  /** The staged bytes and then the bodies, since a move within one buffer is the cheapest copy. */
  readonly #data = new ByteWriter(0);
  #offsets: Uint32Array = new Uint32Array(1024);
  #nowMs = 0;
  readonly #facilities = new NumeralColumnBuilder();
  readonly #severities = new NumeralColumnBuilder();
  readonly #priorities = new NumeralColumnBuilder();
  readonly #versions = new NumeralColumnBuilder();
  readonly #times = new NumberColumnBuilder();
  readonly #hosts = new TextColumnBuilder();
  readonly #statuses = new TextColumnBuilder();

  constructor(options: DecoderOptions) {
    this.#options = options;
    this.#isMultiport = options.dialect === 'multiport';
    this.#header = new SyslogHeader(this.#isMultiport ? 'UTC' : 'local');
  }

  stage(parts: readonly Uint8Array[]): Buffer {
    const data = this.#data;
    const size = parts.reduce((sum, { length }) => sum + length, 0);
    if (this.count === 0) {
      data.reset();
      this.#offsets[0] = 0;
    }
    if (size > this.#offsets[0]) this.#moveBodies(Math.max(size, STAGING_BYTES) - this.#offsets[0]);
    let at = 0;
    for (const part of parts) {
      data.buffer.set(part, at);
      at += part.length;
    }
    this.#nowMs = (this.#options.now ?? Date.now)();
    this.#header.setNow(this.#nowMs);
    return data.buffer.subarray(0, size);
  }

  get bodyBytes(): number {
    return this.#offsets[this.count] - this.#offsets[0];
  }

  add(start: number, end: number, piece: Piece): void {
    const header = this.#header;
    const data = this.#data;
    const index = this.count;
    // A message of RFC 3164 without a host has its tag there, such as `sshd[411]:`, which must stay in the body.
    const hasHeader =
      piece !== 'rest' &&
      header.read(data.buffer, start, end) &&
      (header.hostIsPlain || header.version !== NONE || this.#isMultiport);
    const isValid = hasHeader || (piece !== 'rest' && header.priority !== NONE && !this.#isMultiport);
    const otherwise = this.#isMultiport ? NONE : 0;
    this.#facilities.set(index, isValid ? header.priority >> 3 : otherwise);
    this.#severities.set(index, isValid ? header.priority & 7 : otherwise);
    this.#priorities.set(index, hasHeader ? header.priority : NONE);
    this.#versions.set(index, hasHeader ? header.version : NONE);
    if (hasHeader) this.#addTimeAndHost(index);
    if (!isValid || piece === 'head') this.#flag(index, isValid, piece);

    const { keepFields } = this.#options;
    if (!hasHeader || keepFields === 'all' || header.hostEnd + 1 === end) data.repeat(start, end);
    else {
      if (keepFields.length > 0) this.#addFields(keepFields, start);
      data.repeat(header.hostEnd + 1, end);
    }
    data.byte(LINE_FEED);
    if (++this.count === this.#offsets.length) this.#offsets = withRoom(this.#offsets, this.count + 1);
    this.#offsets[this.count] = data.length;
  }

  /** The batch is valid until the next `stage`. */
  finish(): Batch {
    const { count } = this;
    const columns = new Map<string, Column>();
    const include = (name: string, column: Column | undefined): void => {
      if (column) columns.set(name, column);
    };
    include('Facility', this.#facilities.take(count));
    include('Severity', this.#severities.take(count));
    include(this.#isMultiport ? 'Priority' : 'priority', this.#priorities.take(count));
    include(this.#isMultiport ? 'Version' : 'version', this.#versions.take(count));
    include('timestamp', this.#times.finish(count));
    include('host', this.#hosts.finish(count));
    if (this.invalidCount + this.incompleteCount > 0) include(STATUS, this.#statuses.finish(count));
    this.#times.reset();
    this.#hosts.reset();
    this.#statuses.reset();
    this.count = this.invalidCount = this.incompleteCount = 0;
    return new Batch(this.#data.view(), this.#offsets.subarray(0, count + 1), { ...NO_HEADERS, columns });
  }

  #moveBodies(distance: number): void {
    const data = this.#data;
    data.reserve(distance).copyWithin(this.#offsets[0] + distance, this.#offsets[0], data.length);
    data.length += distance;
    for (let index = 0; index <= this.count; index++) this.#offsets[index] += distance;
  }

  #addTimeAndHost(index: number): void {
    const { timeMs, hostStart, hostEnd, hostIsPlain } = this.#header;
    const bytes = this.#data.buffer;
    this.#times.set(index, this.#isMultiport && Number.isNaN(timeMs) ? this.#nowMs : timeMs);
    if (!hostIsPlain) {
      const host = bytes.subarray(hostStart, hostEnd);
      this.#hosts.set(index, this.#options.decodeHost?.(host) ?? host.toString());
    } else if (this.#isMultiport || hostEnd - hostStart > 1 || bytes[hostStart] !== DASH) {
      this.#hosts.setBytes(index, bytes, hostStart, hostEnd);
    }
  }

  #flag(index: number, isValid: boolean, piece: Piece): void {
    this.#statuses.set(index, isValid ? 'Incomplete' : 'Invalid');
    if (piece === 'head') this.incompleteCount++;
    if (!isValid) this.invalidCount++;
  }

  /** Each field is copied with the blank behind it. */
  #addFields(fields: readonly Field[], start: number): void {
    const { priorityEnd, version, timeStart, hostStart, hostEnd } = this.#header;
    const data = this.#data;
    if (fields.includes('priority')) data.repeat(start, priorityEnd);
    if (fields.includes('version') && version !== NONE) data.repeat(priorityEnd, timeStart);
    if (fields.includes('timestamp')) data.repeat(timeStart, hostStart);
    if (fields.includes('hostname')) data.repeat(hostStart, hostEnd + 1);
  }
}
