// The edges of the kernels for records, with protobufjs and JavaScript's own numbers as the reference.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import protobuf from 'protobufjs';
import { batchOf, cloneBatch, textColumnOf } from '#src/event/index.js';
import { LimitError } from '#src/formats/event-collector.js';
import { RecordDecoder } from '#src/formats/otlp/record-decoder.js';
import { RequestEncoder } from '#src/formats/otlp/request-encoder.js';
import { decode, encode, recordsIn, requestOf } from '../../support/otlp.js';

const decoder = new RecordDecoder();
const eventsOf = (records) => decoder.decode(encode('Request', requestOf(records)), 0);
const recordsOf = (batch) => recordsIn(decode('Request', new RequestEncoder(new Map(), 'a1').encode([batch], 0)));
const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const pair = (key, stringValue) => ({ key, value: { stringValue } });

function assertUnchanged(records) {
  const expected = recordsIn(decode('Request', encode('Request', requestOf(records))));
  assert.deepEqual(recordsOf(cloneBatch(eventsOf(records))), expected);
}

/** Puts bytes into nested fields with these tags, the innermost first. */
const within = (tags, bytes) =>
  tags.reduce((inner, tag) => Buffer.from(protobuf.Writer.create().uint32(tag).bytes(inner).finish()), bytes);
const asRecord = (bytes) => within([0x12, 0x12, 0x0a], Buffer.from(bytes));

test('texts and ids of every length around a vector and around each width of a varint pass unchanged', () => {
  const lengths = [...times(140, (at) => at), ...times(24, (at) => 16_366 + at), 1023, 1024, 3, 2 ** 21, 0];
  const textOf = (length) => 'é日abcdefghijklmnopq'.repeat(length >> 10) + 'xyz'.repeat(length).slice(0, length);
  assertUnchanged(lengths.map((length) => ({ body: { stringValue: 'x'.repeat(length) } })));
  assertUnchanged(
    lengths.slice(0, -2).map((length) => ({
      severityText: textOf(length),
      traceId: Buffer.from(times(length % 50, (at) => 37 * at + length)),
      attributes: [pair(textOf(length), textOf(length))],
    })),
  );
});

test('numbers get the text that JavaScript gives them, and come back', () => {
  const decimal = fc.tuple(fc.maxSafeInteger(), fc.nat(16), fc.nat(8));
  const double = decimal.map(([digits, cut, places]) => Math.trunc(digits / 10 ** cut) / 10 ** places || 1);
  const edges = [1e-6, 1e-7, 999_999_999.999999, 1e9, 1e15, 0.1 + 0.2];
  const doubles = [...edges, ...fc.sample(double, { seed: 1, numRuns: 1500 })];
  const ints = times(64, (bits) => 1n << BigInt(bits)).flatMap((power) => [power - 1n, -power].map(String));
  const values = [...doubles.map((doubleValue) => ({ doubleValue })), ...ints.map((intValue) => ({ intValue }))];
  const records = values.map((value) => ({ attributes: [{ key: 'n', value }] }));
  const texts = [...eventsOf(records)].map(({ headers }) => headers.n);
  assert.deepEqual(texts, [...doubles.map(String), ...ints]);
  assertUnchanged(records);
});

test('an id with any character that is not hexadecimal is left out', () => {
  const ids = [...'/:@G`g'].flatMap((flaw) => times(32, (at) => `${'a'.repeat(at)}${flaw}`.padEnd(32, '0')));
  const batch = batchOf([...ids, 'abc', '09afAF'].map((id) => ({ headers: { 'otel.trace_id': id }, body: '' })));
  const sent = recordsOf(batch).flatMap(({ traceId }) => traceId ?? []);
  assert.deepEqual(sent, [Buffer.from('09afaf', 'hex').toString('base64')]);
});

test('types stay right when there are more different values than the kernels remember', () => {
  const listOf = (at) => ({ arrayValue: { values: [{ stringValue: String(at).repeat(1000) }] } });
  assertUnchanged(times(400, (at) => ({ attributes: [{ key: `k${at % 3}`, value: listOf(at) }], body: listOf(-at) })));
});

test('a small request whose columns outgrow the workspace is read whole', () => {
  const attributes = times(64, (at) => pair(`k${at}`, 'v'));
  const batch = eventsOf([...times(60_000, () => ({})), { attributes, body: { stringValue: 'last' } }]);
  assert.deepEqual([batch.count, batch.header(0, 'k63'), batch.header(60_000, 'k63')], [60_001, undefined, 'v']);
  assert.equal(batch.body(60_000).toString(), 'last');
});

test('a header that every record repeats may outgrow the workspace', () => {
  const value = 'v'.repeat(100_000);
  const batch = batchOf(times(80, String).map((body) => ({ headers: {}, body })));
  const records = recordsOf(batch.withHeaders({ shared: new Map([['k', value]]), columns: new Map() }));
  assert.deepEqual(
    records.map(({ body, attributes }) => [body.stringValue, attributes[0].value.stringValue === value]),
    times(80, (at) => [String(at), true]),
  );
});

test('resources and scopes that differ keep their headers, also past the last column', () => {
  const resourceLogs = times(3, (at) => ({
    resource: { attributes: times(30, (each) => pair(`r${at}.${10 + each}`, String(each))) },
    scopeLogs: ['a', 'b'].map((name) => ({
      scope: { name },
      logRecords: [{ attributes: [pair(name, 'own')] }, { eventName: name }],
    })),
  }));
  const batch = decoder.decode(encode('Request', { resourceLogs }), 0);
  assert.deepEqual(recordsOf(cloneBatch(batch)), recordsIn({ resourceLogs }));
});

test('a length is never trusted, however its bits wrap around', () => {
  const lengths = [2n, 2n ** 31n, 2n ** 32n - 1n, 2n ** 32n + 1n, 2n ** 63n + 1n, 2n ** 64n - 1n];
  const varints = lengths.map((length) => protobuf.Writer.create().uint64(String(length)).finish());
  const beyond64Bits = [0x81, ...Array(8).fill(0x80), 2];
  for (const varint of [...varints, beyond64Bits]) {
    const field = (tag) => Buffer.from([tag, ...varint, 0]);
    const inRecord = [0x1a, 0x2a, 0x32, 0x4a, 0x7a].map(field);
    const deeper = [[0x2a], [0x32], [0x12, 0x32]].map((tags) => within(tags, field(0x0a)));
    for (const bytes of [...inRecord, ...deeper]) assert.throws(() => decoder.decode(asRecord(bytes), 0), /short|ends/);
  }
});

test('unknown fields are skipped, and what is no field or is past a limit is refused', () => {
  const unknown = [0x78, 0x81, 1, 0x79, ...Array(8).fill(1), 0x7a, 1, 9, 0xfd, 1, 1, 1, 1, 1];
  const batch = decoder.decode(asRecord([...unknown, 0x2a, 3, 0x0a, 1, 0x41]), 0);
  assert.equal(batch.body(0).toString(), 'A');
  assert.throws(() => decoder.decode(asRecord([0x7b]), 0), /byte 6 does not start a protobuf field/);
  assert.throws(() => decoder.decode(asRecord([0x10, ...Array(10).fill(0x80), 0]), 0), /more than 10 bytes/);
  const attributes = times(1025, () => pair('a', 'b'));
  assert.throws(() => eventsOf([{ attributes }]), LimitError);
  assert.equal(eventsOf([{ attributes: attributes.slice(1) }]).count, 1);
  assert.throws(() => decoder.decode(within([0x12, 0x0a], Buffer.alloc(500_002, '1200', 'hex')), 0), LimitError);
});

test('events that share all their headers become the same records as those that have them in columns', () => {
  const headers = { timestamp: '1700000000123', level: 'warn', host: 'wéb', 'otel.flags': String(2 ** 32 + 1) };
  const bodies = [...times(140, (at) => at), ...times(90, (at) => 16_300 + at)].map((length) => 'x'.repeat(length));
  const shared = batchOf(bodies.map((body) => ({ headers: {}, body }))).withHeaders({
    shared: new Map(Object.entries(headers)),
    columns: new Map(),
  });
  const columns = new Map(
    Object.entries(headers).map(([name, text]) => [name, textColumnOf(shared.count, () => text)]),
  );
  const expected = bodies.slice(1).map((stringValue) => ({
    timeUnixNano: '1700000000123000000',
    severityNumber: 13,
    severityText: 'warn',
    body: { stringValue },
    attributes: [pair('level', 'warn'), pair('host', 'wéb')],
    resource: { attributes: [pair('service.name', 'a1')] },
    scope: {},
  }));
  assert.deepEqual(recordsOf(shared.slice(1)), expected);
  assert.deepEqual(recordsOf(shared.withHeaders({ shared: new Map(), columns }).slice(1)), expected);
});

test('a request keeps its memory until it is recycled', () => {
  const encoder = new RequestEncoder(new Map(), 'a1');
  const requestOfBody = (body) => encoder.encode([batchOf([{ headers: {}, body }])], 0);
  const [first, second] = ['first', 'second'].map(requestOfBody);
  encoder.recycle(first);
  encoder.recycle(first);
  const later = ['3', '4'].map(requestOfBody);
  assert.equal(later[0].buffer, first.buffer);
  const bodies = [second, ...later].map((bytes) => recordsIn(decode('Request', bytes))[0].body.stringValue);
  assert.deepEqual(bodies, ['second', '3', '4']);
});
