// A plugin for the survey: it waits a turn for each batch, as for a lookup, and then puts a word before each body.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { batchOf, defineInterceptor } from '../../src/api/plugin.ts';

const PREFIX = Buffer.from('seen ');

export default defineInterceptor({
  type: 'async',
  summary: 'Marks each body after a wait.',
  settings: {},
  create: () => ({
    async interceptAsync(batch) {
      await nextTurn();
      return batchOf([...batch].map(({ headers, body }) => ({ headers, body: Buffer.concat([PREFIX, body]) })));
    },
  }),
});
