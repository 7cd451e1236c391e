import { ByteWriter } from '../../../../native-free/bytes/index.ts';
import { MAX_EVENTS } from '../../../engines/request-text/lines.ts';
import type { Batch } from '../../../event/index.ts';
import { BatchBuilder } from '../../../event/index.ts';
import { MAX_HEADERS } from '../../../formats/event-collector.ts';
import { CLOSE_ARRAY, CLOSE_OBJECT, END, LenientReader, OPEN_ARRAY, OPEN_OBJECT } from './lenient-reader.ts';

const MAX_SHOWN_CHARS = 100;
const OTHER_RECORDS =
  '. The json handler takes [{"headers": {"name": "value"}, "body": "text"}]. To keep other records whole, set ' +
  'handler = records';

const shown = (name: string): string => JSON.stringify(name.slice(0, MAX_SHOWN_CHARS));

/** A member's name. `literal` is how nearly every sender writes it, with its quotes and its colon. */
interface Name {
  readonly text: string;
  readonly bytes: Buffer;
  readonly literal: Buffer;
}

function nameOf(text: string): Name {
  return { text, bytes: Buffer.from(text), literal: Buffer.from(`${JSON.stringify(text)}:`) };
}

const BODY = nameOf('body');
const HEADERS = nameOf('headers');
const MAX_REMEMBERED_BYTES = 256;

function holds({ buffer, length }: ByteWriter, { bytes }: Name): boolean {
  if (length !== bytes.length) return false;
  for (let at = 0; at < length; at++) if (buffer[at] !== bytes[at]) return false;
  return true;
}

/** Decodes `[{"headers": {...}, "body": "..."}, ...]` straight into a batch. */
export class JsonEventDecoder {
  readonly #builder = new BatchBuilder();
  readonly #scratch = new ByteWriter(256);
  /** The name that each place among the headers last had; the next event nearly always repeats it. */
  readonly #names: Name[] = [];
  #headerCount = 0;
  /** The event's headers that have no column. */
  readonly #overflowNames = new Set<string>();

  /** The batch is valid until the next call. Throws a `BadRequestError` that says what is wrong, and where. */
  decode(bytes: Buffer): Batch {
    try {
      this.#events(new LenientReader(bytes));
      return this.#builder.finish();
    } catch (error) {
      this.#builder.finish();
      throw error;
    } finally {
      this.#scratch.reset();
    }
  }

  #events(reader: LenientReader): void {
    if (!reader.take(OPEN_ARRAY)) reader.fail('expected a JSON array of events', OTHER_RECORDS);
    if (!reader.take(CLOSE_ARRAY)) {
      do this.#event(reader);
      while (reader.hasMore(CLOSE_ARRAY));
    }
    if (reader.peek() !== END) reader.fail('expected nothing after the array', OTHER_RECORDS);
  }

  #event(reader: LenientReader): void {
    let hasBody = false;
    this.#headerCount = 0;
    if (this.#overflowNames.size > 0) this.#overflowNames.clear();
    if (this.#builder.count === MAX_EVENTS) reader.fail(`a request has more than ${MAX_EVENTS} events`);
    if (!reader.take(OPEN_OBJECT)) reader.fail('expected an event in braces', OTHER_RECORDS);
    if (!reader.take(CLOSE_OBJECT)) {
      do {
        if (this.#member(reader) === HEADERS) this.#headers(reader);
        else {
          if (hasBody) reader.fail('an event has a second body');
          hasBody = true;
          this.#body(reader);
        }
      } while (reader.hasMore(CLOSE_OBJECT));
    }
    this.#builder.endEvent();
  }

  #member(reader: LenientReader): Name {
    reader.peek();
    if (reader.takeLiteral(HEADERS.literal)) return HEADERS;
    if (reader.takeLiteral(BODY.literal)) return BODY;
    reader.name(this.#scratch);
    if (holds(this.#scratch, BODY)) return BODY;
    if (holds(this.#scratch, HEADERS)) return HEADERS;
    const name = shown(this.#scratch.view().toString());
    return reader.fail(`a Flume event has only headers and body, but there is the member ${name}`, OTHER_RECORDS);
  }

  #body(reader: LenientReader): void {
    const byte = reader.peek();
    if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) reader.fail('expected text as the body', OTHER_RECORDS);
    reader.text(this.#builder.bodies, 'text as the body');
  }

  /** An object, null, or an array of pairs; PHP writes an empty map as `[]`. */
  #headers(reader: LenientReader): void {
    if (reader.take(OPEN_OBJECT)) {
      if (reader.take(CLOSE_OBJECT)) return;
      do {
        const last = this.#names[this.#headerCount];
        reader.peek();
        if (last && reader.takeLiteral(last.literal)) this.#header(reader, last.text);
        else {
          reader.name(this.#scratch);
          this.#header(reader, this.#scratchName());
        }
      } while (reader.hasMore(CLOSE_OBJECT));
    } else if (reader.take(OPEN_ARRAY)) {
      if (reader.take(CLOSE_ARRAY)) return;
      do {
        this.#scratch.length = 0;
        const isPair = reader.take(OPEN_ARRAY) && reader.text(this.#scratch, 'a name') && reader.hasMore(CLOSE_ARRAY);
        if (isPair) this.#header(reader, this.#scratchName());
        if (!isPair || reader.hasMore(CLOSE_ARRAY)) reader.fail('expected headers in braces');
      } while (reader.hasMore(CLOSE_ARRAY));
    } else if (reader.text(this.#scratch, 'headers in braces')) reader.fail('expected headers in braces');
  }

  #scratchName(): string {
    const last = this.#names[this.#headerCount];
    if (last && holds(this.#scratch, last)) return last.text;
    const writer = this.#scratch;
    const text = writer.view().toString();
    if (writer.length <= MAX_REMEMBERED_BYTES) this.#names[this.#headerCount] = nameOf(text);
    return text;
  }

  /** Reads the value of a header. */
  #header(reader: LenientReader, name: string): void {
    const writer = this.#scratch;
    if (this.#headerCount++ === MAX_HEADERS) reader.fail(`an event has more than ${MAX_HEADERS} headers`);
    writer.length = 0;
    if (!reader.text(this.#scratch, "text as a header's value")) return;
    const column = this.#builder.column(name);
    const isRepeated = column ? column.has(this.#builder.count) : this.#overflowNames.has(name);
    if (isRepeated) reader.fail(`an event has the header ${shown(name)} twice`);
    if (column) column.setBytes(this.#builder.count, writer.buffer, 0, writer.length);
    else {
      this.#overflowNames.add(name);
      this.#builder.setHeader(name, writer.view().toString());
    }
  }
}
