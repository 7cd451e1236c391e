import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { jsonArrayEncoder, linesEncoder } from '#src/components/sinks/http/batch-formats.js';
import { Batch, batchOf } from '#src/event/index.js';
import { MONITORED, monitoringUrl } from '../../observe/stage.js';
import { numbered, oneFlow } from '../../support/agent.js';
import { FakeServer, Reply } from '../../support/fakes/server.js';
import { Feeder } from '../../support/feeding.js';
import { fileChannel } from '../../support/file-channel.js';
import { placements, textOf } from '../../support/kernels.js';
import { listening } from '../../support/network.js';

const batch = (...bodies) => batchOf(bodies.map((body) => ({ body })));
const linesIn = (body) => `${body}`.split('\n').slice(0, -1);
const PATIENT = { type: 'http', connectTimeout: 600_000, requestTimeout: 600_000 };

test('an event is one line, whatever it holds', () => {
  const body = linesEncoder()([batch('skipped', 'a', '').slice(1), batch('{\r\n"b":1}', 'Error 日\r\n\tat main', 'c')]);
  assert.deepEqual(linesIn(body), ['a', '', '{  "b":1}', 'Error 日\\n\tat main', 'c']);
});

test('an event is one element, whatever it holds', () => {
  const body = jsonArrayEncoder()([batch('\ufeff{"n":1e999}', '[1]', '12'), batch('{},{}', '', Buffer.of(0xff, 0x22))]);
  assert.equal(`${body}`, '[{"n":1e999},[1],"12","{},{}","","\ufffd\\""]');
});

test('elements are those of a plain reference, wherever the lines lie', () => {
  const encode = jsonArrayEncoder();
  const elementOf = (line) => {
    try {
      if (/^\s*[[{]/.test(line) && JSON.parse(line)) return line.trim();
    } catch {}
    return JSON.stringify(line);
  };
  const check = (lines, shift) => {
    const offsets = [shift];
    for (const line of lines) offsets.push(offsets.at(-1) + line.length + 1);
    for (const { bytes } of placements(`${lines.join('\n')}\n`, shift, '"'))
      assert.equal(`${encode([new Batch(bytes, Uint32Array.from(offsets))])}`, `[${lines.map(elementOf)}]`);
  };
  const pieces = ['[1]', '{"a":"b"}', ' ', '"', '\\', '\x01', '\n', 'a run of plain words'];
  const lines = fc.array(fc.oneof(textOf(pieces, 2), textOf(pieces)), { minLength: 1 });
  fc.assert(fc.property(lines, fc.nat(16), check), { seed: 1 });
  check(['\x01'.repeat(1_900_000), '[]', ...Array(600).fill('x'.repeat(99))], 0);
});

describe('batches through an agent', { concurrency: 2 }, () => {
  test('requests are packed and carry the headers; Retry-After is kept; one refused event is one dead letter', async (t) => {
    const site = new Feeder(t);
    const server = await new FakeServer().serve(t);
    const stored = [];
    let pausedUntilMs;
    server.answer = ({ headers, body }, response) => {
      assert.equal(`${headers['content-type']} ${headers['content-encoding']}`, 'application/x-ndjson gzip');
      assert.equal(headers.authorization, 'Bearer hush-hush');
      if (!pausedUntilMs) {
        pausedUntilMs = performance.now() + 990;
        return void response.writeHead(429, { 'retry-after': '1' }).end('slow down, hush-hush');
      }
      assert.ok(performance.now() >= pausedUntilMs);
      const lines = linesIn(gunzipSync(body));
      assert.ok(lines.length <= 40);
      if (lines.includes('line 17')) return new Reply(400, 'no');
      if (lines.includes('line 71')) return new Reply(404, 'never');
      stored.push(...lines);
      return new Reply(204);
    };
    site.feed(numbered(1, 100));
    const batching = { batchFormat: 'lines', batchSize: 40, maxRequests: 1, compression: 'gzip' };
    const own = { endpoint: server.url, 'headers.Authorization': 'Bearer hush-hush', 'rollback.404': false };
    const agent = await site.start(site.flow({ ...PATIENT, ...batching, ...own }));
    await site.until(() => stored.length >= 98);
    await agent.stop();
    assert.deepEqual(
      stored,
      numbered(1, 100).filter((line) => !/ (17|71)$/.test(line)),
    );
    assert.deepEqual(
      site.deadLetters().map(({ body }) => body),
      ['line 17', 'line 71'],
    );
    assert.match(agent.log, /slow down/);
    assert.doesNotMatch(agent.log, /hush-hush/);
  });

  test('a destination that drops repeated keys stores each event once through a kill', async (t) => {
    const site = new Feeder(t);
    const server = await new FakeServer().serve(t);
    const stored = new Map();
    let [requests, isAnswering] = [0, false];
    server.answer = ({ headers, query, body }) => {
      assert.equal(`${query}`, `table=t&token=${headers['idempotency-key']}`);
      if (!stored.has(query.get('token'))) stored.set(query.get('token'), linesIn(body));
      return ++requests === 1 || isAnswering ? new Reply(200) : undefined;
    };
    const keys = { idempotencyHeader: 'Idempotency-Key', idempotencyParameter: 'token' };
    const sink = { ...PATIENT, ...keys, endpoint: `${server.url}/?table=t`, batchFormat: 'lines' };
    const flow = (batchSize) => oneFlow(site.spooldir(), fileChannel(site), { ...sink, batchSize });
    site.feed(numbered(1, 300));
    const agent = await site.start(flow(30));
    await site.until(() => requests >= 4);
    await agent.kill();
    isAnswering = true;
    await site.start(flow(70));
    const all = () => [...stored.values()].flat();
    await site.until(() => new Set(all()).size === 300);
    assert.deepEqual(all().sort(), numbered(1, 300).sort());
  });

  test('requests keep their keys through a kill that follows the commit of an earlier one', async (t) => {
    const site = new Feeder(t);
    const server = await new FakeServer().serve(t);
    const arrived = [];
    server.answer = ({ headers, body }, response) => void arrived.push({ key: headers.key, body: `${body}`, response });
    const sink = { ...PATIENT, endpoint: server.url, batchFormat: 'lines', batchSize: 30, idempotencyHeader: 'key' };
    const flow = oneFlow(site.spooldir(), fileChannel(site), sink);
    site.feed(numbered(1, 90));
    const agent = await site.start(flow, MONITORED);
    const url = await monitoringUrl(agent);
    const all = (requests) => requests.map(({ body }) => body).join('');
    await site.until(() => linesIn(all(arrived)).length === 90);
    arrived.find(({ body }) => body.startsWith('line 1\n')).response.end();
    await site.until(async () => (await (await fetch(`${url}/metrics`)).json())['CHANNEL.c1'].ChannelSize < 90);
    await agent.kill();
    const keys = arrived.splice(0).map(({ key }) => key);
    await site.start(flow);
    await site.until(() => all(arrived).includes('line 90'));
    assert.deepEqual(arrived.filter(({ key }) => !keys.includes(key)).length, 0);
  });

  test('a JSON array reaches the records handler unchanged', async (t) => {
    const { site: collector, port } = await listening(t, { type: 'http', handler: 'records' });
    const site = new Feeder(t);
    const lines = ['{"a":[1,"]"]}', 'plain "text" 日', '', '17'];
    site.feed(lines);
    await site.start(site.flow({ ...PATIENT, endpoint: `http://127.0.0.1:${port}`, batchFormat: 'json_array' }));
    assert.deepEqual(await collector.awaitLines(4), lines);
  });

  test('a plugin gets the same engine', async (t) => {
    const site = new Feeder(t);
    const server = await new FakeServer().serve(t);
    const stored = [];
    server.answer = ({ body }) => new Reply(body.includes('poison') ? 400 : stored.push(...linesIn(body)) && 200);
    site.feed(['a', 'poison', 'b']);
    const type = fileURLToPath(new URL('../../../conf/plugins/post-lines.js', import.meta.url));
    await site.start(site.flow({ type, endpoint: server.url }));
    await site.until(() => stored.length === 2 && site.deadLetters().length === 1);
    assert.deepEqual([stored.sort(), site.deadReasons()], [['- a', '- b'], ['The server answered 400.']]);
  });

  test('check says that the limits of a batch need batchFormat', (t) => {
    const site = new Feeder(t);
    const { status, output } = site.check(site.flow({ ...PATIENT, endpoint: 'http://localhost/', batchSize: 0 }));
    assert.equal(status, 0);
    assert.match(output, /batchSize has no effect without batchFormat/);
  });
});
