import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { LAUNCHER, numbered, oneFlow, under, until } from '../support/agent.js';
import { brokenSink, draining, filling, httpSource } from '../support/channel-contract.js';
import { command, drainUntil, fileChannel, segments, siteTests, withFaults } from '../support/file-channel.js';

const letter = (fields) => `${JSON.stringify({ version: 1, reason: 'test', headers: {}, ...fields })}\n`;

siteTests('the dead-letter command', {
  async 'replays what a memory channel had left, once the sink works'(site) {
    const { source, post } = await httpSource();
    const { sink, directory, mend } = brokenSink(site, { 'sink.serializer': 'header_and_text' });
    const agent = await site.start({ ...oneFlow(source, { type: 'memory' }, sink), shutdownTimeout: 0 });
    assert.equal(await post([{ headers: { a: 'b' }, body: 'one' }, 'two']), 200);
    await agent.stop();
    const flags = ['-f', site.path('a1.conf')];
    const failed = await command('dead-letter', 'replay', ...flags, '--timeout', '1');
    assert.equal(failed.status, 1, failed.output);
    assert.match((await command('dead-letter', 'list', ...flags)).stdout, /^c1: 2 event/);
    mend();
    assert.equal((await command('dead-letter', 'replay', ...flags)).stdout, 'c1: 2 event(s) replayed.\n');
    assert.deepEqual([site.lines(directory), site.deadLetters()], [['{a=b} one', '{} two'], []]);
  },

  async 'ends a dump quietly when its reader leaves'(site) {
    const conf = site.configure(draining({ type: 'memory' }, site.fileRoll()));
    site.write('dead/a1/k1/1-1.jsonl', letter({ body: 'x'.repeat(1000) }).repeat(4000));
    const dump = spawn(process.execPath, [LAUNCHER, 'dead-letter', 'dump', '-f', conf]);
    dump.stdout.once('data', () => dump.stdout.destroy());
    const [complaint, [status]] = await Promise.all([text(dump.stderr), once(dump, 'close')]);
    assert.deepEqual([complaint, status], ['', 0]);
  },

  async 'ends a letter only at a line feed'(site) {
    const flags = ['-f', site.configure(draining({ type: 'memory' }, site.fileRoll()))];
    site.write('dead/a1/k1/1-1.jsonl', letter({ body: 'a\u2028b' }) + letter({ body: 'last' }).trim());
    assert.equal((await command('dead-letter', 'replay', ...flags)).status, 0);
    assert.deepEqual(site.lines(), ['a\u2028b', 'last']);
  },

  async "puts a former sink's letters into a file channel, and keeps lines that it cannot read"(site) {
    const flags = ['-f', site.configure(draining(fileChannel(site), site.fileRoll()))];
    const lines = [
      letter({ base64: '/wA=' }),
      '{"version":1,"bo\n',
      ...numbered(1, 2500).map((body) => letter({ body })),
    ];
    site.write('dead/a1/old/1-1.jsonl', lines.join(''));
    assert.match((await command('dead-letter', 'replay', ...flags)).output, /has no component old.*--to/);
    assert.match(
      (await command('dead-letter', 'replay', ...flags, '--to', 'k1')).output,
      /old: 2501 event\(s\) replayed/,
    );
    assert.deepEqual(site.lines('dead/a1/old'), ['{"version":1,"bo']);
    assert.equal(JSON.parse((await command('channel', 'inspect', '--json', ...flags)).stdout).queuedEvents, 2501);
    const dump = await command('channel', 'dump', '--limit', '2', ...flags);
    assert.equal(dump.stdout, '{"headers":{},"base64":"/wA="}\n{"headers":{},"body":"line 1"}\n');
    await drainUntil(site, 'line 2500');
    assert.deepEqual(site.lines('out', 'latin1'), ['\xff\0', ...numbered(1, 2500)]);
  },
});

siteTests('a source with two file channels', {
  async 'leaves no cursors there, which nothing would remove'(site) {
    const second = fileChannel(site, { checkpointDir: site.path('checkpoint2'), dataDirs: site.path('data2') });
    site.drop('in/a', 'one\n');
    const agent = await site.start({
      ...filling(site.spooldir({ deletePolicy: 'immediate' }), fileChannel(site)),
      ...under('channels.c2', second),
      ...{ channels: 'c1 c2', 'sources.r1.channels': 'c1 c2' },
    });
    await until(() => !fs.existsSync(site.path('in/a')));
    // The cursor goes before the source's next look at the directory, which a broken archive brings to the log.
    site.drop('in/b.gz', Buffer.from('\x1f\x8b\x08broken beyond its header', 'latin1'));
    await agent.logs(/b\.gz is left in place/);
    await agent.stop();
    const { stdout } = await command('channel', 'inspect', '--json', '-f', site.path('a1.conf'), 'c2');
    const { queuedEvents, sourcesWithCursors } = JSON.parse(stdout);
    assert.deepEqual([queuedEvents, sourcesWithCursors], [1, []]);
  },
});

siteTests('a spillable channel', {
  'needs no directories of its own without overflow'(site) {
    const channel = { type: 'SPILLABLEMEMORY', overflowCapacity: 0 };
    const config = { ...draining(channel, site.fileRoll()), channels: 'c1 c2', ...under('channels.c2', channel) };
    assert.equal(site.check(config).status, 0);
  },

  async 'uses the disk only while memory is too small, and keeps the order'(site) {
    const { source, post } = await httpSource();
    const { sink, directory, mend } = brokenSink(site);
    const channel = fileChannel(site, { type: 'SPILLABLEMEMORY', memoryCapacity: 10, overflowTimeout: 0 });
    const agent = await site.start(oneFlow(source, channel, sink));
    assert.equal(await post(numbered(1, 8)), 200);
    assert.deepEqual(segments(site), []);
    for (const from of [9, 17]) assert.equal(await post(numbered(from, from + 7)), 200);
    assert.equal(segments(site).length, 1);
    mend();
    await site.awaitLines(24, directory);
    let sent = 24;
    const sizeOf = (path) => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    const bytesOnDisk = () => segments(site).reduce((sum, path) => sum + sizeOf(path), 0);
    await until(async () => {
      const sizeBefore = bytesOnDisk();
      assert.equal(await post([`line ${++sent}`]), 200);
      await site.awaitLines(sent, directory);
      return bytesOnDisk() === sizeBefore;
    });
    await agent.stop();
    assert.deepEqual(site.lines(directory), numbered(1, sent));
  },

  async 'keeps what it held in memory as dead letters when its disk fails'(site) {
    const { source, post } = await httpSource();
    const channel = fileChannel(site, { type: 'SPILLABLEMEMORY', memoryCapacity: 10, overflowTimeout: 0 });
    const agent = await site.start(filling(source, channel), withFaults(site));
    assert.equal(await post(numbered(1, 8)), 200);
    site.write('fail-segment', '');
    post(numbered(9, 16)).catch(() => {});
    await agent.logs(/The channel c1 failed/);
    assert.deepEqual(
      site.deadLetters().map(({ body }) => body),
      numbered(1, 8),
    );
  },

  async 'is a memory channel without overflow, except for what spilled before'(site) {
    const { source, post } = await httpSource();
    const channel = (settings) => fileChannel(site, { type: 'SPILLABLEMEMORY', 'keep-alive': 0, ...settings });
    const flow = (settings) => ({ ...oneFlow(source, channel(settings), brokenSink(site).sink), shutdownTimeout: 0 });
    const small = await site.start(flow({ memoryCapacity: 2, overflowCapacity: 0 }));
    assert.deepEqual([await post(['a', 'b']), await post(['c']), fs.existsSync(site.path('data'))], [200, 503, false]);
    await small.kill();
    const spilling = await site.start(flow({}));
    assert.equal(await post(['kept']), 200);
    await spilling.stop();
    await drainUntil(site, 'kept', channel({ overflowCapacity: 0 }));
  },
});
