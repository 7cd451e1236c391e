// Lines into and out of a run of events, each an opening, the length of its body, the body and perhaps a zero byte.
import { type ByteReader, type ByteWriter, putInt32, putVarint, putZigzag } from '../bytes/index.ts';
import { INT32, VARINT, ZIGZAG } from './assembly/constants.ts';
import type { Address } from './signatures.ts';
import { type Workspace, workspaceFor } from './workspace.ts';

export const LENGTH_FORMS = {
  zigzag: { id: ZIGZAG, put: putZigzag },
  varint: { id: VARINT, put: putVarint },
  int32: { id: INT32, put: putInt32 },
} as const;
export type LengthForm = (typeof LENGTH_FORMS)[keyof typeof LENGTH_FORMS];

export interface BodyFraming {
  readonly length: LengthForm;
  /** Whether a zero byte follows the body. */
  readonly endsInZero: boolean;
}

/** What precedes the length, for each run of lines that have the same. */
export interface Openings {
  /** Back to back. */
  readonly bytes: Buffer;
  /** For each run: where its opening ends, and the line after it. */
  readonly runs: Uint32Array;
}

/** A length, and the zero, in place of the line feed. */
const MAX_ADDED_BYTES = 5;

/** Appends the lines as events. Returns where each starts in `out`, and the end; valid until the next kernel runs. */
export function frameLines(
  data: Buffer,
  offsets: Uint32Array,
  { bytes, runs }: Openings,
  { length, endsInZero }: BodyFraming,
  out: ByteWriter,
): Uint32Array {
  const count = offsets.length - 1;
  const lineBytes = offsets[count] - offsets[0];
  let room = lineBytes + MAX_ADDED_BYTES * count;
  for (let at = 0; at < runs.length; at += 2)
    room += at === 0 ? runs[0] * runs[1] : (runs[at] - runs[at - 2]) * (runs[at + 1] - runs[at - 1]);
  const space = workspaceFor(lineBytes + offsets.byteLength + bytes.length + runs.byteLength + room);
  const source = space.place(data, offsets[0], offsets[count]);
  const table = space.copy(offsets);
  const [openings, runTable] = [space.copy(bytes), space.copy(runs)];
  const events = space.roomFor(out, room, space.reserve(room));
  space.kernels.frameLines(source, table, count, openings, runTable, length.id, +endsInZero, events, out.length);
  const starts = space.words(table, count + 1);
  space.append(out, events, events + starts[count] - starts[0]);
  return starts;
}

const MAX_RUN_EVENTS = 1024;

/** Reads runs of events that have one opening. A message is shown to the kernel once, however many runs it has. */
export class Unframer {
  #space: Workspace | undefined;
  #job = 0;
  #data: Address = 0;
  #lines: Address = 0;
  #results: Address = 0;

  /** Call it when the next events lie elsewhere, or earlier. */
  forget(): void {
    this.#space = undefined;
  }

  /**
   * Reads up to `limit` events that open with the reader's bytes from `start` to `end`, and appends their bodies to `out`
   * as lines. Returns where each ends, counting from the first; valid until the next kernel runs.
   */
  read(reader: ByteReader, start: number, end: number, limit: number, body: BodyFraming, out: ByteWriter): Uint32Array {
    const space = this.#space?.job === this.#job ? this.#space : this.#stage(reader, start);
    const [data, results] = [this.#data, this.#results];
    const lines = space.roomFor(out, reader.end - reader.at, this.#lines);
    const count = space.kernels.unframeLines(
      data + reader.at,
      data + reader.end,
      Math.min(limit, MAX_RUN_EVENTS),
      data + start,
      end - start,
      body.length.id,
      +body.endsInZero,
      lines,
      results,
    );
    reader.at = space.bytes.readUInt32LE(results) - data;
    const ends = space.words(results + 4, count);
    if (count > 0) space.append(out, lines, lines + ends[count - 1]);
    return ends;
  }

  #stage({ bytes, end }: ByteReader, start: number): Workspace {
    const space = workspaceFor(2 * (end - start));
    this.#data = space.place(bytes, start, end);
    this.#lines = space.reserve(end - start);
    this.#results = space.reserve(4 * (MAX_RUN_EVENTS + 1));
    this.#job = space.job;
    this.#space = space;
    return space;
  }
}
