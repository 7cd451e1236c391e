// What the jdbc channel must do on either database.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { asText, numbered, oneFlow, Site, until } from '../support/agent.js';
import { channelContract, filling } from '../support/channel-contract.js';

/** `settingsFor(site)` gives the settings of a channel that is new and empty. */
export function jdbcCases(database, settingsFor) {
  channelContract(`jdbc (${database})`, async (site, capacity) => ({
    ...(await settingsFor(site)),
    ...(capacity && { 'maximum.capacity': capacity, 'keep-alive': 0 }),
  }));

  describe(`the jdbc channel on ${database}`, { concurrency: 2 }, () => {
    it('moves each line of a file once and in order, however often it is killed', async (t) => {
      const site = new Site(t);
      const config = oneFlow(site.taildir(), await settingsFor(site), site.fileRoll());
      const lines = numbered(1, 240_000, 'x'.repeat(100));
      site.write('in/a', '');
      for (let from = 0; from < lines.length; from += 80_000) {
        const agent = await site.start(config);
        site.append('in/a', asText(lines.slice(from, from + 80_000)));
        await until(() => site.lines().length > from);
        await agent.kill();
      }
      const last = await site.start(config);
      await site.awaitLines(lines.length);
      await last.stop();
      assert.ok(asText(site.lines()) === asText(lines));
    });

    it('does not start while another agent uses it', async (t) => {
      const site = new Site(t);
      const config = filling(site.taildir(), await settingsFor(site));
      await site.start(config);
      const second = site.launch(config);
      assert.equal(await second.exited, 1);
      assert.match(second.log, /another agent/);
    });
  });
}
