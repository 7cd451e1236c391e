// A source that polls.
import { loadavg } from 'node:os';
import { batchOf, defineSource, setting } from 'millrace';

export default defineSource({
  type: 'load-average',
  summary: "Reports the machine's load.",
  settings: { intervalMs: setting.int('intervalMillis', { default: 10000, min: 1, doc: 'The time between reports.' }) },
  create: ({ intervalMs }, { output, sleep, stopping }) => ({
    async run() {
      while (!stopping.aborted) {
        await output.put(batchOf([{ headers: { metric: 'load' }, body: `load ${loadavg()[0]}` }]));
        await sleep(intervalMs);
      }
    },
  }),
});
