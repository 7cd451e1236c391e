import { ByteWriter } from './byte-writer.ts';
import { NO_BYTES } from './bytes.ts';

const SMALL_BYTES = 2 << 20;
const GROWTH_BYTES = 1 << 20;

/**
 * Joins the chunks of a request that may be refused half way. A large one lies in a resizable buffer, which grows
 * without a copy and gives its memory back at once; as garbage it would stay until the next full collection.
 */
export class GatheringBuffer {
  length = 0;
  readonly #maxBytes: number;
  #small: ByteWriter | undefined;
  #large: ArrayBuffer | undefined;

  /** The caller must append no more than `maxBytes`. */
  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** `expectedBytes`, which includes `bytes`, saves copies when it is known how much is to come. */
  append(bytes: Uint8Array, expectedBytes = 0): void {
    const start = this.length;
    this.length += bytes.length;
    if (this.length <= SMALL_BYTES) {
      this.#small ??= new ByteWriter(0);
      this.#small.reserve(Math.min(expectedBytes, SMALL_BYTES - start));
      this.#small.bytes(bytes);
      return;
    }
    this.#large ??= new ArrayBuffer(0, { maxByteLength: this.#maxBytes });
    if (this.length > this.#large.byteLength) this.#large.resize(Math.min(this.#maxBytes, this.length + GROWTH_BYTES));
    const target = new Uint8Array(this.#large);
    if (this.#small) target.set(this.#small.view());
    this.#small = undefined;
    target.set(bytes, start);
  }

  /** Everything so far, in ordinary memory that is the caller's to keep. */
  take(): Buffer {
    const bytes = this.#large ? Buffer.allocUnsafeSlow(this.length) : (this.#small?.view() ?? NO_BYTES);
    if (this.#large) bytes.set(new Uint8Array(this.#large, 0, this.length));
    this.discard();
    return bytes;
  }

  discard(): void {
    this.#large?.resize(0);
    this.#small = this.#large = undefined;
    this.length = 0;
  }
}
