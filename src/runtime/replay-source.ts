// The source that `flume-ng dead-letter replay` puts in place of an agent's own. No config can name it.
import { appendFileSync, createReadStream, unlinkSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { defineSource, type SourceContext } from '../component/source.ts';
import { setting } from '../config/settings.ts';
import { BatchBuilder } from '../event/builder.ts';
import { parseDeadLetter } from './dead-letters.ts';

const BATCH_EVENTS = 1000;
const BATCH_BYTES = 1 << 20;

/** The file is removed once all its events are safe. Lines that are no dead letters go to a file of their own. */
async function replayFile(path: string, { output, meter, stopping, log }: SourceContext): Promise<void> {
  const builder = new BatchBuilder();
  const unreadable: string[] = [];
  const put = (onSafe?: () => void): Promise<void> => {
    const batch = builder.finish();
    let safe = 0;
    return output.put(batch, {
      cursorAfter: (count) => ({ key: 'replay', value: null, count }),
      onSafe({ count }) {
        meter.counter('ReplayedEventCount').add(count - safe);
        safe = count;
        if (count === batch.count) onSafe?.();
      },
    });
  };
  for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Number.POSITIVE_INFINITY })) {
    if (stopping.aborted) return;
    if (builder.count >= BATCH_EVENTS || builder.bodies.length >= BATCH_BYTES) await put();
    const text = line.trim();
    const event = parseDeadLetter(text);
    if (event) builder.add(event);
    else if (text) unreadable.push(`${line}\n`);
  }
  await put(() => {
    if (unreadable.length > 0) {
      appendFileSync(`${path}.unreadable`, unreadable.join(''), { mode: 0o600, flush: true });
      meter.counter('UnreadableLineCount').add(unreadable.length);
      log.warn(
        `${unreadable.length} line(s) are not dead letters of this release, and are kept in ${path}.unreadable.`,
      );
    }
    unlinkSync(path);
    meter.counter('ReplayedFileCount').add();
  });
}

export default defineSource({
  type: 'dead-letter',
  summary: 'Reads files of dead letters.',
  settings: { files: setting.list('files', { doc: 'Their paths.' }) },
  create: ({ files }, context) => ({
    async run() {
      for (const path of files) await replayFile(path, context);
    },
  }),
});
