// Here because it takes a quarter of a minute.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FakeServer, Reply } from '../../support/fakes/server.js';
import { Feeder } from '../../support/feeding.js';

test('the http sink gives up an event that alone gets 500, and none while all get 403', async (t) => {
  const outcomeOf = async (statusOf, isOver) => {
    const [site, server] = [new Feeder(t), await new FakeServer().serve(t)];
    const [asked, stored] = [[], []];
    server.answer = ({ body }) => {
      const status = statusOf(`${body}`, asked);
      asked.push(`${body}`);
      if (status === 200) stored.push(`${body}`);
      return new Reply(status);
    };
    site.feed(['odd', 'one', 'two']);
    const agent = await site.start(site.flow({ type: 'http', endpoint: server.url }));
    await site.until(() => isOver(stored));
    await agent.stop();
    return { stored, dead: site.deadReasons().map((reason) => reason.split(' answered ')[1]) };
  };
  const [alone, all] = await Promise.all([
    outcomeOf(
      (body) => (body === 'odd' ? 500 : 200),
      (stored) => stored.length === 2,
    ),
    outcomeOf(
      (_, asked) => (asked.includes('one') ? 200 : 403),
      (stored) => stored.length === 3,
    ),
  ]);
  assert.deepEqual(alone, { stored: ['one', 'two'], dead: ['500, while it took other events'] });
  assert.deepEqual(all, { stored: ['odd', 'one', 'two'], dead: [] });
});
