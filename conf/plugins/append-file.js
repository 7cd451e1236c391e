// A sink. Throwing from `deliver` gets the events offered again, so it has no retries of its own.
import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { defineSink, setting } from 'millrace';

export default defineSink({
  type: 'append-file',
  summary: 'Appends each body to one file.',
  settings: {
    path: setting.path('file', { doc: 'Where the lines go.' }),
    batchSize: setting.batchSize('batchSize', { default: 100, doc: 'The most events in one write.' }),
  },
  async create({ path, batchSize }, { durable }) {
    await mkdir(dirname(path), { recursive: true });
    const file = await open(path, 'a');
    return {
      maxEvents: batchSize,
      async deliver({ batches }) {
        await file.appendFile(Buffer.concat(batches.map((batch) => batch.lines())));
        if (durable) await file.datasync();
      },
      close: () => file.close(),
    };
  },
});
