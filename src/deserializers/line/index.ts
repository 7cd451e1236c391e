import { LINE_FEED } from '../../../native-free/bytes.ts';
import { type Chunk, defineDeserializer } from '../../component/deserializer.ts';
import { type Charset, charsetSetting, loadCharset, UTF_8 } from '../../config/charset.ts';
import { setting } from '../../config/settings.ts';
import type { Batch } from '../../event/batch.ts';
import { BatchBuilder } from '../../event/builder.ts';
import { bomLength, LineSplitter, MAX_LINE_BYTES, SPLIT_COUNTER } from '../../event/lines.ts';
import { FileWindow } from '../../io/file-window.ts';
import { TextDecoding } from './text-decoding.ts';

/** Cuts lines after `maxChars` characters. Returns `batch` itself if none is that long. */
function limitLength(batch: Batch, maxChars: number, builder: BatchBuilder, onSplit: () => void): Batch {
  const { data, offsets, count } = batch;
  let line = 0;
  while (line < count && offsets[line + 1] - offsets[line] - 1 <= maxChars) line++;
  if (line === count) return batch;
  for (line = 0; line < count; line++) {
    const end = offsets[line + 1] - 1;
    let start = offsets[line];
    for (let at = start, chars = 0; at < end && end - start > maxChars; at++) {
      if ((data[at] & 0xc0) === 0x80 || chars++ < maxChars) continue;
      builder.addBody(data, start, at);
      onSplit();
      start = at;
      chars = 1;
    }
    builder.addBody(data, start, end);
  }
  return builder.finish();
}

function reencode(batch: Batch, charset: Charset, builder: BatchBuilder): Batch {
  for (let line = 0; line < batch.count; line++) builder.addBody(charset.encode(batch.body(line).toString()));
  return builder.finish();
}

export default defineDeserializer({
  type: 'LINE',
  aliases: ['org.apache.flume.serialization.LineDeserializer$Builder'],
  summary: 'Makes an event of each line. Only a line feed ends one; a carriage return stays.',
  settings: {
    maxLineLength: setting.int('maxLineLength', {
      optional: true,
      min: 1,
      doc: 'Characters after which a line goes on in another event. Unset, lines are whole up to 16 MiB.',
    }),
    outputCharset: charsetSetting('outputCharset', { default: 'UTF-8', doc: 'The encoding of the events.' }),
  },
  async create({ maxLineLength, outputCharset }, { meter, log }) {
    const window = new FileWindow();
    const splitter = new LineSplitter();
    const [limited, reencoded] = [new BatchBuilder(), new BatchBuilder()];
    const output = outputCharset === UTF_8 ? undefined : await loadCharset(outputCharset);
    const splits = meter.counter(SPLIT_COUNTER);
    const onSplit = (): void => {
      splits.add();
      log.sparingly('warn', 'split', 'A line is longer than the limit and is split.');
    };

    const plainLines = (bytes: Buffer, offset: number, isLast: boolean): Chunk | undefined => {
      const lines = splitter.next(bytes, offset === 0 ? bomLength(bytes) : 0, isLast);
      if (!lines) return undefined;
      if (lines.isPiece) onSplit();
      const offsetAfter = (count: number): number => offset + lines.endOf(count);
      return { batch: lines.batch, end: offsetAfter(lines.batch.count), offsetAfter };
    };

    const decodedLines = (
      decoding: TextDecoding,
      bytes: Buffer,
      offset: number,
      isLast: boolean,
    ): Chunk | undefined => {
      let end = decoding.endOfLines(bytes) || (isLast ? bytes.length : 0);
      if (end === 0 && bytes.length > MAX_LINE_BYTES) {
        end = decoding.endOfCharacters(bytes, MAX_LINE_BYTES);
        onSplit();
      }
      if (end === 0) return undefined;
      const [text, length] = decoding.decode(bytes.subarray(0, end), offset);
      const start = offset === 0 ? bomLength(text) : 0;
      const ended =
        text.length === start || text.at(-1) === LINE_FEED ? text : Buffer.concat([text, Buffer.of(LINE_FEED)]);
      return { batch: splitter.complete(ended, start), end: offset + length };
    };

    const reshape = (chunk: Chunk): Chunk => {
      const batch = maxLineLength ? limitLength(chunk.batch, maxLineLength, limited, onSplit) : chunk.batch;
      const reshaped = batch.count === chunk.batch.count ? chunk : { end: chunk.end };
      return { ...reshaped, batch: output ? reencode(batch, output, reencoded) : batch };
    };

    return {
      async open(file) {
        const decoding = await TextDecoding.of(file);
        return {
          async read(offset, complete) {
            const chunk = await window.read(file, offset, (bytes, atEnd) =>
              decoding
                ? decodedLines(decoding, bytes, offset, complete && atEnd)
                : plainLines(bytes, offset, complete && atEnd),
            );
            return chunk && reshape(chunk);
          },
        };
      },
    };
  },
});
