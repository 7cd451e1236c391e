// Reads JSON from bytes without making strings or objects. It allows what Gson does in its lenient mode, which Flume's
// clients rely on: comments, single quotes, bare words, `=` or `=>` for a colon, and `;` for a comma.
import { type ByteWriter, CARRIAGE_RETURN, LINE_FEED, viewOf } from '../../../../native-free/bytes/index.ts';
import { utf8MarkLength } from '../../../../native-free/text/byte-order-marks.ts';
import { BadRequestError } from '../../../contracts/handler.ts';

export const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');
const [QUOTE, APOSTROPHE, BACKSLASH, SLASH, STAR, HASH] = Buffer.from(`"'\\/*#`);
const [COMMA, SEMICOLON, COLON, EQUALS, GREATER, SPACE, TAB, LETTER_U] = Buffer.from(',;:=> \tu');
export const END = -1;

const ENDS_WORD = new Uint8Array(256);
for (const byte of Buffer.from('/\\;#={}[]:, \t\f\r\n')) ENDS_WORD[byte] = 1;

/** What a backslash and this byte stand for; 0 for nothing. */
const UNESCAPED = new Uint8Array(256);
for (const byte of Buffer.from(`"'\\/\n`)) UNESCAPED[byte] = byte;
for (const [letter, byte] of ['b\b', 'f\f', 'n\n', 'r\r', 't\t'].map((pair) => Buffer.from(pair))) {
  UNESCAPED[letter] = byte;
}

/** Text is copied in runs of this size, so that room is reserved once for each. */
const RUN_BYTES = 1024;

export class LenientReader {
  readonly #view: DataView;
  #at: number;

  constructor(private readonly bytes: Buffer) {
    this.#view = viewOf(bytes);
    this.#at = utf8MarkLength(bytes);
  }

  fail(problem: string, advice = ''): never {
    const where = this.#at < this.bytes.length ? `at byte ${this.#at}` : 'at the end of the body';
    throw new BadRequestError(`${problem} ${where}${advice}`);
  }

  /** The next byte that is neither blank nor in a comment, or `END`. */
  peek(): number {
    const bytes = this.bytes;
    while (this.#at < bytes.length) {
      const byte = bytes[this.#at];
      if (byte === SPACE || byte === LINE_FEED || byte === CARRIAGE_RETURN || byte === TAB) this.#at++;
      else if (byte === HASH || byte === SLASH) this.#skipComment();
      else return byte;
    }
    return END;
  }

  /** Consumes `byte` if it is next. */
  take(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.#at++;
    return true;
  }

  /** Consumes `literal` if it is next. Much faster than reading a name and comparing it. */
  takeLiteral(literal: Uint8Array): boolean {
    const bytes = this.bytes;
    const start = this.#at;
    const { length } = literal;
    if (start + length > bytes.length) return false;
    for (let at = 0; at < length; at++) if (bytes[start + at] !== literal[at]) return false;
    this.#at = start + length;
    return true;
  }

  /** Consumes the separator before another item, and returns true; or the `close` after the last. */
  hasMore(close: number): boolean {
    const byte = this.peek();
    if (byte !== close && byte !== COMMA && byte !== SEMICOLON) {
      this.fail(`expected , or ${String.fromCharCode(close)}`);
    }
    this.#at++;
    return byte !== close;
  }

  /** Replaces the content of `target` with a member's name, and consumes the colon. */
  name(target: ByteWriter): void {
    target.length = 0;
    const byte = this.peek();
    if (byte === QUOTE || byte === APOSTROPHE) this.#quoted(byte, target);
    else target.text(this.#word('a name'));
    if (this.take(COLON)) return;
    if (!this.take(EQUALS)) this.fail('expected :');
    if (this.bytes[this.#at] === GREATER) this.#at++;
  }

  /** Appends a string, or a number or word as it is written. Returns false for null. */
  text(target: ByteWriter, what: string): boolean {
    const byte = this.peek();
    if (byte === QUOTE || byte === APOSTROPHE) {
      this.#quoted(byte, target);
      return true;
    }
    const word = this.#word(what);
    if (/^null$/i.test(word)) return false;
    target.text(/^(true|false)$/i.test(word) ? word.toLowerCase() : word);
    return true;
  }

  #skipComment(): void {
    const bytes = this.bytes;
    const second = bytes[this.#at] === HASH ? SLASH : bytes[this.#at + 1];
    if (second === SLASH) {
      while (this.#at < bytes.length && bytes[this.#at] !== LINE_FEED && bytes[this.#at] !== CARRIAGE_RETURN)
        this.#at++;
      return;
    }
    const end = second === STAR ? bytes.indexOf('*/', this.#at + 2) : END;
    if (end === END) this.fail(second === STAR ? 'a comment is not closed' : 'unexpected /');
    this.#at = end + 2;
  }

  #word(what: string): string {
    const bytes = this.bytes;
    const start = this.#at;
    while (this.#at < bytes.length && !ENDS_WORD[bytes[this.#at]]) this.#at++;
    if (this.#at === start) this.fail(`expected ${what}`);
    return bytes.toString('utf8', start, this.#at);
  }

  #quoted(quote: number, writer: ByteWriter): void {
    const bytes = this.bytes;
    const view = this.#view;
    const quotes = Math.imul(quote, 0x01010101);
    this.#at++;
    while (this.#at < bytes.length) {
      writer.reserve(RUN_BYTES);
      const output = writer.dataView;
      const end = Math.min(bytes.length, this.#at + RUN_BYTES);
      let at = this.#at;
      let to = writer.length;
      for (; at + 4 <= end; at += 4, to += 4) {
        // A byte of these is zero where the word has a quote or a backslash.
        const word = view.getInt32(at, true);
        const a = word ^ quotes;
        const b = word ^ 0x5c5c5c5c;
        if ((((a - 0x01010101) & ~a) | ((b - 0x01010101) & ~b)) & 0x80808080) break;
        output.setInt32(to, word, true);
      }
      while (at < end && bytes[at] !== quote && bytes[at] !== BACKSLASH) output.setUint8(to++, bytes[at++]);
      writer.length = to;
      this.#at = at;
      if (at === end) continue;
      if (bytes[this.#at++] === quote) return;
      this.#escape(writer);
    }
    this.fail('a string is not closed');
  }

  #escape(writer: ByteWriter): void {
    const bytes = this.bytes;
    if (bytes[this.#at] !== LETTER_U) {
      const byte = UNESCAPED[bytes[this.#at]];
      if (!byte) this.fail('a backslash starts no escape of JSON', '; write \\\\ for a backslash');
      writer.byte(byte);
      this.#at++;
      return;
    }
    // A run of them is decoded together, since a character may take two.
    let text = this.#codeUnit();
    while (bytes[this.#at] === BACKSLASH && bytes[this.#at + 1] === LETTER_U) {
      this.#at++;
      text += this.#codeUnit();
    }
    if (/\p{Surrogate}/u.test(text)) this.fail('an escape is only half of a surrogate pair');
    writer.text(text);
  }

  #codeUnit(): string {
    const digits = this.bytes.toString('latin1', this.#at + 1, this.#at + 5);
    if (!/^[\da-f]{4}$/i.test(digits)) this.fail('expected four hexadecimal digits');
    this.#at += 5;
    return String.fromCharCode(Number.parseInt(digits, 16));
  }
}
