// Lines of a file that is not plain UTF-8.
import { isUtf8, transcode } from 'node:buffer';
import { CARRIAGE_RETURN, LINE_FEED } from '../../../native-free/bytes/index.ts';
import { attempt } from '../../../native-free/checks/attempt.ts';
import { indexOfWide } from '../../../native-free/kernels/wide-search.ts';
import { byteOrderMarkOf, startsWith, UTF_8_MARK } from '../../../native-free/text/byte-order-marks.ts';
import { type Charset, loadCharset, UTF_8 } from '../../config/charset.ts';
import type { InputFile } from '../../contracts/deserializer.ts';
import { type LineSplitter, type Lines, MAX_LINE_BYTES } from '../../event/lines.ts';

const REPLACEMENT = '\ufffd';

export interface FileEncoding {
  /** Undefined if neither the file nor the config names one. */
  readonly charset: string | undefined;
  /** The length of the byte order mark, which is no part of the text. */
  readonly markBytes: number;
}

/** A byte order mark overrules the `declared` charset. Without a mark, Java takes UTF-16 and UTF-32 for big-endian. */
export function encodingOf(firstBytes: Buffer, declared: string | undefined): FileEncoding {
  const mark = byteOrderMarkOf(firstBytes);
  if (mark) return { charset: mark.charset, markBytes: mark.bytes.length };
  return { charset: declared?.replace(/^utf-?(16|32)$/i, 'UTF-$1BE'), markBytes: 0 };
}

/** Like `indexOf`, but only at the start of a character of `width` bytes, counting from `from`. */
export function indexOfAligned(bytes: Buffer, wanted: Buffer, from: number, width: number): number {
  if (wanted.length === width && (width === 2 || width === 4)) return indexOfWide(bytes, wanted, from);
  let at = bytes.indexOf(wanted, from);
  while (at >= 0 && (at - from) % width !== 0) at = bytes.indexOf(wanted, at + 1);
  return at;
}

export const LONE_RETURNS = 'has lines that end in a carriage return (CR) alone, but only a line feed ends a line';

/** Whether text that has no line feed is several lines as old Macs wrote them. */
export function hasLoneReturn(unfinished: Buffer): boolean {
  return unfinished.subarray(0, -1).includes(CARRIAGE_RETURN);
}

/** Makes no string. Undefined unless the bytes are valid UTF-16, in the order that `lineFeed` shows, without a mark. */
function fromUtf16(bytes: Buffer, lineFeed: Buffer): Buffer | undefined {
  if (lineFeed.length !== 2 || bytes.length % 2 !== 0) return undefined;
  const littleEndian = lineFeed[0] === LINE_FEED ? bytes : Buffer.from(bytes).swap16();
  const text = attempt(() => transcode(littleEndian, 'utf16le', 'utf8'));
  return text && !startsWith(text, UTF_8_MARK, 0) ? text : undefined;
}

/** Turns whole lines of a file into valid UTF-8. */
export class TextDecoding {
  /** As the file spells it. Its length is that of the charset's smallest character. */
  readonly lineFeed: Buffer;
  /** Whether bytes that are not valid have been replaced or dropped. */
  hasMended = false;
  readonly #charset: Charset;
  readonly #name: string;
  readonly #policy: NonNullable<InputFile['onDecodeError']>;

  constructor(charset: Charset, name: string, policy: InputFile['onDecodeError']) {
    this.#charset = charset;
    this.#name = name;
    this.#policy = policy ?? 'FAIL';
    this.lineFeed = charset.encode('\n');
  }

  static async load(name: string, policy: InputFile['onDecodeError']): Promise<TextDecoding> {
    return new TextDecoding(await loadCharset(name), name, policy);
  }

  /** Like `LineSplitter.next`. The lines are decoded, and their ends count the bytes of the file. */
  next(splitter: LineSplitter, all: Buffer, start: number, isLast: boolean, fileOffset: number): Lines | undefined {
    const bytes = all.subarray(start);
    const wholeLines = this.#endOfLines(bytes);
    const isPiece = wholeLines === 0 && bytes.length > MAX_LINE_BYTES;
    const end = isPiece ? this.#endOfCharacters(bytes, MAX_LINE_BYTES) : wholeLines || (isLast ? bytes.length : 0);
    if (end === 0) return undefined;
    const [text, length] = this.#decode(bytes.subarray(0, end), fileOffset + start);
    const batch = splitter.complete(text.at(-1) === LINE_FEED ? text : Buffer.concat([text, Buffer.of(LINE_FEED)]));
    const { length: width } = this.lineFeed;
    const ends = [0];
    const endOf = (count: number): number => {
      if (count === batch.count) return start + length;
      while (ends.length <= count)
        ends.push(indexOfAligned(bytes, this.lineFeed, ends[ends.length - 1], width) + width);
      return start + ends[count];
    };
    return { batch, endOf, isPiece };
  }

  /** For a look at text that is not shipped yet. */
  peek(bytes: Buffer): Buffer {
    return Buffer.from(this.#charset.decode(bytes));
  }

  /** The end of the last line feed that starts at or before `from`; 0 if there is none. */
  #endOfLines(bytes: Buffer, from = bytes.length): number {
    const width = this.lineFeed.length;
    let at = bytes.lastIndexOf(this.lineFeed, from);
    while (at > 0 && at % width !== 0) at = bytes.lastIndexOf(this.lineFeed, at - 1);
    return at < 0 ? 0 : at + width;
  }

  /** The latest place at or before `end` that is not inside a character. */
  #endOfCharacters(bytes: Buffer, end: number): number {
    for (let at = end; at > end - 4; at--) {
      const text = this.#charset.decode(bytes.subarray(0, at));
      if (at % this.lineFeed.length === 0 && !/[\ufffd\ud800-\udbff]/.test(text.slice(-1))) return at;
    }
    return end;
  }

  /** The text and how many bytes it covers. Under FAIL that is the lines before a bad one, and an error if there are none. */
  #decode(bytes: Buffer, fileOffset: number): [text: Buffer, length: number] {
    if (this.#name === UTF_8 && isUtf8(bytes)) return [bytes, bytes.length];
    const valid = fromUtf16(bytes, this.lineFeed);
    if (valid) return [valid, bytes.length];
    // The decoder of UTF-16 passes half a surrogate pair on, and drops half a character.
    const isUneven = bytes.length % this.lineFeed.length !== 0;
    const text = this.#charset.decode(bytes).toWellFormed() + (isUneven ? REPLACEMENT : '');
    const reencoded = text.includes(REPLACEMENT) ? this.#charset.encode(text) : bytes;
    if (reencoded === bytes || reencoded.equals(bytes)) return [Buffer.from(text), bytes.length];
    if (this.#policy !== 'FAIL') {
      this.hasMended = true;
      return [Buffer.from(this.#policy === 'IGNORE' ? text.replaceAll(REPLACEMENT, '') : text), bytes.length];
    }

    const badAt = Math.max(
      0,
      bytes.findIndex((byte, at) => byte !== reencoded[at]),
    );
    const length = this.#endOfLines(bytes, badAt);
    if (length > 0 && length < bytes.length) return this.#decode(bytes.subarray(0, length), fileOffset);
    throw new Error(
      `the bytes at offset ${fileOffset + badAt} are not valid ${this.#name}, and decodeErrorPolicy is FAIL`,
    );
  }
}
