import { defineSink } from '../component/sink.ts';
import { setting } from '../config/settings.ts';
import type { Batch } from '../event/batch.ts';
import { headerText } from '../event/header-text.ts';

const ROW_BYTES = 16;
const EVENTS_PER_WRITE = 1000;
const HEX = Array.from({ length: 256 }, (_, byte) => `${byte.toString(16).toUpperCase().padStart(2, '0')} `);
const PRINTABLE = Array.from({ length: 256 }, (_, byte) =>
  byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '.',
);

/** Rows of sixteen bytes as hex and as text; each row after the first starts with its offset. */
function hexDump({ data, offsets }: Batch, index: number, maxBytes: number): string {
  const start = offsets[index];
  const end = Math.min(offsets[index + 1] - 1, start + maxBytes);
  let dump = '';
  for (let row = start; row < end; row += ROW_BYTES) {
    let hex = '';
    let text = '';
    for (let at = row; at < Math.min(end, row + ROW_BYTES); at++) {
      hex += HEX[data[at]];
      text += PRINTABLE[data[at]];
    }
    if (row > start) dump += `\n${(row - start).toString(16).toUpperCase().padStart(8, '0')}`;
    dump += ` ${hex.padEnd(ROW_BYTES * 3)}${text}`;
  }
  return dump;
}

export default defineSink({
  type: 'logger',
  aliases: ['org.apache.flume.sink.LoggerSink'],
  summary: "Logs each event's headers and the start of its body, at level INFO.",
  settings: {
    maxBytes: setting.int('maxBytesToLog', { default: 16, min: 0, doc: 'How much of each body is shown.' }),
  },
  create: ({ maxBytes }, { log }) => ({
    maxEvents: EVENTS_PER_WRITE,
    async deliver({ batches }) {
      if (!log.isEnabled('info')) return;
      const describe = (batch: Batch, index: number): string =>
        `Event: { headers:${headerText(batch.headersOf(index))} body:${hexDump(batch, index, maxBytes)} }`;
      log.write(
        'info',
        batches.flatMap((batch) => Array.from({ length: batch.count }, (_, index) => describe(batch, index))),
      );
      await log.flush();
    },
  }),
});
