// Messages out of a byte stream. Thrift puts a length before each; Avro's Netty transport puts a serial number and
// a count of parts, and a length before each part.

import { ByteWriter, NO_BYTES, writeInt32 } from '../../../native-free/bytes/index.ts';
import { release } from '../../../native-free/bytes/release.ts';
import { leaseWriter } from '../../../native-free/kernels/workspace.ts';
import { LimitError } from '../event-collector.ts';

export type Framing = 'netty' | 'thrift';

export interface Frame {
  /** 0 in Thrift's framing. */
  readonly serial: number;
  /** The parts, joined. */
  readonly bytes: Buffer;
}

const MAX_PARTS = 65_536;
/** This much is set aside on the sender's word alone. */
const TRUSTED_BYTES = 2 << 20;
/** glibc maps a block of this size by itself, and so gives its pages back when it is freed. */
const MAPPED_BYTES = 32 << 20;

/** Memory that decoders take turns to join a frame in, because fresh pages cost more than the copy. */
export class JoiningRoom {
  #writer = leaseWriter();
  #isTaken = false;

  take(): ByteWriter | undefined {
    if (this.#isTaken) return undefined;
    this.#isTaken = true;
    return this.#writer;
  }

  /** False if the writer is another, or has grown too large to keep. It is then the caller's. */
  takeBack(writer: ByteWriter): boolean {
    if (writer !== this.#writer) return false;
    this.#isTaken = false;
    if (writer.buffer.length >= MAPPED_BYTES) this.#writer = leaseWriter();
    else writer.reset();
    return writer === this.#writer;
  }
}

export class FrameDecoder {
  /** That of the frame in hand. */
  serial = 0;
  #expected: 'serial' | 'parts' | 'length';
  #word = 0;
  #wordBytes = 0;
  #partsLeft = 1;
  #bytesLeft = 0;
  #joined = new ByteWriter(0);

  constructor(
    private readonly framing: Framing,
    private readonly maxBytes: number,
    private readonly room?: JoiningRoom,
  ) {
    this.#expected = framing === 'netty' ? 'serial' : 'length';
  }

  get heldBytes(): number {
    return this.#joined.length;
  }

  /** The frames that `chunk` completes, each valid until the next is asked for. An error ends the stream. */
  *push(chunk: Buffer): Generator<Frame> {
    for (let at = 0; at < chunk.length; ) {
      if (this.#bytesLeft === 0) {
        this.#word = (this.#word << 8) | chunk[at++];
        if (++this.#wordBytes % 4 === 0 && this.#onWord(this.#word)) yield* this.#finish(NO_BYTES);
        continue;
      }
      const piece = chunk.subarray(at, at + this.#bytesLeft);
      at += piece.length;
      this.#bytesLeft -= piece.length;
      const isLast = this.#bytesLeft === 0 && this.#partsLeft === 0;
      if (isLast && this.#joined.length === 0) yield* this.#finish(piece);
      else {
        this.#makeRoom(piece.length);
        this.#joined.bytes(piece);
        if (isLast) yield* this.#finish(NO_BYTES);
      }
    }
  }

  /** Drops the unfinished frame. Its memory is freed at once, as many senders may be refused together. */
  close(): void {
    if (!this.room?.takeBack(this.#joined)) release(this.#joined.buffer);
    this.#joined = new ByteWriter(0);
  }

  /** A frame that has proved large grows in one step, since each step leaves garbage. Untouched pages cost nothing. */
  #makeRoom(bytes: number): void {
    if (this.#joined.length === 0) this.#joined = this.room?.take() ?? this.#joined;
    const { length, buffer } = this.#joined;
    if (length + bytes <= buffer.length) return;
    const announced = bytes + this.#bytesLeft;
    const isLarge = length + bytes > TRUSTED_BYTES;
    this.#joined.reserve(isLarge ? Math.max(announced, MAPPED_BYTES) : Math.min(announced, TRUSTED_BYTES));
    release(buffer);
  }

  /** True if the word ends its frame. */
  #onWord(word: number): boolean {
    if (this.#expected === 'serial') {
      this.serial = word;
      this.#expected = 'parts';
      return false;
    }
    if (this.#expected === 'parts') {
      if (word < 0 || word > MAX_PARTS) throw new RangeError("the bytes are not in Avro's Netty framing");
      this.#partsLeft = word;
      this.#expected = 'length';
    } else {
      if (word < 0) throw new RangeError('the bytes do not start with the length of a frame');
      if (this.heldBytes + word > this.maxBytes) {
        throw new LimitError(`a frame of ${this.heldBytes + word} bytes exceeds the limit of ${this.maxBytes}`);
      }
      this.#partsLeft--;
      this.#bytesLeft = word;
    }
    return this.#partsLeft === 0 && this.#bytesLeft === 0;
  }

  /** `whole` is the frame if nothing had to be joined. */
  *#finish(whole: Buffer): Generator<Frame> {
    this.#expected = this.framing === 'netty' ? 'serial' : 'length';
    this.#partsLeft = 1;
    this.#wordBytes = 0;
    yield { serial: this.serial, bytes: this.#joined.length > 0 ? this.#joined.view() : whole };
    if (this.#joined.length === 0) return;
    this.room?.takeBack(this.#joined);
    this.#joined = new ByteWriter(0);
  }
}

/** Writes a length and then what `write` writes: a Thrift frame, or one part of an Avro message. */
export function writeSized(out: ByteWriter, write: () => void): void {
  const start = out.length;
  writeInt32(out, 0);
  write();
  out.buffer.writeInt32BE(out.length - start - 4, start);
}

/** Each of `parts` writes one. */
export function writeNettyFrame(out: ByteWriter, serial: number, ...parts: (() => void)[]): void {
  writeInt32(out, serial);
  writeInt32(out, parts.length);
  for (const write of parts) writeSized(out, write);
}

/** What `write` writes, in memory of its own. For short messages. */
export function written(write: (out: ByteWriter) => void): Buffer {
  SCRATCH.reset();
  write(SCRATCH);
  return Buffer.from(SCRATCH.view());
}

const SCRATCH = new ByteWriter();
