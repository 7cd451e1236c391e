// Puts the responses of one connection together from the pieces in which they arrive.
import { joinBytes, LINE_FEED, NO_BYTES } from '../../../native-free/bytes/index.ts';
import type { HttpResponse } from '../http-client.ts';
import { parseResponseHead, type ResponseHead } from './response-head.ts';

/** Of a head, of the line before a chunk, and of a trailer. */
const MAX_TEXT_BYTES = 16 << 10;
const BLANK_LINE = /\n\r?\n/;
const CHUNK_SIZE = /^([\da-f]{1,12})[ \t]*(;.*)?$/i;

type State = 'head' | 'body' | 'chunk size' | 'chunk end' | 'trailers' | 'complete';

export class ResponseReader {
  #state: State = 'head';
  /** The part of a head or a line that has come so far. */
  #text = '';
  /** A server mostly answers many requests in a row with the same head, which is then parsed once. */
  #headText = '';
  #head: ResponseHead | undefined;
  /** Of the body or the chunk. */
  #bytesLeft = 0;
  #parts: Buffer[] = [];
  #room: number;

  /** What a body has beyond `maxBodyBytes` is dropped. */
  constructor(private readonly maxBodyBytes: number) {
    this.#room = maxBodyBytes;
  }

  get isComplete(): boolean {
    return this.#state === 'complete';
  }

  /** Whether the response is complete if the server now closes the connection. */
  get endsAtClose(): boolean {
    return this.#state === 'body' && this.#head?.framing === 'close';
  }

  /** As the last head tells. */
  get keptMs(): number {
    return this.#head?.keptMs ?? 0;
  }

  /** Returns how many of the bytes belong to the response, and keeps no view of them. Throws if they are not HTTP. */
  read(bytes: Buffer): number {
    let at = 0;
    while (at < bytes.length && this.#state !== 'complete') {
      if (this.#state === 'head') at = this.#readHead(bytes, at);
      else at = this.#state === 'body' ? this.#readBody(bytes, at) : this.#readLine(bytes, at);
    }
    return at;
  }

  /** Hands the response over, and is ready for the next. */
  take(): HttpResponse {
    const { status, headers } = this.#head as ResponseHead;
    const parts = this.#parts;
    if (parts.length > 0) this.#parts = [];
    this.#room = this.maxBodyBytes;
    this.#state = 'head';
    return { status, headers, body: parts.length > 1 ? joinBytes(parts) : (parts[0] ?? NO_BYTES) };
  }

  #readHead(bytes: Buffer, start: number): number {
    const earlier = this.#text.length;
    const text = this.#text + bytes.toString('latin1', start, start + MAX_TEXT_BYTES - earlier);
    if (!this.#head || text.slice(0, this.#headText.length) !== this.#headText) {
      const blank = BLANK_LINE.exec(text);
      if (!blank) return this.#awaitMore(text, bytes);
      this.#headText = text.slice(0, blank.index + blank[0].length);
      this.#head = parseResponseHead(this.#headText);
    }
    const { status, framing } = this.#head;
    this.#text = '';
    if (status === 101) throw new Error('the server has switched to another protocol');
    if (framing === 'chunked') this.#state = 'chunk size';
    else if (framing !== 0) this.#expectBody(framing === 'close' ? Number.POSITIVE_INFINITY : framing);
    // After a 1XX, the real head is still to come.
    else if (status >= 200) this.#state = 'complete';
    return start + this.#headText.length - earlier;
  }

  #expectBody(length: number): void {
    this.#bytesLeft = length;
    this.#state = 'body';
  }

  #readBody(bytes: Buffer, start: number): number {
    const size = Math.min(this.#bytesLeft, bytes.length - start);
    const kept = Math.min(size, this.#room);
    if (kept > 0) this.#parts.push(Buffer.from(bytes.subarray(start, start + kept)));
    this.#room -= kept;
    this.#bytesLeft -= size;
    if (this.#bytesLeft === 0) this.#state = this.#head?.framing === 'chunked' ? 'chunk end' : 'complete';
    return start + size;
  }

  #readLine(bytes: Buffer, start: number): number {
    const end = bytes.indexOf(LINE_FEED, start);
    if (end < 0) return this.#awaitMore(this.#text + bytes.toString('latin1', start), bytes);
    const line = (this.#text + bytes.toString('latin1', start, end)).trimEnd();
    this.#text = '';
    if (this.#state === 'trailers') this.#state = line ? 'trailers' : 'complete';
    else if (this.#state === 'chunk size') this.#beginChunk(Number.parseInt(CHUNK_SIZE.exec(line)?.[1] ?? '', 16));
    else if (line) throw new Error('a chunk of the response is longer than it says');
    else this.#state = 'chunk size';
    return end + 1;
  }

  #beginChunk(size: number): void {
    if (Number.isNaN(size)) throw new Error('a chunk of the response has no valid size');
    if (size > 0) this.#expectBody(size);
    else this.#state = 'trailers';
  }

  #awaitMore(text: string, { length }: Buffer): number {
    if (text.length >= MAX_TEXT_BYTES) throw new Error('the response has a head or a line of over 16 KiB');
    // Another protocol's greeting would otherwise look like silence.
    if (this.#state === 'head' && !'HTTP/'.startsWith(text.trimStart().slice(0, 5)))
      throw new Error('the response is not HTTP/1');
    this.#text = text;
    return length;
  }
}
