import { ByteWriter } from '../../native-free/byte-writer.ts';
import { defineSerializer } from '../component/serializer.ts';
import { setting } from '../config/settings.ts';
import type { Batch } from '../event/batch.ts';
import { type Column, NumberColumn } from '../event/columns.ts';
import { headerText } from '../event/header-text.ts';

function sameAsPrevious(columns: readonly Column[], index: number): boolean {
  for (const column of columns) {
    const values = column instanceof NumberColumn ? column.values : column.codes;
    if (values[index] !== values[index - 1]) return false;
  }
  return true;
}

/** Returns where in `output` the text starts; the batch's lines are staged before that. */
function writeBatch(batch: Batch, output: ByteWriter, appendNewline: boolean): number {
  const { offsets, count, headers } = batch;
  const columns = [...headers.columns.values(), ...(headers.overflow ? [headers.overflow] : [])];
  const shift = output.length - offsets[0];
  output.bytes(batch.lines());
  const start = output.length;
  let prefixStart = 0;
  let prefixEnd = 0;
  for (let index = 0; index < count; index++) {
    if (index > 0 && sameAsPrevious(columns, index)) output.repeat(prefixStart, prefixEnd);
    else {
      prefixStart = output.length;
      output.text(`${headerText(batch.headersOf(index))} `);
      prefixEnd = output.length;
    }
    output.repeat(offsets[index] + shift, offsets[index + 1] + shift - (appendNewline ? 0 : 1));
  }
  return start;
}

export default defineSerializer({
  type: 'header_and_text',
  aliases: ['org.apache.flume.serialization.HeaderAndBodyTextEventSerializer$Builder'],
  summary: 'Writes each event as `{name=value, ...} body`.',
  settings: {
    appendNewline: setting.boolean('appendNewline', { default: true, doc: 'End each event with a line feed.' }),
  },
  create: ({ appendNewline }) => ({
    startFile() {
      const output = new ByteWriter(0);
      return {
        encode(batches) {
          output.reset();
          const ranges = batches.map((batch) => [writeBatch(batch, output, appendNewline), output.length]);
          return ranges.map(([start, end]) => output.buffer.subarray(start, end));
        },
      };
    },
  }),
});
