import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RequestPool } from '#src/components/sources/otlp/request-pool.js';
import { ChannelFullError } from '#src/contracts/source.js';
import { RecordDecoder } from '#src/formats/otlp/record-decoder.js';
import { plainEvents } from '../../support/network.js';
import { encode } from '../../support/otlp.js';

function requestFrom(service, bodies, keys = ['a']) {
  const pairsOf = (names) => names.map((key) => ({ key, value: { stringValue: service } }));
  const logRecords = bodies.map((stringValue) => ({
    timeUnixNano: 1,
    body: { stringValue },
    attributes: pairsOf(keys),
  }));
  return encode('Request', {
    resourceLogs: [{ resource: { attributes: pairsOf([service]) }, scopeLogs: [{ logRecords }] }],
  });
}

const eventsOf = (request) => plainEvents(new RecordDecoder().decode(request, 0));

/** Stores the requests in one turn. A put with the body `full` is refused. */
async function stored(requests, hasRoom = true) {
  const puts = [];
  async function offer(batch) {
    const events = plainEvents(batch);
    if (events.some(({ body }) => body === 'full')) throw new Error('no room');
    puts.push(events);
  }
  const pool = new RequestPool({ offer, offerTogether: (batch) => (hasRoom ? offer(batch) : undefined) });
  const results = await Promise.allSettled(requests.map((request) => pool.store(request, request)));
  return { puts, errors: results.map(({ reason }) => reason) };
}

const [shop, bank] = [requestFrom('shop', ['1', '2']), requestFrom('bank', ['3'], ['b'])];

test('the requests of one turn make one put of the events that each would make alone', async () => {
  const requests = [shop, shop, bank, shop];
  assert.deepEqual(await stored(requests), { puts: [requests.flatMap(eventsOf)], errors: Array(4).fill(undefined) });
});

test('a request that is damaged or finds no room is refused alone', async () => {
  const damaged = await stored([shop, bank.subarray(0, -1), bank]);
  assert.deepEqual(damaged.puts, [shop, bank].map(eventsOf));
  assert.deepEqual(
    damaged.errors.map((error) => error instanceof RangeError),
    [false, true, false],
  );
  const crowded = await stored([shop, requestFrom('shop', ['full']), bank], false);
  assert.deepEqual(crowded.puts, [shop, bank].map(eventsOf));
  assert.deepEqual(
    crowded.errors.map((error) => error instanceof ChannelFullError),
    [false, true, false],
  );
});

test('requests that are large, or have too many names together, stay apart and in order', async () => {
  const keysOf = (prefix) => Array.from({ length: 40 }, (_, at) => prefix + at);
  const wide = ['a', 'b'].map((prefix) => requestFrom('shop', [prefix], keysOf(prefix)));
  const requests = [...wide, requestFrom('shop', ['x'.repeat(600_000)]), bank];
  assert.deepEqual((await stored(requests)).puts, requests.map(eventsOf));
});
