// The body of a request that holds many events.
import { ByteWriter, joinBytes, LINE_FEED } from '../../../../native-free/bytes/index.ts';
import { sum } from '../../../../native-free/collections/lists.ts';
import { JsonFinder } from '../../../../native-free/text/json/finder.ts';
import { writeOnOneLine } from '../../../../native-free/text/json/one-line.ts';
import { writeJsonElements } from '../../../../native-free/text/json/write-array.ts';
import type { Batch } from '../../../event/index.ts';
import { LineSplitter } from '../../../event/lines.ts';
import { withValidUtf8 } from '../../../event/valid-utf8.ts';

const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT] = Buffer.from('[]{');
/** A bracket, a blank or a byte order mark. Looking at this byte is far cheaper than asking the finder. */
const MAY_OPEN_JSON = new Uint8Array(256);
for (const byte of Buffer.from('[{ \t\r\n\xef', 'latin1')) MAY_OPEN_JSON[byte] = 1;
/** Two quotes, and some escapes. */
const STRING_BYTES = 8;
/** So much of a batch, at its largest when escaped, fits the kernels' usual memory. */
const SLICE_BYTES = 512 << 10;

type Encoder = (batches: readonly Batch[]) => Uint8Array;

/** A line feed inside a body would make two records of one event. */
export function linesEncoder(): Encoder {
  const splitter = new LineSplitter();
  const finder = new JsonFinder();
  const linesOf = (batch: Batch): Buffer => {
    const { data, offsets, count } = batch;
    if (splitter.complete(data, offsets[0], offsets[count]).count === count) return batch.lines();
    const out = new ByteWriter(batch.bodyBytes + count);
    for (let index = 0; index < count; index++) {
      const [start, end] = [offsets[index], offsets[index + 1] - 1];
      if (data.indexOf(LINE_FEED, start) === end) out.bytes(data, start, end);
      else if (finder.find(data, start, end)) writeOnOneLine(out, data, start, end);
      else out.bytes(Buffer.from(data.toString('latin1', start, end).replace(/\r?\n/g, '\\n'), 'latin1'));
      out.byte(LINE_FEED);
    }
    return out.view();
  };
  return (batches) => (batches.length === 1 ? linesOf(batches[0]) : joinBytes(batches.map(linesOf)));
}

/** A body that is a JSON object or array goes in as it is, and any other as a string. */
export function jsonArrayEncoder(): Encoder {
  const finder = new JsonFinder();
  const root = finder.want([]);
  const valuesIn = ({ data, offsets, count }: Batch): Uint32Array => {
    const values = new Uint32Array(2 * count);
    for (let index = 0; index < count; index++) {
      if (MAY_OPEN_JSON[data[offsets[index]]] === 0 || !finder.find(data, offsets[index], offsets[index + 1] - 1))
        continue;
      if (data[root.start] !== OPEN_OBJECT && data[root.start] !== OPEN_ARRAY) continue;
      values[2 * index] = root.start;
      values[2 * index + 1] = root.end;
    }
    return values;
  };
  return (batches) => {
    const out = new ByteWriter(sum(batches, ({ bodyBytes, count }) => bodyBytes + count * STRING_BYTES));
    out.byte(OPEN_ARRAY);
    for (const batch of batches) {
      for (let from = 0, to = 0; from < batch.count; from = to) {
        to = from + batch.countWithin(from, SLICE_BYTES);
        const slice = withValidUtf8(batch.slice(from, to));
        writeJsonElements(out, slice.data, slice.offsets, valuesIn(slice));
      }
    }
    // In place of the last comma.
    out.buffer[out.length - 1] = CLOSE_ARRAY;
    return out.view();
  };
}
