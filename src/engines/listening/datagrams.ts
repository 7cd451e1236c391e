// The texts of datagrams, back to back in one buffer, so that none needs an object.
import type { RemoteInfo } from 'node:dgram';
import { readSync } from 'node:fs';
import { ByteWriter, LINE_FEED } from '../../../native-free/bytes/index.ts';
import { byteOrderMarkOf, mayStartMark } from '../../../native-free/text/byte-order-marks.ts';
import { markedText } from './datagram-text.ts';

const LARGEST_BYTES = 64 << 10;

export class Datagrams {
  /** One for each datagram, if the source has asked for them. */
  senders: RemoteInfo[] = [];
  readonly #texts = new ByteWriter();
  #offsets = [0];
  #hasMarks = false;

  get count(): number {
    return this.#offsets.length - 1;
  }

  get byteCount(): number {
    return this.#texts.length;
  }

  get bytes(): Buffer {
    return this.#texts.view();
  }

  startOf(index: number): number {
    return this.#offsets[index];
  }

  /** Before a final line feed. */
  endOf(index: number): number {
    const end = this.#offsets[index + 1];
    return end > this.#offsets[index] && this.#texts.buffer[end - 1] === LINE_FEED ? end - 1 : end;
  }

  add(text: Buffer): void {
    this.#hasMarks ||= byteOrderMarkOf(text) !== undefined;
    this.#texts.bytes(text);
    this.#offsets.push(this.#texts.length);
  }

  /** Adds the socket's next datagram, or returns it if it may not be plain text. Throws if there is none. */
  readFrom(fd: number): Buffer | undefined {
    const texts = this.#texts;
    const buffer = texts.reserve(LARGEST_BYTES);
    const start = texts.length;
    const end = start + readSync(fd, buffer, start, LARGEST_BYTES, null);
    if (end > start && mayStartMark(buffer[start])) return Buffer.from(buffer.subarray(start, end));
    texts.length = end;
    this.#offsets.push(end);
    return undefined;
  }

  /** The same, with UTF-8 for the texts that have a byte order mark. */
  async inUtf8(): Promise<Datagrams> {
    if (!this.#hasMarks) return this;
    const converted = new Datagrams();
    converted.senders = this.senders;
    for (let index = 0; index < this.count; index++)
      converted.add(await markedText(this.#texts.buffer.subarray(this.#offsets[index], this.#offsets[index + 1])));
    return converted;
  }

  clear(): void {
    this.senders = [];
    this.#texts.reset();
    this.#offsets = [0];
    this.#hasMarks = false;
  }
}
