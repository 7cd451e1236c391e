import type { Batch } from '../../event/batch.ts';
import { BatchBuilder } from '../../event/builder.ts';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  END,
  LenientReader,
  OPEN_ARRAY,
  OPEN_OBJECT,
  TextTarget,
} from './lenient-reader.ts';

const MAX_EVENTS = 250_000;
export const MAX_HEADERS = 1024;

const BODY = Buffer.from('body');
const HEADERS = Buffer.from('headers');

function holds({ writer: { buffer, length } }: TextTarget, bytes: Buffer): boolean {
  if (length !== bytes.length) return false;
  for (let at = 0; at < length; at++) if (buffer[at] !== bytes[at]) return false;
  return true;
}

/** Decodes `[{"headers": {...}, "body": "..."}, ...]` straight into a batch. */
export class JsonEventDecoder {
  readonly #builder = new BatchBuilder();
  readonly #bodies = new TextTarget(this.#builder.bodies);
  readonly #scratch = new TextTarget();
  /** The name that each place among the headers last had; the next event nearly always repeats it. */
  readonly #names: { bytes: Buffer; text: string }[] = [];
  #headerCount = 0;

  /** The batch is valid until the next call. Throws a `BadRequestError` that says what is wrong, and where. */
  decode(bytes: Buffer): Batch {
    try {
      this.#events(new LenientReader(bytes));
      return this.#builder.finish();
    } catch (error) {
      this.#builder.finish();
      throw error;
    } finally {
      this.#scratch.writer.reset();
    }
  }

  #events(reader: LenientReader): void {
    if (!reader.take(OPEN_ARRAY)) reader.fail('expected a JSON array of events');
    if (!reader.take(CLOSE_ARRAY)) {
      do this.#event(reader);
      while (reader.hasMore(CLOSE_ARRAY));
    }
    if (reader.peek() !== END) reader.fail('expected nothing after the array');
  }

  #event(reader: LenientReader): void {
    const { bodies, count } = this.#builder;
    const start = bodies.length;
    this.#headerCount = 0;
    if (count === MAX_EVENTS) reader.fail(`a request has more than ${MAX_EVENTS} events`);
    if (!reader.take(OPEN_OBJECT)) reader.fail('expected an event in braces');
    if (!reader.take(CLOSE_OBJECT)) {
      do {
        reader.name(this.#scratch);
        if (holds(this.#scratch, BODY)) {
          bodies.length = start;
          reader.text(this.#bodies, 'text as the body');
        } else if (holds(this.#scratch, HEADERS)) this.#headers(reader);
        else reader.skipValue(this.#scratch);
      } while (reader.hasMore(CLOSE_OBJECT));
    }
    this.#builder.endEvent();
  }

  /** An object, null, or an array of pairs; PHP writes an empty map as `[]`. */
  #headers(reader: LenientReader): void {
    if (reader.take(OPEN_OBJECT)) {
      if (reader.take(CLOSE_OBJECT)) return;
      do {
        reader.name(this.#scratch);
        this.#header(reader);
      } while (reader.hasMore(CLOSE_OBJECT));
    } else if (reader.take(OPEN_ARRAY)) {
      if (reader.take(CLOSE_ARRAY)) return;
      do {
        this.#scratch.writer.length = 0;
        const isPair = reader.take(OPEN_ARRAY) && reader.text(this.#scratch, 'a name') && reader.hasMore(CLOSE_ARRAY);
        if (isPair) this.#header(reader);
        if (!isPair || reader.hasMore(CLOSE_ARRAY)) reader.fail('expected headers in braces');
      } while (reader.hasMore(CLOSE_ARRAY));
    } else if (reader.text(this.#scratch, 'headers in braces')) reader.fail('expected headers in braces');
  }

  /** Reads the value of the header whose name is in the scratch space. */
  #header(reader: LenientReader): void {
    const scratch = this.#scratch;
    const { writer } = scratch;
    const place = this.#headerCount++;
    if (place === MAX_HEADERS) reader.fail(`an event has more than ${MAX_HEADERS} headers`);
    let name = this.#names[place];
    if (!name || !holds(scratch, name.bytes)) {
      name = { bytes: Buffer.from(writer.view()), text: writer.view().toString() };
      if (writer.length <= 256) this.#names[place] = name;
    }
    writer.length = 0;
    if (!reader.text(scratch, "text as a header's value")) return;
    const column = this.#builder.column(name.text);
    if (column) column.setBytes(this.#builder.count, writer.buffer, 0, writer.length);
    else this.#builder.setHeader(name.text, writer.view().toString());
  }
}
