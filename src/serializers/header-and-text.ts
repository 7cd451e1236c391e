import { ByteWriter } from '../../native-free/byte-writer.ts';
import { defineSerializer } from '../component/serializer.ts';
import { appendNewlineSetting } from '../config/serializer-settings.ts';
import type { Batch } from '../event/batch.ts';
import { ABSENT, NumberColumn } from '../event/columns.ts';
import { headerText } from '../event/header-text.ts';

/** A range of the output that is repeated for each event. */
type Staged = readonly [start: number, end: number];

function stage(output: ByteWriter, text: string): Staged {
  const start = output.length;
  output.text(text);
  return [start, output.length];
}

function writeDecimal(output: ByteWriter, value: number): void {
  if (!Number.isSafeInteger(value) || value < 0) {
    output.text(String(value));
    return;
  }
  let digits = 1;
  for (let limit = 10; limit <= value; limit *= 10) digits++;
  const buffer = output.reserve(digits);
  for (let at = output.length + digits - 1, rest = value; at >= output.length; at--) {
    const tens = Math.floor(rest / 10);
    buffer[at] = 0x30 + (rest - tens * 10);
    rest = tens;
  }
  output.length += digits;
}

/** Stages what the events' headers have in common, and returns what writes one event's from that. */
function headerWriter(batch: Batch, output: ByteWriter): (index: number) => void {
  const { shared, columns, overflow } = batch.headers;
  if (overflow) return (index) => output.text(`${headerText(batch.headersOf(index))} `);

  const fixed = [...shared].filter(([name]) => !columns.has(name)).map(([name, value]) => `${name}=${value}`);
  const [openStart, openEnd] = stage(output, `{${fixed.join(', ')}${columns.size === 0 ? '} ' : ''}`);
  if (columns.size === 0) return () => output.repeat(openStart, openEnd);

  const varying = [...columns].map(([name, column]) => ({
    column,
    label: stage(output, `, ${name}=`),
    fallback: shared.get(name),
  }));
  return (index) => {
    output.repeat(openStart, openEnd);
    let commaBytes = fixed.length === 0 ? 2 : 0;
    for (const { column, label, fallback } of varying) {
      const isNumber = column instanceof NumberColumn;
      const value = isNumber ? column.values[index] : column.codes[index];
      const isAbsent = isNumber ? Number.isNaN(value) : value === ABSENT;
      if (isAbsent && fallback === undefined) continue;
      output.repeat(label[0] + commaBytes, label[1]);
      commaBytes = 0;
      if (isAbsent) output.text(fallback as string);
      else if (isNumber) writeDecimal(output, value);
      else output.bytes(column.data, column.offsets[value], column.offsets[value + 1]);
    }
    output.byte(0x7d);
    output.byte(0x20);
  };
}

/** Returns where in `output` the text starts; what it is made from is staged before that. */
function writeBatch(batch: Batch, output: ByteWriter, appendNewline: boolean): number {
  const { offsets, count } = batch;
  const shift = output.length - offsets[0];
  output.bytes(batch.lines());
  const writeHeaders = headerWriter(batch, output);
  const start = output.length;
  for (let index = 0; index < count; index++) {
    writeHeaders(index);
    output.repeat(offsets[index] + shift, offsets[index + 1] + shift - (appendNewline ? 0 : 1));
  }
  return start;
}

export default defineSerializer({
  type: 'header_and_text',
  aliases: ['org.apache.flume.serialization.HeaderAndBodyTextEventSerializer$Builder'],
  summary: 'Writes each event as `{name=value, ...} body`.',
  settings: {
    appendNewline: appendNewlineSetting,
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
