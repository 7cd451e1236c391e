import { isUtf8 } from 'node:buffer';
import { readAt } from '../../../native-free/read-at.ts';
import type { InputFile } from '../../component/deserializer.ts';
import { type Charset, loadCharset, UTF_8 } from '../../config/charset.ts';

const REPLACEMENT = '\ufffd';

/** Each chunk is decoded alone, so a charset that leaves the byte order to a mark is settled once. Java assumes big-endian. */
function withByteOrder(name: string, fd: number): string {
  const width = /^utf-?(16|32)$/i.exec(name)?.[1];
  if (!width) return name;
  return `UTF-${width}${readAt(fd, Buffer.alloc(2), 0).toString('hex') === 'fffe' ? 'LE' : 'BE'}`;
}

/** Turns whole lines of a file into valid UTF-8, by its `inputCharset` and `decodeErrorPolicy`. */
export class TextDecoding {
  readonly #charset: Charset;
  readonly #name: string;
  readonly #policy: NonNullable<InputFile['onDecodeError']>;
  readonly #lineFeed: Buffer;

  constructor(charset: Charset, name: string, policy: InputFile['onDecodeError']) {
    this.#charset = charset;
    this.#name = name;
    this.#policy = policy ?? 'FAIL';
    this.#lineFeed = charset.encode('\n');
  }

  /** Undefined if the file's bytes are to pass unchanged. */
  static async of({ charset, onDecodeError, fd }: InputFile): Promise<TextDecoding | undefined> {
    if (!charset && !onDecodeError) return undefined;
    const name = withByteOrder(charset ?? UTF_8, fd);
    return new TextDecoding(await loadCharset(name), name, onDecodeError);
  }

  /** The end of the last line feed that starts at or before `from`; 0 if there is none. */
  endOfLines(bytes: Buffer, from = bytes.length): number {
    const width = this.#lineFeed.length;
    let at = bytes.lastIndexOf(this.#lineFeed, from);
    while (at > 0 && at % width !== 0) at = bytes.lastIndexOf(this.#lineFeed, at - 1);
    return at < 0 ? 0 : at + width;
  }

  /** The latest place at or before `end` that is not inside a character. */
  endOfCharacters(bytes: Buffer, end: number): number {
    for (let at = end; at > end - 4; at--) {
      const text = this.#charset.decode(bytes.subarray(0, at));
      if (at % this.#lineFeed.length === 0 && !/[\ufffd\ud800-\udbff]/.test(text.slice(-1))) return at;
    }
    return end;
  }

  /** The text and how many bytes it covers. Under FAIL that is the lines before a bad one, and an error if there are none. */
  decode(bytes: Buffer, fileOffset: number): [text: Buffer, length: number] {
    if (this.#name === UTF_8 && isUtf8(bytes)) return [bytes, bytes.length];
    const text = this.#charset.decode(bytes);
    if (this.#policy === 'REPLACE' || !text.includes(REPLACEMENT) || this.#charset.encode(text).equals(bytes)) {
      return [Buffer.from(text), bytes.length];
    }
    if (this.#policy === 'IGNORE') return [Buffer.from(text.replaceAll(REPLACEMENT, '')), bytes.length];

    const reencoded = this.#charset.encode(text);
    const badAt = Math.max(
      0,
      bytes.findIndex((byte, at) => byte !== reencoded[at]),
    );
    const length = this.endOfLines(bytes, badAt);
    if (length > 0 && length < bytes.length) return this.decode(bytes.subarray(0, length), fileOffset);
    throw new Error(
      `the bytes at offset ${fileOffset + badAt} are not valid ${this.#name}, and decodeErrorPolicy is FAIL`,
    );
  }
}
