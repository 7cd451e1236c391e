// Cuts a JSON array, or objects that follow each other, into records.
import { CARRIAGE_RETURN, LINE_FEED } from '../../../../native-free/bytes/index.ts';
import { utf8MarkLength } from '../../../../native-free/text/byte-order-marks.ts';
import { JsonFinder } from '../../../../native-free/text/json/finder.ts';
import { writeOnOneLine } from '../../../../native-free/text/json/one-line.ts';
import { BadRequestError } from '../../../contracts/handler.ts';
import { MAX_EVENTS } from '../../../engines/request-text/lines.ts';
import { type Batch, BatchBuilder } from '../../../event/index.ts';

const MAX_NESTING = 64;
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, COMMA, QUOTE, BACKSLASH] = Buffer.from('[]{},"\\');
const [SPACE, TAB] = Buffer.from(' \t');

const isBlank = (byte: number): boolean =>
  byte === SPACE || byte === LINE_FEED || byte === CARRIAGE_RETURN || byte === TAB;

function fail(problem: string, at: number): never {
  throw new BadRequestError(`${problem} at byte ${at}`);
}

function skipBlanks(text: Buffer, start: number): number {
  let at = start;
  while (isBlank(text[at])) at++;
  return at;
}

/** Goes by quotes and brackets alone; whether the value is valid is checked afterwards. */
function endOfValue(text: Buffer, start: number): number {
  const { length } = text;
  let depth = 0;
  for (let at = start; at < length; at++) {
    const byte = text[at];
    if (byte === QUOTE) {
      for (at++; at < length && text[at] !== QUOTE; at++) if (text[at] === BACKSLASH) at++;
      if (depth === 0 && at < length) return at + 1;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (++depth > MAX_NESTING) fail(`a record is nested more than ${MAX_NESTING} deep`, at);
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      if (--depth <= 0) return at + 1 + depth;
    } else if (depth === 0 && (byte === COMMA || isBlank(byte))) return at;
  }
  return fail('the body ends inside the record', start);
}

export class RecordSplitter {
  readonly #builder = new BatchBuilder();
  readonly #finder = new JsonFinder();
  readonly #root = this.#finder.want([]);

  /** The batch is valid until the next call. Throws a `BadRequestError` that says what is wrong, and where. */
  split(text: Buffer): Batch {
    try {
      const start = skipBlanks(text, utf8MarkLength(text));
      if (text[start] === OPEN_ARRAY) this.#array(text, start);
      else this.#objects(text, start);
      return this.#builder.finish();
    } catch (error) {
      this.#builder.finish();
      throw error;
    }
  }

  #array(text: Buffer, start: number): void {
    let at = skipBlanks(text, start + 1);
    if (text[at] !== CLOSE_ARRAY) {
      at = this.#record(text, at);
      while (text[at] === COMMA) at = this.#record(text, skipBlanks(text, at + 1));
      if (text[at] !== CLOSE_ARRAY) fail('expected , or ]', at);
    }
    at = skipBlanks(text, at + 1);
    if (at < text.length) fail('expected nothing after the array', at);
  }

  #objects(text: Buffer, start: number): void {
    let at = start;
    do {
      if (text[at] !== OPEN_OBJECT) fail(`expected a JSON ${at === start ? 'array or ' : ''}object`, at);
      at = this.#record(text, at);
    } while (at < text.length);
  }

  /** Returns where the next thing starts. A string becomes its text. */
  #record(text: Buffer, start: number): number {
    const builder = this.#builder;
    const { bodies } = builder;
    if (builder.count === MAX_EVENTS) fail(`a request has more than ${MAX_EVENTS} records`, start);
    const end = endOfValue(text, start);
    const bodyStart = bodies.length;
    // The finder needs a line feed behind the text, and must see the line ends that are no white space.
    bodies.bytes(text, start, end);
    const data = bodies.reserve(1);
    const bodyEnd = bodies.length;
    data[bodyEnd] = LINE_FEED;
    const root = this.#root;
    const isValid = this.#finder.find(data, bodyStart, bodyEnd) && root.start === bodyStart;
    if (!isValid) fail('the record is not valid JSON', start);
    bodies.length = bodyStart;
    if (root.hasEscapes(data)) bodies.text(root.text(data));
    else if (root.quotes(data) > 0) bodies.bytes(text, start + 1, end - 1);
    else if (data.indexOf(LINE_FEED, bodyStart) < bodyEnd) writeOnOneLine(bodies, text, start, end);
    else bodies.length = bodyEnd;
    builder.endEvent();
    return skipBlanks(text, end);
  }
}
