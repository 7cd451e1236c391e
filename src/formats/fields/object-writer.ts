// Writes the fields that a parser finds in a line as one JSON object, and notes the event's time.
import type { ByteWriter } from '../../../native-free/bytes/index.ts';
import { leaseWriter } from '../../../native-free/kernels/workspace.ts';
import type { StringMembers } from '../../../native-free/text/json/string-members.ts';
import { writeJsonString } from '../../../native-free/text/json/write-string.ts';
import { digitsAfterMillis, type TimeReader } from './time.ts';

export const FIELD_TYPES = ['string', 'int', 'float', 'boolean', 'timestamp'] as const;
export type FieldType = (typeof FIELD_TYPES)[number];

export interface Field {
  readonly name: string;
  /** The quoted name and a colon. */
  readonly key: Buffer;
  readonly type: FieldType;
  /** Whether it holds the event's time. */
  readonly isTime: boolean;
}

/** Hands the fields of one line of valid UTF-8 to the writer that it was made for. False if the line does not fit. */
export type LineParser = (data: Buffer, start: number, end: number) => boolean;

const [OPEN, CLOSE, COMMA, DASH, ZERO, SPACE] = Buffer.from('{},-0 ');
const NULL = Buffer.from('null');
/** Groups: the sign, the whole part without leading zeros, the fraction and the exponent. */
const DECIMAL = /^(?:\+|(-))?(?=\.?\d)0*([1-9]\d*)?(?:\.(\d*))?(e[+-]?\d+)?$/i;
const TRUTHS = new Map(
  ['true t yes y on 1', 'false f no n off 0'].flatMap((words) =>
    words.split(' ').map((word, _, [json]) => [word, json]),
  ),
);

export function isDigits(data: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if ((data[at] ^ ZERO) > 9) return false;
  return end > start;
}

/** Logs write an absent value as nothing or as a dash. */
export const isAbsent = (data: Uint8Array, start: number, end: number): boolean =>
  end === start || (end === start + 1 && data[start] === DASH);

/** The JSON for a value that is not plain digits. Numbers stay text throughout, so that they keep every digit. */
function converted(text: string, type: FieldType): string | undefined {
  if (text === '' || text === '-') return 'null';
  if (type === 'boolean') return TRUTHS.get(text.toLowerCase());
  const match = DECIMAL.exec(text);
  if (!match) return undefined;
  const [, sign = '', whole = '0', fraction = '', exponent = ''] = match;
  if (type === 'int') return exponent || /[1-9]/.test(fraction) ? undefined : sign + whole;
  return `${sign}${whole}.${fraction || '0'}${exponent}`;
}

export class ObjectWriter {
  readonly out: ByteWriter = leaseWriter();
  /** Of the object in hand; NaN if it has none. */
  timeMs = Number.NaN;
  /** Whether a value of the object in hand did not fit its type, and was written as a string. */
  hasMistyped = false;
  /** Counts the batches, so that a parser can tell whether what it has read ahead is still valid. */
  batchNumber = 0;
  #start = 0;
  #lastTime = { epochMs: Number.NaN, json: NULL };

  constructor(
    private readonly types: ReadonlyMap<string, FieldType>,
    private readonly timeField: string | undefined,
    private readonly readTime: TimeReader,
  ) {}

  /** The user's type for the name counts before the format's own. */
  field(name: string, ownType: FieldType = 'string'): Field {
    const key = Buffer.from(`${JSON.stringify(name)}:`);
    return { name, key, type: this.types.get(name) ?? ownType, isTime: name === this.timeField };
  }

  beginBatch(): void {
    this.batchNumber++;
    this.out.reset();
  }

  /** Starts an object at this place in `out`, and forgets what lies behind it. */
  begin(start: number): void {
    this.#start = this.out.length = start;
    this.timeMs = Number.NaN;
    this.hasMistyped = false;
  }

  /** Forgets the fields so far. */
  restart(): void {
    this.begin(this.#start);
  }

  end(): void {
    if (this.out.length === this.#start) this.out.byte(OPEN);
    this.out.byte(CLOSE);
  }

  /** Adds a value that is JSON already. */
  json(field: Field, json: Uint8Array = NULL): void {
    this.#key(field);
    this.out.bytes(json);
  }

  /** Adds the members that are noted, if any. Their values lie in that range. */
  members(noted: StringMembers, data: Buffer, start: number, end: number): void {
    if (noted.count === 0) return;
    this.#separate();
    noted.write(this.out, data, start, end);
  }

  /** Adds a time as ISO 8601 in UTC, with the precision of the text that it was read from. */
  time(field: Field, epochMs: number, data: Buffer, start: number, end: number): void {
    if (field.isTime) this.timeMs = epochMs;
    if (epochMs !== this.#lastTime.epochMs)
      this.#lastTime = { epochMs, json: Buffer.from(JSON.stringify(new Date(epochMs))) };
    this.json(field, this.#lastTime.json);
    const digits = digitsAfterMillis(data, start, end, epochMs);
    if (digits === '') return;
    this.out.length -= 'Z"'.length;
    this.out.text(`${digits}Z"`);
  }

  /** Adds a value in the field's type. False if it does not fit that, and was added as a string. */
  value(field: Field, data: Buffer, start: number, end: number): boolean {
    const { type } = field;
    if (field.isTime && type !== 'timestamp') this.timeMs = this.#timeIn(data, start, end);
    if (type !== 'string' && this.#addTyped(field, data, start, end)) return true;
    this.#key(field);
    writeJsonString(this.out, data, start, end);
    this.hasMistyped ||= type !== 'string';
    return type === 'string';
  }

  #addTyped(field: Field, data: Buffer, start: number, end: number): boolean {
    if (isAbsent(data, start, end)) this.json(field);
    else if (field.type === 'timestamp') {
      const epochMs = this.#timeIn(data, start, end);
      if (Number.isNaN(epochMs)) return false;
      this.time(field, epochMs, data, start, end);
    } else if (field.type === 'int' && isDigits(data, start, end) && (data[start] !== ZERO || end === start + 1)) {
      this.#key(field);
      this.out.bytes(data, start, end);
    } else {
      const json = converted(data.toString('latin1', start, end).trim(), field.type);
      if (json === undefined) return false;
      this.#key(field);
      this.out.text(json);
    }
    return true;
  }

  #timeIn(data: Buffer, start: number, end: number): number {
    let from = start;
    let to = end;
    while (from < to && data[from] === SPACE) from++;
    while (to > from && data[to - 1] === SPACE) to--;
    return this.readTime(data, from, to);
  }

  #separate(): void {
    this.out.byte(this.out.length === this.#start ? OPEN : COMMA);
  }

  #key({ key }: Field): void {
    this.#separate();
    this.out.bytes(key);
  }
}
