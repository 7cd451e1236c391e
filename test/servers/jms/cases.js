// What the source must do over either protocol.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { it } from 'node:test';
import { promisify } from 'node:util';
import { numbered, oneFlow, Site, until } from '../../support/agent.js';
import { brokenSink } from '../../support/channel-contract.js';

export const MEMORY = { type: 'memory' };
export const WITH_HEADERS = { 'sink.serializer': 'header_and_text' };

export async function run(command, args, env) {
  return (await promisify(execFile)(command, args, { env: { ...process.env, ...env } })).stdout;
}

/** `send(queue, from, to)` sends numbered lines that outlive the broker, and `broker(command)` stops or starts it. */
export function queueCases({ sourceFor, send, broker }) {
  it('acknowledges only what a sink has delivered, and all of that', async (t) => {
    const site = new Site(t);
    const { sink, directory, mend } = brokenSink(site);
    const config = oneFlow(sourceFor(site, 'safe'), MEMORY, sink);
    await send('safe', 1, 3000);
    const first = await site.start(config);
    await first.logs(/ENOTDIR/);
    await first.kill();
    mend();
    for (const count of [3000, 3001]) {
      const agent = await site.start(config);
      if (count === 3001) await send('safe', 3001, 3001);
      await until(() => new Set(site.lines(directory)).size === count);
      await agent.stop();
    }
    assert.deepEqual(site.lines(directory).sort(), numbered(1, 3001).sort());
  });

  it('loses nothing when the broker goes away with messages unacknowledged, and comes back', async (t) => {
    const site = new Site(t);
    const { sink, directory, mend } = brokenSink(site);
    await send('outage', 1, 2000);
    const agent = await site.start(oneFlow(sourceFor(site, 'outage'), MEMORY, sink));
    await agent.logs(/ENOTDIR/);
    await broker('stop');
    await agent.logs(/Receiving failed/);
    mend();
    await broker('start');
    await send('outage', 2001, 2100);
    await until(() => new Set(site.lines(directory)).size === 2100);
    await agent.stop();
  });
}
