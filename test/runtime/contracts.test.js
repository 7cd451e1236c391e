// What the runtime promises to components, tried with plugins.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { MessageChannel } from 'node:worker_threads';
import { backOffMs } from '#native-free/async/back-off.js';
import { threadsPerKind } from '#native-free/limits/process-budgets.js';
import { Consumer } from '#native-free/ring/consumer.js';
import { allocateRing } from '#native-free/ring/layout.js';
import { Ring } from '#native-free/ring/ring.js';
import { fatesOf } from '#native-free/segment-log/recovery.js';
import { ChannelFullError } from '#src/contracts/source.js';
import { Calls } from '#src/runtime/shared/calls.js';
import { asText, freePort, numbered, oneFlow, under } from '../support/agent.js';
import { Feeder } from '../support/feeding.js';
import { fileChannel, memory } from '../support/hdfs-sink.js';
import { exchange, HOST } from '../support/network.js';

/** `body` is the rest of the definition. It may use `fs`, `sleep`, the plugin API as `api`, and `note` to add a line to a file. */
function plugin(site, kind, body) {
  const text = `import * as api from 'millrace/plugin';
import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
const note = (line) => fs.appendFileSync('${site.path('notes/all')}', line + '\\n');
const path = (name) => '${site.dir}/' + name;
export default api.define${kind}({ type: 'own', summary: '', settings: {}, ${body} });`;
  site.write('notes/all', '');
  return { type: site.write(`${kind}.mjs`, text) };
}

const through = (source, ...chain) => ({
  ...source,
  interceptors: chain.map((_, at) => `i${at}`).join(' '),
  ...Object.assign({}, ...chain.map((each, at) => under(`interceptors.i${at}`, each))),
});

/** Earlier calls take longer, so that later ones would overtake them. */
const slowFirst = (site, isStateless) =>
  plugin(
    site,
    'Interceptor',
    `create: (_, { meter }) => {
      let [calls, inHand, most] = [0, 0, 0];
      return { isStateless: ${isStateless}, async interceptAsync(batch) {
        meter.counter('MostInHand').set((most = Math.max(most, ++inHand)));
        await sleep(batch.count > 1 ? 12 - 4 * (calls++ % 4) : 0);
        inHand--;
        if ([...batch].some(({ body }) => String(body) === 'line 777')) throw new Error('no such user');
        return api.batchOf([...batch].map(({ body }) => ({ body: body + '!' })));
      } };
    }`,
  );

describe('a costly stateless interceptor', { concurrency: 3, skip: threadsPerKind() < 2 && 'needs two cores' }, () => {
  /** It sleeps to be costly. On the source's own thread it does so for longer until a helper has got to work. */
  const costly = (site, onHelper) =>
    plugin(
      site,
      'Interceptor',
      `async create(_, context) {
        const isHelper = (await import('node:worker_threads')).workerData !== 'source';
        const each = api.interceptEach(context, ({ headers, body }) => {
          if (String(body).endsWith('77')) throw new Error('no such user');
          context.meter.counter(isHelper ? 'HelpedCount' : 'OwnCount').add();
          return { headers, body: body + '!' };
        });
        return { isStateless: true, intercept(batch) {
          if (isHelper) { note('helped'); ${onHelper} }
          const ms = batch.count * (fs.statSync(path('notes/all')).size > 20 ? 0.01 : 2);
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
          return each.intercept(batch);
        } };
      }`,
    );
  const helpers = {
    works: '',
    throws: "throw new Error('only here');",
    exits: "note('and is about to exit'); process.exit();",
  };

  for (const [fate, code] of Object.entries(helpers)) {
    test(`keeps order, counts and dead letters with a helper thread that ${fate}`, async (t) => {
      const site = new Feeder(t);
      const lines = numbered(1, 15_000);
      site.write('in/log', asText(lines));
      const source = through(site.taildir(), costly(site, code));
      const agent = await site.start(oneFlow(source, { type: 'memory', capacity: 100 }, site.fileRoll()));
      const expected = lines.flatMap((line) => (line.endsWith('77') ? [] : `${line}!`));
      assert.deepEqual(await site.awaitLines(expected.length), expected);
      const { HelpedCount = 0, OwnCount } = (await agent.stop()).r1;
      assert.match(readFileSync(site.path('notes/all'), 'utf8'), /helped/);
      assert.deepEqual([HelpedCount > 0, HelpedCount + OwnCount], [fate === 'works', expected.length]);
      assert.deepEqual(site.deadReasons(), Array(150).fill('the interceptor failed: no such user'));
    });
  }

  test('keeps the headers that it adds, and what it writes into the bodies that it was given', async (t) => {
    const site = new Feeder(t);
    const marking = plugin(
      site,
      'Interceptor',
      `async create() {
        const isHelper = (await import('node:worker_threads')).workerData !== 'source';
        return { isStateless: true, intercept(batch) {
          if (isHelper) note('helped');
          const ms = batch.count * (fs.statSync(path('notes/all')).size > 60 ? 0.01 : 2);
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
          const numbered = api.batchOf([...batch].map(({ body }) => ({ headers: { n: String(body).slice(5) }, body })));
          for (const { body } of batch) if (String(body).endsWith('00')) body.write('LINE');
          return batch.withHeaders(numbered.headers);
        } };
      }`,
    );
    const lines = numbered(1, 10_000);
    site.write('in/log', '');
    const sink = { ...site.fileRoll(), 'sink.serializer': 'header_and_text' };
    const agent = await site.start(oneFlow(through(site.taildir(), marking), { type: 'memory', capacity: 100 }, sink));
    // A helper can start only between two reads.
    for (let end = 500; end <= lines.length; end += 500) {
      site.append('in/log', asText(lines.slice(end - 500, end)));
      await site.awaitLines(end);
    }
    const expected = lines.map((line, at) => `{n=${at + 1}} ${line.endsWith('00') ? line.toUpperCase() : line}`);
    assert.deepEqual(await site.awaitLines(lines.length), expected);
    assert.match(readFileSync(site.path('notes/all'), 'utf8'), /helped/, agent.log);
  });
});

describe('an asynchronous interceptor', { concurrency: 3 }, () => {
  const expected = (count) => numbered(1, count).flatMap((line) => (line === 'line 777' ? [] : `${line}?`));
  const replace = { type: 'search_replace', searchPattern: '!', replaceString: '?' };

  for (const isStateless of [true, false]) {
    test(`keeps the order, costs one dead letter for a throw, and overlaps only if stateless: ${isStateless}`, async (t) => {
      const site = new Feeder(t);
      site.write('in/log', asText(numbered(1, 3000)));
      const source = through(site.taildir(), { type: 'timestamp' }, slowFirst(site, isStateless), replace);
      const agent = await site.start(oneFlow(source, { type: 'memory', capacity: 500 }, site.fileRoll()));
      assert.deepEqual(await site.awaitLines(2999), expected(3000));
      assert.equal((await agent.stop()).r1.MostInHand > 1, isStateless);
      assert.deepEqual(site.deadReasons(), ['the interceptor i1 failed: no such user']);
    });
  }

  test('keeps each line once through kills', async (t) => {
    const site = new Feeder(t);
    const flow = oneFlow(
      through(site.taildir(), slowFirst(site, true), replace),
      { ...fileChannel(site), capacity: 300, transactionCapacity: 100 },
      site.fileRoll(),
    );
    site.write('in/log', asText(numbered(1, 9000)));
    for (const count of [1000, 4000]) {
      const agent = await site.start(flow);
      await site.awaitLines(count);
      await agent.kill();
    }
    const agent = await site.start(flow);
    await site.until(() => site.lines().includes('line 9000?'));
    await agent.stop();
    assert.deepEqual(site.lines(), expected(9000));
  });

  test('answers a sender for each line', async (t) => {
    const [site, port] = [new Feeder(t), await freePort()];
    const source = through({ type: 'netcat', bind: HOST, port }, slowFirst(site, true), replace);
    await site.start(oneFlow(source, memory, site.fileRoll()));
    assert.equal(String(await exchange(t, port, asText(numbered(1, 700)))), 'OK\n'.repeat(700));
    assert.deepEqual(await site.awaitLines(700), expected(700));
  });
});

const DURABLE = { file: fileChannel, jdbc: () => ({ type: 'jdbc' }) };

describe('behind a durable channel', { concurrency: 3 }, () => {
  for (const [type, channelOf] of Object.entries(DURABLE)) {
    test(`an event keeps its identity through a partial delivery and a kill, and no other gets it (${type})`, async (t) => {
      const site = new Feeder(t);
      const sink = plugin(
        site,
        'Sink',
        `create: () => ({ maxEvents: 7, deliver(take) {
          for (const batch of take.batches) {
            const { log, numberOf } = take.identityOf(batch);
            for (let at = 0; at < batch.count; at++) note(batch.body(at) + '=' + log + ':' + numberOf(at));
          }
          if (fs.existsSync(path('mended'))) return;
          if (take.count > 2) take.settle(take.batches[0], 1);
          throw new Error('down');
        } })`,
      );
      const flow = oneFlow(site.spooldir(), channelOf(site), sink);
      const noted = () => site.lines('notes');
      site.feed(numbered(1, 20));
      let agent = await site.start(flow);
      await site.until(() => noted().length >= 7 + 6 + 5);
      await agent.kill();
      site.write('mended', '');
      for (const last of [20, 40]) {
        agent = await site.start(flow);
        if (last > 20) site.feed(numbered(21, last));
        await site.until(() => noted().some((line) => line.startsWith(`line ${last}=`)));
        await agent.stop();
      }
      const pairs = [...new Set(noted())].map((line) => line.split('='));
      assert.deepEqual(
        pairs.map(([body]) => body),
        numbered(1, 40),
      );
      assert.equal(new Set(pairs.map(([, identity]) => identity)).size, 40);
    });

    test(`the cursor of an offer comes back after a kill (${type})`, async (t) => {
      const site = new Feeder(t);
      const source = plugin(
        site,
        'Source',
        `create: (_, { output, cursors }) => ({ async run() {
          const next = (cursors.get('sender') ?? 0) + 1;
          await output.offer(api.batchOf([{ body: 'line ' + next }]), { key: 'sender', value: next });
          note(next);
        } })`,
      );
      const flow = oneFlow(source, channelOf(site), site.fileRoll());
      for (const round of [1, 2]) {
        const agent = await site.start(flow);
        await site.awaitLines(round, 'notes');
        await agent.kill();
      }
      await site.start(flow);
      await site.until(() => site.lines().includes('line 3'));
      assert.deepEqual(site.lines(), numbered(1, 3));
    });
  }
});

describe('a sink with transactions', { concurrency: 2 }, () => {
  /** It fails once in its second commit. */
  const transactional = (site) =>
    plugin(
      site,
      'Sink',
      `create(_, { cursor }) {
        const publish = (name) => fs.existsSync(path('prepared/' + name)) && fs.renameSync(path('prepared/' + name), path('out/' + name));
        if (cursor) publish(cursor);
        fs.rmSync(path('prepared'), { recursive: true, force: true });
        fs.mkdirSync(path('prepared'));
        return {
          maxEvents: 5,
          deliver(take) {
            take.cursor = String(take.batches[0].body(0)) + ' ' + Math.random();
            fs.writeFileSync(path('prepared/' + take.cursor), Buffer.concat(take.batches.map((batch) => batch.lines())));
          },
          commit(name) {
            if (fs.readdirSync(path('out')).length === 0 || fs.existsSync(path('failed'))) return publish(name);
            fs.writeFileSync(path('failed'), name);
            throw new Error('the coordinator is gone');
          },
        };
      }`,
    );

  for (const type of ['file', 'memory']) {
    test(`has each event once after a commit has failed (${type})`, async (t) => {
      const site = new Feeder(t);
      site.feed(numbered(1, 20));
      const agent = await site.start(
        oneFlow(site.spooldir(), type === 'file' ? fileChannel(site) : memory, transactional(site)),
      );
      await site.awaitLines(20);
      await agent.stop();
      assert.deepEqual(site.lines(), numbered(1, 20));
      // Only a durable channel hands the prepared transaction back; otherwise its events come again.
      assert.equal(existsSync(site.path('out', readFileSync(site.path('failed'), 'utf8'))), type === 'file');
    });
  }
});

test('a put that a stopping store gives up is never acknowledged, and is kept', async (t) => {
  const [site, port] = [new Feeder(t), await freePort()];
  const channel = plugin(
    site,
    'Channel',
    `limits: () => ({ capacity: 10, transactionCapacity: 10, keepAliveMs: 0, byteLimit: 1 << 20, durable: true }),
    create: (_, { sleep }) => ({
      async append() {
        note('appending');
        await sleep(600_000);
        throw new api.NotStoredError('stopped');
      },
      async commit() {}, async run() {}, close() {},
    })`,
  );
  const agent = await site.start({
    ...oneFlow({ type: 'netcat', bind: HOST, port }, channel, { type: 'null' }),
    shutdownTimeout: 0,
  });
  const answer = exchange(t, port, 'line 1\n').catch(() => '');
  await site.awaitLines(1, 'notes');
  await agent.stop();
  assert.equal(String(await answer), '');
  assert.deepEqual(
    site.deadLetters().map(({ body }) => body),
    ['line 1'],
  );
  assert.doesNotMatch(agent.log, /channel c1 (did not|failed)/);
});

test("an error's code survives a call to another thread", async (t) => {
  const { port1, port2 } = new MessageChannel();
  t.after(() => port1.close());
  new Calls(port2, { offer: () => Promise.reject(new ChannelFullError('full')), read: () => readFileSync('/no/such') });
  const calls = new Calls(port1, {});
  await assert.rejects(calls.call('offer'), { message: 'full', code: 'ERR_MILLRACE_CHANNEL_FULL' });
  await assert.rejects(calls.call('read'), { code: 'ENOENT' });
  calls.break('it exited');
  await assert.rejects(calls.call('read'), { code: 'ERR_MILLRACE_THREAD_ENDED' });
});

test("a ring's take limit is the smallest among its living consumers", () => {
  const ring = new Ring(allocateRing({ capacity: 100, weightLimit: 100 }));
  const consumers = [50, 10, Number.POSITIVE_INFINITY].map((limit) => {
    const consumer = new Consumer(ring);
    consumer.announceTakeLimit(limit);
    return consumer;
  });
  assert.equal(ring.takeLimit, 10);
  consumers[1].close();
  assert.equal(ring.takeLimit, 50);
});

test('pauses vary, and never exceed their limit', () => {
  const pauses = Array.from({ length: 200 }, () => backOffMs(20, 100, 5000));
  assert.ok(Math.min(...pauses) >= 3750 && Math.max(...pauses) <= 5000 && new Set(pauses).size > 50);
});

test("exactly one of recovery's cases applies to any frame", () => {
  for (let bits = 0; bits < 16; bits++) {
    const [followsHole, isHoleSynced, isSynced, endsEntry] = [1, 2, 4, 8].map((bit) => (bits & bit) > 0);
    assert.equal(fatesOf({ followsHole, isHoleSynced, isSynced, endsEntry }).length, 1);
  }
});
