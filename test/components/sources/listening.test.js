import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { asText, numbered, oneFlow, Site, sleep, until } from '../../support/agent.js';
import { brokenSink } from '../../support/channel-contract.js';
import { client, datagramSender, endpoint, exchange, HOST, listening, withHeaders } from '../../support/network.js';

const syslog = (lines) => asText(lines.map((line) => `<13>Jun  9 14:03:27 h ${line}`));

test('syslogtcp takes both framings byte by byte, and flags a message over 64 KiB', async (t) => {
  const { site, port, agent } = await listening(t, { type: 'syslogtcp' }, withHeaders(new Site(t)));
  const socket = await client(t, port);
  for (const byte of '<13>1 - - one\n13 <13>1 - - a\nb') await new Promise((resolve) => socket.write(byte, resolve));
  await socket.end(`70010 <13>1 - - ${'x'.repeat(70_000)}<13>1 - - next\n`).whenClosed;
  const lines = (await site.awaitLines(6)).map((line) =>
    line.replace(/\{.*?(?:status=(\w+))?\} /, '$1 ').replace(/x{9,}/, (run) => run.length),
  );
  assert.deepEqual(lines, [' one', ' a', 'b', 'Incomplete 65526', 'Invalid 4474', ' next']);
  assert.equal((await agent.stop()).r1.IncompleteEventCount, 1);
});

test('many senders through a small channel lose nothing and each keep their order and headers', async (t) => {
  const source = { type: 'multiport_syslogtcp', clientIPHeader: 'ip', clientHostnameHeader: 'name' };
  const channel = { capacity: 100, transactionCapacity: 100 };
  const { site, port } = await listening(t, source, { ...withHeaders(new Site(t)), channel });
  const senders = numbered(1, 50, 'sender');
  await Promise.all(senders.map((name) => exchange(t, port, syslog(numbered(1, 1000, name)))));
  const lines = await site.awaitLines(50_000);
  assert.ok(lines.every((line) => /ip=127\.0\.0\.1[,}]/.test(line) && /name=[\w.-]+[,}]/.test(line)));
  const bodies = lines.map((line) => line.split('} ')[1]);
  for (const name of senders) {
    assert.deepEqual(
      bodies.filter((body) => body.startsWith(`${name} `)),
      numbered(1, 1000, name),
    );
  }
});

test('a stop takes in what a syslog sender has already sent', async (t) => {
  const channel = { capacity: 100, transactionCapacity: 100 };
  const { site, port, agent } = await listening(t, { type: 'syslogtcp' }, { channel });
  const socket = await client(t, port);
  socket.write(syslog(['first']));
  await site.awaitLines(1);
  await new Promise((resolve) => socket.write(syslog(numbered(1, 100_000)), resolve));
  await agent.stop();
  assert.deepEqual(site.lines(), ['first', ...numbered(1, 100_000)]);
});

test('a stop that must wait long for a full channel still takes in what was sent', async (t) => {
  let status = 503;
  const { url, bodies } = await endpoint(t, () => status);
  const sink = { type: 'http', endpoint: url, defaultBackoff: false };
  const { port, agent } = await listening(
    t,
    { type: 'syslogtcp' },
    { sink, channel: { capacity: 1, transactionCapacity: 1 } },
  );
  const lines = numbered(1, 30).map((line) => line.padEnd(50_000));
  const socket = await client(t, port);
  await new Promise((resolve) => socket.write(syslog(lines), resolve));
  await until(() => bodies().length > 0);
  const stopped = agent.stop();
  await agent.logs(/Stopping/);
  // Longer than a connection that is not held up stays open.
  await sleep(2400);
  status = 200;
  await stopped;
  assert.equal(new Set(bodies()).size, lines.length);
});

test('netcat answers OK for exactly the lines that a stop leaves in the output', async (t) => {
  const site = new Site(t);
  const { sink, directory, mend } = brokenSink(site);
  const { port, agent } = await listening(t, { type: 'netcat' }, { site, sink });
  const socket = await client(t, port);
  // All is with the kernel before the stop: a sender that wrote on after the close would lose answers to the reset.
  await new Promise((resolve) => socket.write(asText(numbered(1, 250_000)), resolve));
  await socket.hears(/OK/);
  const stopped = agent.stop();
  await agent.logs(/Stopping/);
  mend();
  await stopped;
  assert.deepEqual(site.lines(directory), numbered(1, (await socket.whenClosed).length / 3));
});

test('UDP sources keep the whole datagram, less a final line feed', async (t) => {
  const long = 'x'.repeat(9000);
  const plain = await listening(t, { type: 'netcatudp', remoteAddress: 'from' }, withHeaders(new Site(t)));
  const send = await datagramSender(t, plain.port);
  await send(`one\n${long}\n`);
  assert.deepEqual(await plain.site.awaitLines(2), [`{from=/${HOST}:${send.port}} one`, long]);

  const { site, port } = await listening(t, { type: 'syslogudp', clientIPHeader: 'ip' }, withHeaders(new Site(t)));
  const sendSyslog = await datagramSender(t, port);
  for (const data of ['\n', `<13>1 - - one\n${long}`]) await sendSyslog(data);
  assert.deepEqual(await site.awaitLines(2), [
    `{Severity=5, Facility=1, priority=13, version=1, ip=${HOST}} one`,
    long,
  ]);
});

for (const [type, prefix] of [
  ['netcatudp', ''],
  ['syslogudp', '<13>1 - - '],
]) {
  test(`${type} keeps the order of a burst, and unpacks and converts what is in it`, async (t) => {
    const { site, port, agent } = await listening(t, { type });
    const send = await datagramSender(t, port);
    const encodings = [
      (text) => text,
      (text) => `${text}\n`,
      (text) => gzipSync(`${text}\n`),
      (text) => Buffer.from(`\ufeff${text}\n`, 'utf16le'),
    ];
    const lines = Array.from({ length: 80 }, (_, index) => (index === 40 ? 'x'.repeat(9000) : `行 ${index}`));
    // They wait in the socket, and so are read as a burst.
    agent.process.kill('SIGSTOP');
    try {
      for (const [index, line] of lines.entries()) await send(encodings[index % encodings.length](prefix + line));
    } finally {
      agent.process.kill('SIGCONT');
    }
    assert.deepEqual(await site.awaitLines(lines.length), lines);
  });
}

test('datagrams that find the channel full are dropped and counted', async (t) => {
  const options = { channel: { capacity: 1, transactionCapacity: 1 }, more: { sinks: '', shutdownTimeout: 1 } };
  const { port, agent } = await listening(t, { type: 'netcatudp' }, options);
  const send = await datagramSender(t, port);
  await until(async () => {
    for (let count = 0; count < 50; count++) await send(Buffer.alloc(9000));
    return /Dropped a datagram/.test(agent.log);
  });
  assert.ok((await agent.stop()).r1.EventDroppedCount > 0);
});

test('a port that is taken keeps the agent from starting', async (t) => {
  const site = new Site(t);
  const { port } = new URL((await endpoint(t, () => 200)).url);
  const source = { type: 'multiport_syslogtcp', host: HOST, ports: `0 ${port}` };
  const agent = site.launch(oneFlow(source, { type: 'memory' }, { type: 'null' }));
  assert.equal(await agent.exited, 1);
  assert.match(agent.log, new RegExp(`address already in use ${HOST}:${port}`));
});

test('connections leave the descriptors that the rest of the agent needs', async (t) => {
  const wrapper = ['sh', '-c', 'ulimit -n 256; exec "$@"', 'sh'];
  const { site, port, agent } = await listening(t, { type: 'netcat' }, { wrapper });
  const sockets = [];
  while (sockets.length < 300) sockets.push(await client(t, port));
  await agent.logs(/no descriptor to spare/);
  // The sink opens its file only now.
  sockets[0].write('first\n');
  await site.awaitLines(1);
  await Promise.all(sockets.map((socket) => socket.end().whenClosed));
  await until(async () => (await exchange(t, port, 'later\n')) === 'OK\n');
  await agent.stop();
  assert.deepEqual(site.lines(), ['first', 'later']);
  assert.doesNotMatch(agent.log, /EMFILE/);
});
