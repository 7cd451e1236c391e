import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { DirectClient, RequestHead } from '#src/net/direct-http/index.js';
import { ResponseReader } from '#src/net/direct-http/response-reader.js';

const OK = 'HTTP/1.1 200 OK\r\n';
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;
const EMPTY = `${OK}Content-Length: 0\r\n\r\n`;
const X = Buffer.from('x');

/** The text, and its status, its body and how long the connection is kept. */
const RESPONSES = [
  [EMPTY, 200, '', Infinity],
  [`${OK}content-LENGTH:5\r\nKeep-Alive: timeout=5, max=9\r\n\r\nhello`, 200, 'hello', 5000],
  [`${OK}content-LENGTH:5\r\nKeep-Alive: timeout=5, max=9\r\n\r\n\r\n\r\n!`, 200, '\r\n\r\n!', 5000],
  [`${CHUNKED}2;a=b\r\nhe\r\nA\r\nllo\r\n0\r\n\r\n\r\n0\r\nSum: 1\r\n\r\n`, 200, 'hello\r\n0\r\n\r\n', Infinity],
  [`${CHUNKED}0\r\n\r\n`, 200, '', Infinity],
  ['HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\nHTTP/1.1 204\r\n\r\n', 204, '', Infinity],
  ['HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\nConnection: Close\r\n\r\n', 304, '', 0],
  ['HTTP/1.0 503 Busy\nContent-Length: 2\n\nno', 503, 'no', 0],
  ['\r\nHTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n', 200, '', Infinity],
  [`${OK}Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n`, 200, 'ab', 0],
  [`${OK}Content-Length: 20\r\n\r\n0123456789abcdefghij`, 200, '0123456789abcdef', Infinity],
];

test('responses are read alike, in whatever pieces they come', () => {
  const stream = Buffer.from(RESPONSES.map(([text]) => text).join(''));
  for (let size = 1; size <= stream.length; size++) {
    const reader = new ResponseReader(16);
    const seen = [];
    for (let at = 0; at < stream.length; ) {
      const piece = Buffer.from(stream.subarray(at, at + size));
      at += reader.read(piece);
      piece.fill(0);
      if (!reader.isComplete) continue;
      const { status, body } = reader.take();
      seen.push([status, `${body}`, reader.keptMs]);
    }
    assert.deepEqual(
      seen,
      RESPONSES.map(([, ...expected]) => expected),
    );
  }
});

test('headers get lower-case names, and repeated or folded ones are joined', () => {
  const reader = new ResponseReader(0);
  reader.read(Buffer.from('HTTP/1.1 204 \r\nA: 1 \r\na:2\r\nB: x\r\n y\r\nConstructor:\r\n\r\n'));
  assert.deepEqual({ ...reader.take().headers }, { a: '1, 2', b: 'x y', constructor: '' });
});

test('what is not a response is never taken for one', () => {
  for (const [text, message] of [
    ['SSH-2.0-OpenSSH\r\n', /not HTTP/],
    ['HTTP/1.1 2000 OK\r\n\r\n', /not HTTP/],
    ['HTTP/1.1 101 Switching\r\n\r\n', /another protocol/],
    [`${OK}no colon\r\n\r\n`, /malformed header/],
    [`${OK}Content-Length: -1\r\n\r\n`, /Content-Length/],
    [`${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n`, /Content-Length/],
    [`${OK}Long: ${'x'.repeat(17_000)}\r\n\r\n`, /16 KiB/],
    [`${CHUNKED}${'0'.repeat(17_000)}`, /16 KiB/],
    [`${CHUNKED}1z\r\n`, /valid size/],
    [`${CHUNKED}1\r\nab\r\n`, /longer than it says/],
  ])
    assert.throws(() => new ResponseReader(16).read(Buffer.from(text)), message);
});

async function clientOf(t, server, options) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = await DirectClient.create({ connectTimeoutMs: 600_000, requestTimeoutMs: 600_000, ...options });
  t.after(() => {
    client.close();
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const url = new URL(`http://127.0.0.1:${server.address().port}/a b?c`);
  const post = (body = X, headers = {}) => client.send(new RequestHead({ method: 'POST', url, headers }), body);
  return { client, post, sockets };
}

/** Each step answers a request. */
const scripted = (...steps) => createServer((socket) => socket.on('data', () => steps.shift()(socket)));
const says = (text) => (socket) => socket.write(text);
const saysLast = (text) => (socket) => socket.end(text);

test('requests of any size go side by side, and their connections are used again', async (t) => {
  const server = createHttpServer(async (request, response) => {
    response.setHeader('Seen', `${request.url} ${request.headers.host}`);
    response.write(await buffer(request));
    response.end();
  });
  const { post, sockets } = await clientOf(t, server);
  const bodies = [0, 1, 2048, 2049, 3 << 20].map((size) => Buffer.alloc(size, `${size}\r\n`));
  for (const host of ['first', 'second']) {
    for (const [at, { headers, body }] of (await Promise.all(bodies.map((each) => post(each, { host })))).entries()) {
      assert.equal(headers.seen, `/a%20b?c ${host}`);
      assert.ok(body.equals(bodies[at]));
    }
  }
  assert.equal(sockets.length, bodies.length);
  assert.throws(() => post(X, { token: 'a\r\nb: c' }), { code: 'ERR_INVALID_CHAR' });
});

test('a close ends a body without a length, and fails any other', async (t) => {
  const cut = [`${OK}Content-Length: 5\r\n\r\nabc`, `${CHUNKED}1\r\na\r\n`, OK];
  const steps = cut.flatMap((text) => [says(EMPTY), saysLast(text)]);
  const { post } = await clientOf(t, scripted(saysLast(`${OK}\r\nall`), ...steps), { isSerial: true });
  assert.equal(`${(await post()).body}`, 'all');
  for (const _ of cut) {
    await post();
    await assert.rejects(post(), /POST to http:.* failed: the connection was closed/);
  }
});

test('an answer too many is not given to the next request', async (t) => {
  const { post, sockets } = await clientOf(t, scripted(says(EMPTY + EMPTY), says(EMPTY), says('HTTP/1.1 204\r\n\r\n')));
  await post();
  await post();
  assert.equal(sockets.length, 2);
  sockets[1].write(EMPTY);
  await once(sockets[1], 'close');
  assert.equal((await post()).status, 204);
});

test('after an early answer, the rest of the body is not sent', async (t) => {
  const refuse = (socket) => socket.pause().write('HTTP/1.1 413 Large\r\nContent-Length: 0\r\n\r\n');
  const { post, sockets } = await clientOf(t, scripted(refuse, says(EMPTY)));
  assert.equal((await post(Buffer.alloc(64 << 20))).status, 413);
  assert.equal((await post()).status, 200);
  assert.equal(sockets.length, 2);
});

test('unless requests are serial, one that meets a closing connection is not sent again', async (t) => {
  const { post } = await clientOf(t, scripted(says(EMPTY), saysLast('')));
  await post();
  await assert.rejects(post(), /connection was closed/);
});

test('silence and a closed client fail the request', async (t) => {
  const silent = () => createServer((socket) => socket.resume());
  await assert.rejects((await clientOf(t, silent(), { requestTimeoutMs: 30 })).post(), /no response within 30 ms/);
  const { client, post } = await clientOf(t, silent(), { isSerial: true });
  const waiting = post();
  client.close();
  await assert.rejects(waiting, /connection was closed/);
  await assert.rejects(post(), /client is closed/);
});

test('an idle connection is closed before the server would', async (t) => {
  const { post, sockets } = await clientOf(t, scripted(says('HTTP/1.1 204\r\nKeep-Alive: timeout=1\r\n\r\n')));
  assert.equal((await post()).status, 204);
  await once(sockets[0], 'end');
});
