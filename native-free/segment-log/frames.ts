// A segment is a run of frames, each checksummed on its own, so that damage costs one frame.
import { crc32 } from 'node:zlib';
import { bulkCrc32 } from '../bytes/bulk-crc32.ts';
import type { ByteWriter } from '../bytes/index.ts';
import { alignTo8, NO_BYTES } from '../bytes/index.ts';
import type { DiskFile } from './disk.ts';

const MAGIC = 0x6d72_46c3;
const MAGIC_BYTES = Buffer.from(Uint32Array.of(MAGIC).buffer);
const Field = {
  magic: 0,
  headerChecksum: 4,
  first: 8,
  count: 16,
  payloadBytes: 20,
  noteBytes: 24,
  endsEntry: 28,
  syncedBytes: 32,
  bodyChecksum: 36,
} as const;
const HEADER_BYTES = 40;
const WINDOW_BYTES = 1 << 20;

/** The payload of one frame. */
export interface Piece {
  readonly count: number;
  readonly byteLength: number;
  /** `target` starts on an 8-byte boundary. */
  writeTo(target: Buffer): void;
}

export interface FrameFacts {
  /** The number of its first unit. */
  readonly first: number;
  readonly endsEntry: boolean;
  /** How much of the segment was synced when the frame was written. */
  readonly syncedBytes: number;
  readonly note: Buffer;
}

export interface Frame extends FrameFacts {
  readonly start: number;
  readonly end: number;
  readonly count: number;
  /** Like `note`, valid until the next read. */
  readonly payload: Buffer;
}

export function frameBytes(payloadBytes: number, noteBytes: number): number {
  return HEADER_BYTES + alignTo8(payloadBytes + noteBytes);
}

function headerChecksum(frame: Buffer, salt: number, position: number): number {
  return crc32(frame.subarray(Field.first, HEADER_BYTES), (salt + position) >>> 0);
}

/** Adds a frame that will lie at `position` of the segment with that salt. */
export function writeFrame(output: ByteWriter, piece: Piece, facts: FrameFacts, salt: number, position: number): void {
  const { note } = facts;
  const bytes = frameBytes(piece.byteLength, note.length);
  const frame = output.reserve(bytes).subarray(output.length, output.length + bytes);
  const noteStart = HEADER_BYTES + piece.byteLength;
  output.length += bytes;
  piece.writeTo(frame.subarray(HEADER_BYTES, noteStart));
  if (noteStart < bytes) frame.fill(0, noteStart + note.copy(frame, noteStart));
  frame.writeUInt32LE(MAGIC, Field.magic);
  frame.writeDoubleLE(facts.first, Field.first);
  frame.writeUInt32LE(piece.count, Field.count);
  frame.writeUInt32LE(piece.byteLength, Field.payloadBytes);
  frame.writeUInt32LE(note.length, Field.noteBytes);
  frame.writeUInt32LE(facts.endsEntry ? 1 : 0, Field.endsEntry);
  frame.writeUInt32LE(facts.syncedBytes, Field.syncedBytes);
  frame.writeUInt32LE(bulkCrc32(frame.subarray(HEADER_BYTES)), Field.bodyChecksum);
  frame.writeUInt32LE(headerChecksum(frame, salt, position), Field.headerChecksum);
}

/** Finds the sound frames of a segment. Whatever lies between two of them is damage. */
export class FrameScanner {
  #buffer: Buffer = NO_BYTES;
  #window: Buffer = NO_BYTES;
  #windowStart = 0;
  #windowOf: DiskFile | undefined;

  /** The first sound frame that starts at `from` or later and ends by `limit`. */
  next(file: DiskFile, salt: number, from: number, limit: number): Frame | undefined {
    for (let start = from; ; ) {
      const header = this.#bytes(file, start, HEADER_BYTES, limit);
      if (!header) return undefined;
      if (
        header.readUInt32LE(Field.magic) !== MAGIC ||
        header.readUInt32LE(Field.headerChecksum) !== headerChecksum(header, salt, start)
      ) {
        const found = this.#window.indexOf(MAGIC_BYTES, start + 8 - this.#windowStart);
        start = alignTo8(this.#windowStart + (found < 0 ? this.#window.length - 7 : found));
        continue;
      }
      const noteStart = HEADER_BYTES + header.readUInt32LE(Field.payloadBytes);
      const noteBytes = header.readUInt32LE(Field.noteBytes);
      const frame = this.#bytes(file, start, frameBytes(noteStart - HEADER_BYTES, noteBytes), limit);
      if (!frame) return undefined;
      const end = start + frame.length;
      if (frame.readUInt32LE(Field.bodyChecksum) === bulkCrc32(frame.subarray(HEADER_BYTES))) {
        return {
          start,
          end,
          first: frame.readDoubleLE(Field.first),
          count: frame.readUInt32LE(Field.count),
          endsEntry: frame.readUInt32LE(Field.endsEntry) === 1,
          syncedBytes: frame.readUInt32LE(Field.syncedBytes),
          payload: frame.subarray(HEADER_BYTES, noteStart),
          note: frame.subarray(noteStart, noteStart + noteBytes),
        };
      }
      start = end;
    }
  }

  *all(file: DiskFile, salt: number, from: number, limit: number): Generator<Frame> {
    for (let frame = this.next(file, salt, from, limit); frame; frame = this.next(file, salt, frame.end, limit)) {
      yield frame;
    }
  }

  #bytes(file: DiskFile, start: number, length: number, limit: number): Buffer | undefined {
    if (start + length > limit) return undefined;
    const windowEnd = this.#windowStart + this.#window.length;
    if (file !== this.#windowOf || start < this.#windowStart || start + length > windowEnd) {
      const wanted = Math.min(limit - start, Math.max(length, WINDOW_BYTES));
      if (wanted > this.#buffer.length) this.#buffer = Buffer.allocUnsafeSlow(wanted);
      this.#window = this.#buffer.subarray(0, file.read(this.#buffer.subarray(0, wanted), start));
      this.#windowStart = start;
      this.#windowOf = file;
      if (this.#window.length < length) return undefined;
    }
    return this.#window.subarray(start - this.#windowStart, start - this.#windowStart + length);
  }
}
