// What every channel must do, checked through real agents.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { describe, it } from 'node:test';
import { asText, freePort, numbered, oneFlow, Site, under, until } from './agent.js';

/** An agent that only fills the channel. */
export function filling(source, channel) {
  return Object.fromEntries(Object.entries(oneFlow(source, channel, {})).filter(([key]) => !key.startsWith('sinks')));
}

/** An agent that only drains it. */
export function draining(channel, sink) {
  return Object.fromEntries(Object.entries(oneFlow({}, channel, sink)).filter(([key]) => !key.startsWith('sources')));
}

/** An http source, and a function that posts events or bodies to it and resolves to the status. */
export async function httpSource() {
  const port = await freePort();
  const post = async (events) => {
    const body = JSON.stringify(
      events.map((event) => (typeof event === 'string' ? { headers: {}, body: event } : event)),
    );
    const response = await fetch(`http://127.0.0.1:${port}/`, {
      method: 'POST',
      body,
      headers: { connection: 'close' },
    });
    await response.arrayBuffer();
    return response.status;
  };
  return { source: { type: 'http', bind: '127.0.0.1', port }, post };
}

/** A file_roll sink that fails, since a file is where its directory should be, and a function that mends it. */
export function brokenSink(site, settings = {}) {
  site.write('blocked', '');
  return {
    sink: site.fileRoll(settings, 'blocked/out'),
    directory: 'blocked/out',
    mend: () => fs.rmSync(site.path('blocked')),
  };
}

const CASES = {
  async 'delivers events whole and in order'(site, channel) {
    const bodies = ['', 'zwölf ☃', 'x'.repeat(200_000), ...numbered(1, 5000)].map((body) => Buffer.from(body));
    bodies.push(Buffer.from([0xff, 0x00, 0xfe, 0x80]));
    const input = Buffer.concat(bodies.flatMap((body) => [body, Buffer.from('\n')]));
    site.write('in/a.log', input);
    const agent = await site.start(oneFlow(site.taildir(), await channel(), site.fileRoll()));
    await site.awaitLines(bodies.length);
    await agent.stop();
    assert.deepEqual(site.lines('out', 'latin1'), input.toString('latin1').split('\n').slice(0, -1));
  },

  async 'keeps each event with its own headers'(site, channel) {
    const { source, post } = await httpSource();
    await site.start(oneFlow(source, await channel(), site.fileRoll({ 'sink.serializer': 'header_and_text' })));
    const events = [{ headers: { schlüssel: 'wört' }, body: 'one' }, 'two', { headers: { n: '' }, body: '' }];
    assert.equal(await post(events), 200);
    assert.deepEqual(await site.awaitLines(3), ['{schlüssel=wört} one', '{} two', '{n=} ']);
  },

  async 'gives a failed take again, ahead of later events'(site, channel) {
    const { source, post } = await httpSource();
    const { sink, directory, mend } = brokenSink(site);
    const agent = await site.start(oneFlow(source, await channel(), sink));
    assert.equal(await post(numbered(1, 20)), 200);
    await agent.logs(/ENOTDIR/);
    assert.equal(await post(numbered(21, 40)), 200);
    mend();
    await site.awaitLines(40, directory);
    await agent.stop();
    assert.deepEqual(site.lines(directory), numbered(1, 40));
  },

  async 'shares the events of two sources between two sinks, each once'(site, channel) {
    const lines = ['a', 'b'].flatMap((name) => {
      site.write(`in/${name}`, asText(numbered(1, 3000, name)));
      return numbered(1, 3000, name);
    });
    const agent = await site.start({
      ...oneFlow(site.taildir('a'), await channel(), site.fileRoll({}, 'out/1')),
      ...under('sources.r2', { ...site.taildir('b', { positionFile: site.path('b.json') }), channels: 'c1' }),
      ...under('sinks.k2', { ...site.fileRoll({}, 'out/2'), channel: 'c1' }),
      sources: 'r1 r2',
      sinks: 'k1 k2',
    });
    await site.awaitLines(lines.length);
    await agent.stop();
    assert.deepEqual(site.lines().sort(), lines.sort());
  },

  async 'refuses a request that does not fit, whole, and accepts again once there is room'(site, channel) {
    const { source, post } = await httpSource();
    const { sink, directory, mend } = brokenSink(site);
    const agent = await site.start(oneFlow(source, await channel(10), sink));
    assert.equal(await post(numbered(1, 8)), 200);
    assert.equal(await post(numbered(1, 3, 'refused')), 503);
    mend();
    await until(async () => (await post(numbered(9, 11))) === 200);
    await site.awaitLines(11, directory);
    await agent.stop();
    assert.deepEqual(site.lines(directory), numbered(1, 11));
  },

  async 'keeps what it acknowledged through SIGKILL, ahead of new events'(site, channel) {
    const { source, post } = await httpSource();
    const settings = await channel();
    const first = await site.start(filling(source, settings));
    for (const from of [1, 11, 21]) assert.equal(await post(numbered(from, from + 9)), 200);
    await first.kill();
    await site.start(oneFlow(source, settings, site.fileRoll()));
    assert.equal(await post(['line 31']), 200);
    assert.deepEqual(await site.awaitLines(31), numbered(1, 31));
  },

  async 'keeps its backlog through a clean stop, and repeats nothing after one'(site, channel) {
    const { source, post } = await httpSource();
    const settings = await channel();
    for (const [run, sink] of [brokenSink(site).sink, site.fileRoll(), site.fileRoll()].entries()) {
      const agent = await site.start({ ...oneFlow(source, settings, sink), shutdownTimeout: run > 0 ? 20 : 0 });
      assert.equal(await post(numbered(run * 10 + 1, run * 10 + 10)), 200);
      if (run > 0) await until(() => site.lines().includes(`line ${run * 10 + 10}`));
      await agent.stop();
    }
    assert.deepEqual(site.lines(), numbered(1, 30));
  },
};

/**
 * Declares the tests. `settingsFor(site, capacity)` gives the settings of a channel that is new and empty, and may be
 * async. With a `capacity`, the channel must hold no more than that and have a `keep-alive` of 0. `except` matches the
 * names of tests that do not apply.
 */
export function channelContract(name, settingsFor, { except, concurrency = 2 } = {}) {
  describe(`the ${name} channel`, { concurrency }, () => {
    for (const [title, run] of Object.entries(CASES)) {
      if (except?.test(title)) continue;
      it(title, (t) => {
        const site = new Site(t);
        return run(site, (capacity) => settingsFor(site, capacity));
      });
    }
  });
}
