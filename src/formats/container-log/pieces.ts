// A line of a container's log wraps one piece of what the program printed: a line, or a part of a long one.
//   CRI      2027-01-04T10:00:00.123456789Z stdout F text          P in place of F for a part
//   Docker   {"log":"text\n","stream":"stdout","time":"..."}       no \n for a part
import { ByteWriter, LINE_FEED } from '../../../native-free/bytes/index.ts';
import { attempt } from '../../../native-free/checks/attempt.ts';
import { workspaceFor } from '../../../native-free/kernels/workspace.ts';
import { Batch } from '../../event/index.ts';

export const STREAMS: readonly string[] = ['stdout', 'stderr'];
/** The stream of a line that is in neither format. Its text is the whole line. */
export const NO_STREAM = 2;

/** Texts, each with its time and its index in `STREAMS`. */
export interface StreamTexts {
  readonly batch: Batch;
  readonly times: Float64Array;
  readonly streams: Uint32Array;
}

export interface Pieces extends StreamTexts {
  /** 1 for a piece that ends a line, 0 for a part that the next of its stream continues. */
  readonly ends: Uint8Array;
}

const OPEN = 0x7b;
/** Its bound, offset, time, stream and end. */
const BYTES_PER_LINE = 21;

/** Docker's fields in any other form of JSON. Failing that, the line as it is. */
function unusualPiece(line: Buffer): { text: Buffer; time: number; stream: number; isEnd: boolean } {
  const record = line[0] === OPEN ? attempt(() => JSON.parse(line.toString())) : undefined;
  const stream = STREAMS.indexOf(record?.stream);
  const text = stream >= 0 && typeof record.log === 'string' ? Buffer.from(record.log) : undefined;
  // Bytes that are not UTF-8 grow on the way through a string.
  if (!text || text.length > line.length) return { text: line, time: Number.NaN, stream: NO_STREAM, isEnd: true };
  const isEnd = text.at(-1) === LINE_FEED;
  const time = typeof record.time === 'string' ? Date.parse(record.time) : Number.NaN;
  return { text: isEnd ? text.subarray(0, -1) : text, time, stream, isEnd };
}

/** What `read` returns is valid until its next call. Each line may be in either format. */
export class PieceReader {
  readonly #texts = new ByteWriter(0);
  readonly #arrays = new ByteWriter(0);

  read({ data, offsets: bounds, count }: Batch): Pieces {
    const bytes = bounds[count] - bounds[0];
    const space = workspaceFor(2 * bytes + BYTES_PER_LINE * count);
    const [source, sourceBounds] = [space.place(data, bounds[0], bounds[count]), space.copy(bounds)];
    // No text is longer than its line.
    const texts = space.reserve(bytes);
    const [streamsAt, offsetsAt, endsAt] = [8 * count, 12 * count, 16 * count + 4];
    const arrays = space.reserve(endsAt + count);
    space.callbacks = {
      readUnusualPiece(line, start, end, out) {
        const { text, time, stream, isEnd } = unusualPiece(space.view(start, end - start));
        space.dataView.setFloat64(arrays + 8 * line, time, true);
        space.dataView.setUint32(arrays + streamsAt + 4 * line, stream, true);
        space.bytes[arrays + endsAt + line] = Number(isEnd);
        return out + text.copy(space.bytes, out);
      },
    };
    const targets = [offsetsAt, 0, streamsAt, endsAt].map((at) => arrays + at);
    space.kernels.readContainerLines(source, sourceBounds, count, texts, ...targets);

    // Patterns and interceptors use the workspace too.
    this.#arrays.reset();
    this.#arrays.bytes(space.bytes, arrays, arrays + endsAt + count);
    const memory = this.#arrays.buffer.buffer;
    const offsets = new Uint32Array(memory, offsetsAt, count + 1);
    this.#texts.reset();
    this.#texts.bytes(space.bytes, texts, texts + offsets[count]);
    return {
      batch: new Batch(this.#texts.buffer, offsets),
      times: new Float64Array(memory, 0, count),
      streams: new Uint32Array(memory, streamsAt, count),
      ends: new Uint8Array(memory, endsAt, count),
    };
  }
}
