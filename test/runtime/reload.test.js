import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { describe, test } from 'node:test';
import { asText, freePort, numbered, oneFlow, Site, sleep, under, until } from '../support/agent.js';
import { draining } from '../support/channel-contract.js';

const OUTCOME = /Reloaded: .*|The edit is not applied.*/g;

/** Saves the config and resolves to the log's line about it. Without `signal`, the agent must notice by itself. */
async function edit(site, agent, config, signal = true) {
  const outcomes = () => agent.log.match(OUTCOME) ?? [];
  const before = outcomes().length;
  site.configure(config);
  if (signal) agent.process.kill('SIGHUP');
  return until(
    () => outcomes()[before],
    () => agent.log,
  );
}

const ON_SIGNAL = { args: ['--no-reload-conf'] };
const memory = (capacity) => ({ type: 'memory', capacity, transactionCapacity: 10 });
const spillable = (site, memoryCapacity = 1000) => ({
  type: 'SPILLABLEMEMORY',
  memoryCapacity,
  checkpointDir: site.path('cp'),
  dataDirs: site.path('data'),
});
const jdbc = (_, capacity) => ({ type: 'jdbc', 'maximum.capacity': capacity });
const netcat = (port) => ({ type: 'netcat', bind: '127.0.0.1', port });

/** A sink that fails because a file stands where its directory should be. */
function deadSink(site) {
  site.write('obstacle', '');
  return site.fileRoll({}, 'obstacle/out');
}

async function client(t, port) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  t.after(() => socket.destroy());
  await once(socket, 'connect');
  let replies = '';
  let sent = 0;
  socket.on('data', (chunk) => {
    replies += chunk;
  });
  return (lines) => {
    sent += lines.length;
    socket.write(asText(lines));
    return until(() => replies === 'OK\n'.repeat(sent));
  };
}

describe('reload', { concurrency: 4 }, () => {
  for (const [kind, channelOf] of [
    ['memory', (_, capacity) => memory(capacity)],
    [
      'file',
      (site, capacity) => ({
        ...memory(capacity),
        type: 'file',
        checkpointDir: site.path('cp'),
        dataDirs: site.path('data'),
      }),
    ],
  ]) {
    test(`twenty reloads under load lose and repeat nothing (${kind} channel)`, async (t) => {
      const site = new Site(t);
      // Each step edits the source, the channel or the sink in turn; every fifth edits all three.
      const config = (step) => {
        const [source, channel, sink] = [0, 1, 2].map((part) => Math.floor((step + part) / 3) + Math.floor(step / 5));
        return oneFlow(
          site.taildir('.*', { idleTimeout: 100_000 + source }),
          channelOf(site, channel % 2 ? 50_000 : 300),
          site.fileRoll({ 'sink.rollInterval': 1000 + sink }),
        );
      };
      const agent = await site.start(config(0), ON_SIGNAL);
      let written = 0;
      const writer = setInterval(() => {
        site.append('in/log', asText(numbered(written + 1, written + 200)));
        written += 200;
      }, 10);
      t.after(() => clearInterval(writer));
      for (let step = 1; step <= 20; step++) {
        assert.match(await edit(site, agent, config(step)), /restarted/);
        await sleep(20);
      }
      clearInterval(writer);
      await site.awaitLines(written);
      await agent.stop();
      assert.deepEqual(site.lines(), numbered(1, written));
    });
  }

  test('a saved edit restarts only what changed, and a bad one changes nothing', async (t) => {
    const site = new Site(t);
    const port = await freePort();
    const flow = (sink) => oneFlow(netcat(port), memory(100), sink);
    const agent = await site.start(flow(deadSink(site)));
    const send = await client(t, port);
    await send(numbered(1, 5));
    assert.match(await edit(site, agent, flow({ type: 'flie_roll' }), false), /not applied/);
    assert.match(agent.log, /a1\.sinks\.k1\.type names an unknown sink type/);
    await send(numbered(6, 10));
    assert.equal(await edit(site, agent, flow(site.fileRoll()), false), 'Reloaded: restarted k1.');
    await send(numbered(11, 15));
    assert.deepEqual(await site.awaitLines(15), numbered(1, 15));
  });

  test('an edit that had to wait for another is not read while the file is changing again', async (t) => {
    const site = new Site(t);
    const slow = site.write(
      'slow.mjs',
      `import { existsSync } from 'node:fs';
      import { defineSink } from 'millrace';
      async function create(_, { log, sleep, launch }) {
        log.info('Waiting to start.');
        while (!existsSync(launch.home + '/go')) await sleep(5);
        return { deliver() {} };
      }
      export default defineSink({ type: 'slow', summary: '', settings: {}, create });`,
    );
    const flow = (sink, capacity = 100) => oneFlow({ type: 'seq', totalEvents: 1 }, memory(capacity), sink);
    const agent = await site.start(flow({ type: 'null' }));
    site.configure(flow({ type: slow }));
    await agent.logs(/Waiting to start/);
    site.configure(flow({ type: 'null' }));
    // If the agent has not seen that edit by then, it has none to leave out.
    await sleep(800);
    site.configure(flow(site.fileRoll(), 200));
    site.write('go', '');
    await agent.logs(/Reloaded: restarted c1, k1/);
    await sleep(800);
    assert.deepEqual(agent.log.match(OUTCOME), ['Reloaded: restarted k1.', 'Reloaded: restarted c1, k1.']);
  });

  test('a memory channel keeps its events and its connections when it grows or shrinks', async (t) => {
    const site = new Site(t);
    const port = await freePort();
    const flow = (capacity, sink = deadSink(site)) => oneFlow(netcat(port), memory(capacity), sink);
    const agent = await site.start(flow(100), ON_SIGNAL);
    const send = await client(t, port);
    const sent = send(numbered(1, 5000));
    assert.equal(await edit(site, agent, flow(5000)), 'Reloaded: restarted c1, k1.');
    await sent;
    await edit(site, agent, flow(10));
    const more = send(numbered(5001, 5100));
    await edit(site, agent, flow(20, site.fileRoll()));
    await more;
    assert.deepEqual(await site.awaitLines(5100), numbered(1, 5100));
  });

  test("a channel's former rings are given back", async (t) => {
    const site = new Site(t);
    const ringBytes = 1_500_000_000;
    const flow = (growth) =>
      oneFlow(site.taildir(), { ...memory(100), byteCapacity: ringBytes + growth * 1_000_000 }, site.fileRoll());
    // Otherwise any new thread may reserve a heap of its own.
    const agent = await site.start(flow(0), { ...ON_SIGNAL, env: { MALLOC_ARENA_MAX: '1' } });
    const status = () => readFileSync(`/proc/${agent.process.pid}/status`, 'utf8');
    const mappedBytes = () => /VmSize:\s*(\d+)/.exec(status())[1] * 1024;
    const withOneRing = mappedBytes();
    for (const step of [1, 2, 3]) {
      site.append('in/log', `line ${step}\n`);
      await site.awaitLines(step);
      await edit(site, agent, flow(step));
    }
    await until(() => mappedBytes() < withOneRing + ringBytes / 2, status);
  });

  test('a sink that hangs in a delivery is replaced, and its events go to the new one', async (t) => {
    const site = new Site(t);
    const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
    t.after(() => silent.close());
    await once(silent, 'listening');
    const hanging = { type: 'http', endpoint: `http://127.0.0.1:${silent.address().port}/`, requestTimeout: 600_000 };
    const flow = (sink) => oneFlow({ type: 'seq', totalEvents: 300 }, memory(100), sink);
    const [agent] = await Promise.all([site.start(flow(hanging), ON_SIGNAL), once(silent, 'connection')]);
    assert.equal(await edit(site, agent, flow(site.fileRoll())), 'Reloaded: restarted k1.');
    assert.deepEqual((await site.awaitLines(300)).map(Number), [...Array(300).keys()]);
  });

  test('a memory channel that becomes a file channel stores what it held', async (t) => {
    const site = new Site(t);
    site.write('in/log', asText(numbered(1, 500)));
    const file = { type: 'file', checkpointDir: site.path('cp'), dataDirs: site.path('data') };
    const agent = await site.start(oneFlow(site.taildir(), memory(100), deadSink(site)), ON_SIGNAL);
    await agent.logs(/Delivery failed/);
    const unusable = { ...file, dataDirs: site.path('obstacle', 'data') };
    assert.match(await edit(site, agent, oneFlow(site.taildir(), unusable, deadSink(site))), /not applied/);
    assert.match(await edit(site, agent, oneFlow(site.taildir(), file, deadSink(site))), /restarted r1, c1, k1/);
    await agent.stop();
    const successor = await site.start(oneFlow(site.taildir(), file, site.fileRoll()));
    await site.awaitLines(500);
    await successor.stop();
    assert.deepEqual(site.lines(), numbered(1, 500));
  });

  test('a sink group restarts as one, and a branch can come and go', async (t) => {
    const site = new Site(t);
    site.write('in/log', '');
    const flow = (rollInterval, hasBranch) => ({
      ...oneFlow(site.taildir(), memory(100), site.fileRoll({ 'sink.rollInterval': rollInterval })),
      ...{
        sinks: 'k1 k2',
        sinkgroups: 'g1',
        'sinkgroups.g1.sinks': 'k1 k2',
        'sinkgroups.g1.processor.type': 'load_balance',
      },
      ...under('sinks.k2', { ...site.fileRoll(), channel: 'c1' }),
      ...(hasBranch && {
        ...{ sinks: 'k1 k2 k3', channels: 'c1 c2', 'sources.r1.channels': 'c1 c2' },
        ...under('channels.c2', memory(100)),
        ...under('sinks.k3', { ...site.fileRoll({}, 'branch'), channel: 'c2' }),
      }),
    });
    const agent = await site.start(flow(0, false), ON_SIGNAL);
    const steps = [
      [flow(900, false), 'restarted k1, k2'],
      [flow(900, true), 'added c2, k3; restarted r1'],
      [flow(900, false), 'restarted r1; removed c2, k3'],
    ];
    for (const [index, [config, outcome]] of steps.entries()) {
      assert.equal(await edit(site, agent, config), `Reloaded: ${outcome}.`);
      site.append('in/log', asText(numbered(index * 300 + 1, index * 300 + 300)));
      await site.awaitLines(index * 300 + 300);
      if (config.channels.includes('c2')) await site.awaitLines(300, 'branch');
    }
    assert.deepEqual(site.lines().sort(), numbered(1, 900).sort());
    assert.deepEqual(site.lines('branch'), numbered(301, 600));
  });

  /** Starts `flow(1)`, whose sink is dead, on 500 lines, and edits it to `flow(2)`, so that the source has to wait. */
  async function editBehindDeadSink(site, flow) {
    site.drop('in/log', asText(numbered(1, 500)));
    const agent = await site.start(flow(1), ON_SIGNAL);
    await agent.logs(/Delivery failed/);
    assert.equal(await edit(site, agent, flow(2)), 'Reloaded: restarted r1.');
    assert.match(agent.log, /The source r1 restarts once the events that it put in c1 are delivered/);
    return agent;
  }

  const taildir = (site, version) => site.taildir('.*', { idleTimeout: 100_000 + version, writePosInterval: 5 });
  const spooldir = (site, version) => site.spooldir({ deletePolicy: 'immediate', batchSize: version });

  for (const [sourceOf, ending] of [
    [taildir, 'kill'],
    [taildir, 'stop'],
    [spooldir, 'kill'],
  ]) {
    test(`a ${sourceOf.name} source edited behind a dead sink loses nothing at a ${ending}`, async (t) => {
      const site = new Site(t);
      const flow = (version, sink = deadSink(site)) => ({
        ...oneFlow(sourceOf(site, version), memory(1000), sink),
        shutdownTimeout: 0,
      });
      const agent = await editBehindDeadSink(site, flow);
      await agent[ending]();
      assert.ok(existsSync(site.path('in/log')));
      await site.start(flow(2, site.fileRoll()));
      assert.deepEqual(await site.awaitLines(500), numbered(1, 500));
      assert.deepEqual(site.deadLetters(), []);
    });
  }

  test('a source edited behind a dead sink outlasts more edits, and repeats nothing once the sink is mended', async (t) => {
    const site = new Site(t);
    const flow = (version, capacity = 100, sink = deadSink(site)) =>
      oneFlow(taildir(site, version), memory(capacity), sink);
    const agent = await editBehindDeadSink(site, flow);
    await edit(site, agent, flow(3, 200));
    site.append('in/log', asText(numbered(501, 600)));
    assert.equal(await edit(site, agent, flow(3, 200, site.fileRoll())), 'Reloaded: restarted k1.');
    await site.awaitLines(600);
    await agent.stop();
    assert.deepEqual(site.lines(), numbered(1, 600));
  });

  for (const [sourceOf, steps] of [
    [taildir, ['r2']],
    [taildir, [undefined, 'r1']],
    [spooldir, [undefined, 'r2']],
  ]) {
    const story = steps.map((name) => (name ? `named ${name}` : 'removed')).join(' and then ');
    test(`a ${sourceOf.name} source that is ${story} behind a dead sink repeats nothing`, async (t) => {
      const site = new Site(t);
      site.drop('in/log', asText(numbered(1, 500)));
      const flow = (name, sink = deadSink(site)) => ({
        ...draining(memory(1000), sink),
        ...(name && { sources: name, ...under(`sources.${name}`, { ...sourceOf(site, 1), channels: 'c1' }) }),
      });
      const agent = await site.start(flow('r1'), ON_SIGNAL);
      await agent.logs(/Delivery failed/);
      for (const name of steps) assert.match(await edit(site, agent, flow(name)), /Reloaded/);
      site.drop('in/next', 'line 501\n', 0);
      await edit(site, agent, flow(steps.at(-1), site.fileRoll()));
      await until(() => site.lines().includes('line 501'));
      await agent.stop();
      assert.deepEqual(site.lines(), numbered(1, 501));
    });
  }

  test('a spooldir source is not the heir of one that tracks the same directory for itself', async (t) => {
    const site = new Site(t);
    site.drop('in/log', asText(numbered(1, 50)));
    const reader = (name) => site.spooldir({ trackingPolicy: 'tracker_dir', trackerDir: site.path(name) });
    const flow = (sources, sink = deadSink(site)) => ({
      ...oneFlow(reader('r1'), memory(100), site.fileRoll({}, 'other')),
      ...{ sources, sinks: 'k1 k2', channels: 'c1 c2' },
      ...(sources.includes('r2') && under('sources.r2', { ...reader('r2'), channels: 'c2' })),
      ...under('channels.c2', memory(100)),
      ...under('sinks.k2', { ...sink, channel: 'c2' }),
    });
    const agent = await site.start(flow('r1 r2'), ON_SIGNAL);
    await agent.logs(/Delivery failed/);
    await edit(site, agent, flow('r1'));
    await edit(site, agent, flow('r1', site.fileRoll()));
    assert.deepEqual(await site.awaitLines(50), numbered(1, 50));
    await agent.stop();
    assert.deepEqual(site.deadLetters(), []);
  });

  for (const fate of ['removed', 'detached']) {
    test(`a source does not wait for a channel that is ${fate}, whose events become dead letters`, async (t) => {
      const site = new Site(t);
      site.write('in/log', asText(numbered(1, 50)));
      const trunk = oneFlow(taildir(site, 1), memory(100), site.fileRoll());
      const branched = (channels) => ({
        ...trunk,
        ...{ sinks: 'k1 k2', channels: 'c1 c2', 'sources.r1.channels': channels, shutdownTimeout: 0 },
        ...under('channels.c2', memory(100)),
        ...under('sinks.k2', { ...deadSink(site), channel: 'c2' }),
      });
      const agent = await site.start(branched('c1 c2'), ON_SIGNAL);
      await site.awaitLines(50);
      assert.match(await edit(site, agent, fate === 'removed' ? trunk : branched('c1')), /restarted r1/);
      site.append('in/log', asText(numbered(51, 60)));
      await site.awaitLines(60);
      await agent.stop();
      assert.deepEqual(site.lines(), numbered(1, 60));
      assert.deepEqual(
        site.deadLetters().map(({ body }) => body),
        numbered(1, 50),
      );
      assert.doesNotMatch(agent.log, /read again/);
    });
  }

  test('a waiting source that is removed with its channel leaves its file to be read again', async (t) => {
    const site = new Site(t);
    const flow = (version, sink = deadSink(site)) => oneFlow(spooldir(site, version), memory(1000), sink);
    const agent = await editBehindDeadSink(site, flow);
    const other = {
      ...{ sources: 'r2', channels: 'c2', sinks: 'k2' },
      ...under('sources.r2', { type: 'seq', totalEvents: 1, channels: 'c2' }),
      ...under('channels.c2', memory(100)),
      ...under('sinks.k2', { type: 'null', channel: 'c2' }),
    };
    assert.match(await edit(site, agent, other), /removed r1, c1, k1/);
    await edit(site, agent, flow(2, site.fileRoll()));
    assert.deepEqual(await site.awaitLines(500), numbered(1, 500));
  });

  test('a memory channel that becomes spillable loses nothing at a crash', async (t) => {
    const site = new Site(t);
    const flow = (version, channel = memory(1000), sink = deadSink(site)) =>
      oneFlow(taildir(site, version), channel, sink);
    const agent = await editBehindDeadSink(site, flow);
    await edit(site, agent, flow(2, spillable(site)));
    await agent.logs(/The wait of the source r1 is over/);
    await agent.kill();
    await site.start(flow(2, spillable(site), site.fileRoll()));
    assert.deepEqual(await site.awaitLines(500), numbered(1, 500));
  });

  for (const channelOf of [spillable, jdbc]) {
    test(`a flow through a ${channelOf.name} channel is edited without loss or repeats`, async (t) => {
      const site = new Site(t);
      site.write('in/log', asText(numbered(1, 500)));
      const flow = (version, sink) => oneFlow(taildir(site, version), channelOf(site, 1000 * version), sink);
      const agent = await site.start(flow(1, deadSink(site)), ON_SIGNAL);
      await agent.logs(/Delivery failed/);
      assert.equal(await edit(site, agent, flow(2, site.fileRoll())), 'Reloaded: restarted r1, c1, k1.');
      site.append('in/log', asText(numbered(501, 600)));
      await site.awaitLines(600);
      await agent.stop();
      assert.deepEqual(site.lines(), numbered(1, 600));
    });
  }

  test('a resized channel still leaves undelivered lines to be read again after a crash', async (t) => {
    const site = new Site(t);
    site.write('in/log', asText(numbered(1, 50)));
    const flow = (capacity) => oneFlow(site.taildir('.*', { writePosInterval: 5 }), memory(capacity), deadSink(site));
    const agent = await site.start(flow(100), ON_SIGNAL);
    await agent.logs(/Delivery failed/);
    await edit(site, agent, flow(200));
    await edit(site, agent, flow(300));
    await agent.kill();
    rmSync(site.path('obstacle'));
    await site.start(oneFlow(site.taildir(), memory(100), site.fileRoll()));
    assert.deepEqual(await site.awaitLines(50), numbered(1, 50));
  });

  test('an edit that cannot start is undone, with the events of the channel that it removed', async (t) => {
    const site = new Site(t);
    const port = await freePort();
    const taken = createServer().listen(0, '127.0.0.1');
    t.after(() => taken.close());
    await once(taken, 'listening');
    const agent = await site.start(oneFlow(netcat(port), memory(100), deadSink(site)), ON_SIGNAL);
    await (await client(t, port))(numbered(1, 5));
    const renamed = (sourcePort) => ({
      ...{ sources: 'r1', channels: 'c2', sinks: 'k1' },
      ...under('sources.r1', { ...netcat(sourcePort), channels: 'c2' }),
      ...under('channels.c2', memory(100)),
      ...under('sinks.k1', { ...site.fileRoll(), channel: 'c2' }),
    });
    assert.match(await edit(site, agent, renamed(taken.address().port)), /not applied/);
    assert.match(agent.log, /The source r1 cannot start: .*EADDRINUSE/);
    await (await client(t, port))(numbered(6, 10));
    assert.equal(await edit(site, agent, renamed(port)), 'Reloaded: added c2; restarted r1, k1; removed c1.');
    assert.deepEqual(
      site.deadLetters().map(({ body }) => body),
      numbered(1, 10),
    );
  });
});
