// What every source must do. A new one needs a row in origins.js.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { builtIns } from '#src/config/catalogue.js';
import { numbered, oneFlow, under } from '../../support/agent.js';
import { brokenSink } from '../../support/channel-contract.js';
import { Feeder } from '../../support/feeding.js';
import { MONITORING, metricsOf } from '../../support/hdfs-sink.js';
import { ORIGINS } from './origins.js';

const REFUSER = `import { defineInterceptor, interceptEach, setting } from 'millrace/plugin';
export default defineInterceptor({
  type: 'refuser', summary: '', settings: { text: setting.string('text', { doc: '' }), edit: setting.int('edit', { doc: '' }) },
  create: ({ text }, context) => interceptEach(context, (event) => {
    if (event.body.includes(text)) throw new Error('refused');
    return event;
  }),
});`;
const CHANNEL = { type: 'memory', capacity: 10, transactionCapacity: 10, 'keep-alive': 120 };

describe('through a full channel, a refusal, a reload and a stop, each event is put once and counted', {
  concurrency: 3,
}, () => {
  for (const { type } of builtIns('source')) {
    test(type, async (t) => {
      const site = new Feeder(t);
      const { source, send = () => {}, generates, readsAhead = true } = await ORIGINS[type](t, site);
      const refused = generates ? generates.refused : 'line 13';
      const all = generates ? [...generates.lines, ...generates.lines] : numbered(1, 24);
      const kept = all.filter((line) => line !== refused);
      const { sink, directory, mend } = brokenSink(site);
      const refuser = { type: site.write('refuser.mjs', REFUSER), text: refused ?? 'nothing' };
      const flow = (edit) =>
        oneFlow({ ...source, interceptors: 'i1', ...under('interceptors.i1', { ...refuser, edit }) }, CHANNEL, sink);
      const agent = await site.start(flow(1), { args: [...MONITORING, '--no-reload-conf'] });
      const counted = (name, count) =>
        site.until(async () => Number((await metricsOf(agent))['SOURCE.r1'][name]) >= count);

      await send(numbered(1, 8));
      await counted('EventAcceptedCount', readsAhead ? 8 : 1);
      const waiting = send(numbered(9, 16));
      // A source that gets the lines in pieces may read no further than the first for which there is no room.
      if (readsAhead) await counted('EventReceivedCount', CHANNEL.capacity + 1);
      await agent.logs(/Delivery failed/).then(mend);
      await waiting;
      await site.awaitLines(refused ? 15 : 16, directory);
      site.configure(flow(2));
      agent.process.kill('SIGHUP');
      await agent.logs(/Reloaded: restarted r1/);
      await send(numbered(17, 24), true);
      await site.awaitLines(kept.length, directory);
      const { r1 } = await agent.stop();

      const lines = site.lines(directory).map((line) => /line \d+/.exec(line)?.[0] ?? line);
      assert.deepEqual(lines.sort(), kept.sort());
      assert.deepEqual([r1.EventReceivedCount, r1.EventAcceptedCount], [all.length, all.length]);
      assert.deepEqual([r1['EventPutCount.c1'], r1.ChannelWriteFail], [kept.length, 0]);
      assert.equal(r1.DeadLetterCount ?? 0, all.length - kept.length);
      assert.deepEqual(
        site.deadLetters().map(({ body }) => body.includes(refused)),
        Array(all.length - kept.length).fill(true),
      );
      assert.doesNotMatch(agent.log, /did not (stop|close)|were left|lost/);
    });
  }
});
