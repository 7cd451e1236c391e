import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { HttpClient } from '#src/net/http-client.js';
import { asText, numbered, oneFlow, Site, until } from '../support/agent.js';
import { client, endpoint, exchange, HOST, jsonOf, listening, post, withHeaders } from '../support/network.js';

const GZIP = { headers: { 'Content-Encoding': 'gzip' } };
const requestOf = (body, length = body.length) =>
  `POST / HTTP/1.1\r\nHost: h\r\nContent-Length: ${length}\r\n\r\n${body}`;

test('the http source', async (t) => {
  const limits = { 'max-request-bytes': 300_000, 'max-buffered-bytes': 400_000 };
  const { site, port, agent } = await listening(t, { type: 'http', ...limits });
  const accepted = [];
  const accepts = async (body, options, ...events) => {
    assert.deepEqual(await post(port, body, options), { status: 200, text: '' });
    accepted.push(...events);
  };
  const refuses = async (body, options, status, message) => {
    const answer = await post(port, body, { headers: { Connection: 'keep-alive' }, ...options });
    assert.equal(answer.status, status);
    assert.match(answer.text, message);
  };

  await t.test('takes UTF-8 without a charset, gzip and chunks', async () => {
    await accepts(jsonOf('zwölf ☃'), {}, 'zwölf ☃');
    await accepts(gzipSync(jsonOf('zipped')), GZIP, 'zipped');
    const long = 'ü'.repeat(100_000);
    await accepts(jsonOf(long), { headers: { 'Transfer-Encoding': 'chunked' } }, long);
  });

  await t.test("keeps a UTF-16 request's bodies in UTF-16", async () => {
    const headers = { 'Content-Type': 'application/json; charset="utf-16"' };
    await accepts(Buffer.from(`\ufeff${jsonOf('hi')}`, 'utf16le'), { headers }, '\ufffd\ufffd\0h\0i');
  });

  await t.test('takes each line of ndjson as an event', async () => {
    const headers = { 'Content-Type': 'Application/X-NDJSON; charset=utf-8' };
    await accepts('\ufeff{"a":1}\r\n\n \t\r\nplain\n{"b":2}', { headers }, '{"a":1}', 'plain', '{"b":2}');
    await accepts(Buffer.from('\ufeff{"c":"日"}\n', 'utf16le'), { headers }, '{"c":"日"}');
    await accepts('', { headers });
    await refuses('\n'.repeat(250_001), { headers }, 400, /more than 250000 lines/);
  });

  await t.test('says why it refuses', async () => {
    await refuses('', {}, 400, /body is empty/);
    await refuses('[]', GZIP, 400, /not valid gzip/);
    await refuses('[]', { headers: { 'Content-Encoding': 'br' } }, 415, /br is not supported/);
    await refuses('[]', { headers: { 'Content-Type': 'a/b; charset=gbk' } }, 400, /not GBK/);
    await refuses(jsonOf(...numbered(0, 1000)), {}, 503, /transactionCapacity/);
    await refuses('', { method: 'TRACE' }, 403, /not allowed/);
  });

  await t.test('limits the size that is declared, sent or unpacked', async () => {
    await (await client(t, port)).end(requestOf('', 1e9)).hears(/^HTTP\/1.1 413/);
    const chunked = { headers: { 'Transfer-Encoding': 'chunked', Connection: 'keep-alive' } };
    await refuses(' '.repeat(300_001), chunked, 413, /max-request-bytes \(300000\)/);
    await refuses(gzipSync(Buffer.alloc(10 << 20)), GZIP, 413, /max-request-bytes/);
    assert.equal((await post(port, '[]', { headers: { Long: 'x'.repeat(17_000) } })).status, 431);
  });

  await t.test('refuses one of the uploads that together take too much memory', async () => {
    const sockets = [await client(t, port), await client(t, port)];
    for (const socket of sockets) socket.write(requestOf(' '.repeat(250_000), 250_002));
    await until(() => sockets.some(({ heard }) => heard));
    const answers = await Promise.all(sockets.map((socket) => socket.end('[]').whenClosed));
    assert.deepEqual(answers.map((answer) => answer.split(' ')[1]).sort(), ['200', '503']);
  });

  await t.test('answers pipelined requests in order, and outlives garbage', async () => {
    assert.match(await exchange(t, port, '\x00\xff garbage\r\n\r\n'), /^HTTP\/1.1 400/);
    const answers = await exchange(t, port, [jsonOf('p1'), '[', jsonOf('p2')].map((body) => requestOf(body)).join(''));
    assert.deepEqual(answers.match(/(?<=HTTP\/1.1 )\d+/g), ['200', '400', '200']);
    accepted.push('p1', 'p2');
  });

  await t.test('stops in spite of an unfinished upload, having kept just what it accepted', async () => {
    (await client(t, port)).write(requestOf('[', 10));
    await agent.stop();
    assert.deepEqual(site.lines(), accepted);
  });
});

test('requests that arrive together keep their own headers, answers and counts', async (t) => {
  const site = new Site(t);
  const { port, agent } = await listening(
    t,
    { type: 'http' },
    { ...withHeaders(site), channel: { transactionCapacity: 2 } },
  );
  const statusesOf = async (...requests) => {
    const answers = await exchange(t, port, requests.map((events) => requestOf(JSON.stringify(events))).join(''));
    return answers.match(/(?<=HTTP\/1.1 )\d+/g).join();
  };
  const event = (body, headers = {}) => ({ body, headers });
  const many = Object.fromEntries(numbered(1, 70).map((name) => [name, 'v']));
  assert.equal(await statusesOf([event('1', { a: 'x' }), event('2')], [], [event('3', { b: 'y' })]), '200,200,200');
  assert.equal(await statusesOf([event('4', { a: 'z' })], Array(3).fill(event('no')), [event('5')]), '200,503,200');
  assert.equal(await statusesOf([event('6', many)], [event('7', { late: 'w' })]), '200,200');
  const { r1 } = await agent.stop();
  const lines = site.lines();
  assert.deepEqual(lines.toSpliced(5, 1), ['{a=x} 1', '{} 2', '{b=y} 3', '{a=z} 4', '{} 5', '{late=w} 7']);
  assert.equal(lines[5].match(/=v/g).length, 70);
  assert.deepEqual([r1.AppendBatchReceivedCount, r1.AppendBatchAcceptedCount], [8, 7]);
});

test('a request that waits for the channel is answered during a stop', async (t) => {
  let status = 503;
  const { url, bodies } = await endpoint(t, () => status);
  const channel = { capacity: 1, transactionCapacity: 1, 'keep-alive': 60 };
  const { port, agent } = await listening(t, { type: 'http' }, { channel, sink: { type: 'http', endpoint: url } });
  const socket = await client(t, port);
  socket.write(requestOf(jsonOf('first')) + requestOf(jsonOf('waiting')));
  await socket.hears(/200/);
  const stopped = agent.stop();
  await agent.logs(/Stopping/);
  status = 200;
  assert.deepEqual((await socket.whenClosed).match(/(?<=HTTP\/1.1 )\d+/g), ['200', '200']);
  await stopped;
  assert.equal(bodies().at(-1), 'waiting');
});

test('headers that wait for the channel count towards max-buffered-bytes', async (t) => {
  let status = 503;
  const { url } = await endpoint(t, () => status);
  const { port, agent } = await listening(
    t,
    { type: 'http', 'max-buffered-bytes': 150_000 },
    { channel: { capacity: 1, transactionCapacity: 1, 'keep-alive': 600 }, sink: { type: 'http', endpoint: url } },
  );
  const request = requestOf(JSON.stringify([{ headers: { large: 'x'.repeat(100_000) }, body: 'small' }]));
  const answers = exchange(t, port, request.repeat(4));
  await agent.logs(/with 503: the channel is full/);
  status = 200;
  assert.deepEqual((await answers).match(/(?<=HTTP\/1.1 )\d+/g), ['200', '200', '200', '503']);
});

test('the blob handlers', async (t) => {
  const morphline = { type: 'http', handler: 'blob', 'handler.maxBlobLength': 7 };
  const first = await listening(t, morphline, withHeaders(new Site(t)));
  const form = { path: '/?a=query', headers: { 'Content-Type': 'application/x-www-form-urlencoded' } };
  await post(first.port, 'a=1&b=2', form);
  await post(first.port, 'cut to seven');
  assert.deepEqual(await first.site.awaitLines(2), [
    '{a=query, b=2, Content-Type=application/x-www-form-urlencoded} a=1&b=2',
    '{} cut to ',
  ]);

  const core = {
    type: 'http',
    handler: 'org.apache.flume.source.http.BLOBHandler',
    'handler.mandatoryParameters': 'id',
  };
  const { site, port } = await listening(t, core, withHeaders(new Site(t)));
  assert.deepEqual(await post(port, 'x'), { status: 400, text: 'the parameter id is required\n' });
  await post(port, 'data', { path: '/?id=7&id=8' });
  assert.deepEqual(await site.awaitLines(1), ['{id=7} data']);
});

async function sending(t, lines, sink) {
  const site = new Site(t);
  site.drop('in/a.log', asText(lines));
  // A timeout would repeat a request.
  const patient = { type: 'http', connectTimeout: 600_000, requestTimeout: 600_000 };
  return { site, agent: await site.start(oneFlow(site.spooldir(), { type: 'memory' }, { ...patient, ...sink })) };
}

/** A body names the status of its first try. */
const asNamed = (body, tries) => (tries === 1 ? Number(body) : 200);

test('the http sink commits 2XX, retries in order, and keeps what can never be accepted', async (t) => {
  const { url, bodies, requests } = await endpoint(t, asNamed);
  const lines = ['200', '204', '503', '', '401', '400', '409', '201'];
  const { site, agent } = await sending(t, lines, { endpoint: url.replace('//', '//user:s3cret@') });
  await until(() => bodies().includes('201'));
  const { k1 } = await agent.stop();
  assert.deepEqual(bodies(), ['200', '204', '503', '503', '401', '401', '400', '409', '201']);
  assert.deepEqual(
    site.deadLetters().map(({ reason }) => reason.split(' answered ')[1]),
    ['400: status 400', '409: status 409'],
  );
  assert.equal(k1.EventDiscardedCount, 1);
  assert.equal(requests[0].headers.authorization, `Basic ${btoa('user:s3cret')}`);
  assert.doesNotMatch(agent.log, /s3cret/);
});

test("the http sink honours Flume's overrides", async (t) => {
  const { url, bodies } = await endpoint(t, asNamed);
  const overrides = { 'rollback.4xx': false, 'rollback.400': true, 'rollback.202': true, defaultBackoff: false };
  const { site, agent } = await sending(t, ['404', '400', '202', '200'], { endpoint: url, ...overrides });
  await until(() => bodies().includes('200'));
  assert.equal((await agent.stop()).k1.EventDiscardedCount, 1);
  assert.deepEqual(bodies(), ['404', '400', '400', '202', '202', '200']);
  assert.deepEqual(site.deadLetters(), []);
});

test('the http sink posts again where a 307 points, with its password only at its own server', async (t) => {
  const other = await endpoint(t, (body, tries) =>
    body === 'back' && tries === 1 ? [308, { Location: first.url }] : 200,
  );
  const first = await endpoint(t, (body, tries) =>
    tries > 1 ? 200 : [body === 'stays' ? 302 : 307, { Location: `${other.url}?ticket=issued` }],
  );
  const { agent } = await sending(t, ['moved', 'back', 'stays'], {
    endpoint: first.url.replace('//', '//us%40er:s3cret@'),
    'headers.X-Token': 'hush',
  });
  await until(() => first.requests.length === 5);
  await agent.logs(/answered 302: moved to http:/);
  assert.doesNotMatch(agent.log, /issued/);
  assert.deepEqual(first.bodies(), ['moved', 'back', 'back', 'stays', 'stays']);
  assert.deepEqual(other.bodies(), ['moved', 'back']);
  for (const { headers } of first.requests) assert.equal(headers.authorization, `Basic ${btoa('us@er:s3cret')}`);
  for (const { headers } of first.requests) assert.equal(headers['x-token'], 'hush');
  for (const { headers } of other.requests) assert.equal(headers.authorization ?? headers['x-token'], undefined);
});

test('the http sink gives up on silence, and sends the event again', async (t) => {
  let status;
  const { url, bodies } = await endpoint(t, () => status);
  const { agent } = await sending(t, ['one', 'two'], { endpoint: url, requestTimeout: 500 });
  await agent.logs(/no response within 500 ms/);
  await until(() => bodies().length >= 2);
  assert.deepEqual([...new Set(bodies())], ['one']);
  status = 200;
  await until(() => bodies().includes('two'));
});

test('the http sink sees no failure in a server that closes a used connection just as the next request comes', async (t) => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    if (request.socket.bytesWritten > 0) return request.socket.destroy();
    const body = await text(request);
    if (body === 'never') return request.socket.destroy();
    bodies.push(body);
    response.end();
  });
  t.after(() => server.close());
  await once(server.listen(0, HOST), 'listening');
  const { agent } = await sending(t, [...numbered(1, 50), 'never'], {
    endpoint: `http://${HOST}:${server.address().port}/`,
  });
  // On a new connection it is a failure, and the first.
  await agent.logs(/Delivery failed/);
  assert.doesNotMatch(agent.log, /Delivering again/);
  assert.deepEqual(bodies, numbered(1, 50));
});

test('the client gives up on a silent server, and bounds a response', async (t) => {
  const url = new URL((await endpoint(t, (body) => Number(body))).url);
  const hasty = await HttpClient.create({ connectTimeoutMs: 60_000, requestTimeoutMs: 50 });
  await assert.rejects(hasty.send({ method: 'POST', url }), /POST to http:.* failed: no response within 50 ms/);
  const brief = await HttpClient.create({ connectTimeoutMs: 60_000, requestTimeoutMs: 60_000, maxResponseBytes: 4 });
  t.after(() => brief.close());
  assert.equal(String((await brief.send({ method: 'POST', url, body: '200' })).body), 'stat');
});

test('a stall of the whole thread is no timeout, for either client', async (t) => {
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600) && 200;
  const url = new URL((await endpoint(t, stall)).url);
  const limits = { connectTimeoutMs: 600_000, requestTimeoutMs: 500 };
  const [client, poster] = [await HttpClient.create(limits), await HttpClient.create({ ...limits, isSerial: true })];
  t.after(() => Promise.all([client.close(), poster.close()]));
  assert.equal((await client.send({ method: 'POST', url })).status, 200);
  assert.equal((await poster.send({ method: 'POST', url, body: 'x' })).status, 200);
});
