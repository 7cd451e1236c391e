import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import json from '#src/components/serializers/json.js';
import { batchOf } from '#src/event/builder.js';
import { NumberColumn } from '#src/event/columns.js';
import { oneFlow, Site, until } from '../../support/agent.js';
import { interceptors } from '../../support/routing.js';

const written = (batches, embedsObjects) =>
  Buffer.concat(json.create({ embedsObjects }).startFile().encode(batches)).toString();

test('any headers and text come back from the JSON, however the headers are stored', () => {
  const text = fc.oneof(fc.string({ unit: 'binary-ascii' }), fc.string({ unit: 'binary' }));
  const event = fc.record({ headers: fc.dictionary(fc.constantFrom('a', '"', 'ü'), text), body: text });
  const wide = batchOf([
    { headers: Object.fromEntries(Array.from({ length: 70 }, (_, at) => [`h${at}`, 'x'])), body: '{}' },
  ]);
  const property = fc.property(fc.array(event, { minLength: 1 }), (events) => {
    const numbers = new NumberColumn(Float64Array.from(events, (_, at) => (at % 2 ? at : Number.NaN)));
    const batches = [
      batchOf(events),
      batchOf(events).withColumn('n', numbers).withDefault('a', 'x').withHeader('s', '\n'),
      wide,
    ];
    assert.deepEqual(
      written(batches, false)
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
      batches.flatMap((batch) => [...batch]).map(({ headers, body }) => ({ headers: { ...headers }, body: `${body}` })),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('an object is embedded on one line with all its digits, and bytes that are no text become Base64', () => {
  const bodies = ['\ufeff{"n":\n12345678901234567890}\r', '12', '{"a":', Buffer.of(0xff)];
  const members = ['"body":{"n": 12345678901234567890}', '"body":"12"', '"body":"{\\"a\\":"', '"bodyBase64":"/w=="'];
  assert.equal(
    written([batchOf(bodies.map((body) => ({ body })))], true),
    members.map((member) => `{"headers":{},${member}}\n`).join(''),
  );
});

test('only the objects with a line feed are changed in a batch that has no carriage return', () => {
  const bodies = [` {"a":"${'x'.repeat(600)}"}`, '{"b":\n1}', '{"c":\t2}\n'];
  const objects = [bodies[0].trim(), '{"b": 1}', '{"c":\t2}'];
  assert.equal(
    written([batchOf(bodies.map((body) => ({ body })))], true),
    objects.map((object) => `{"headers":{},"body":${object}}\n`).join(''),
  );
});

test('an agent writes parsed and edited lines with their headers', async (t) => {
  const site = new Site(t);
  site.write('in/app.log', 'ts=1700000000 n=7 user=ann\nplain words\n');
  const chain = interceptors(
    { type: 'parse', format: 'logfmt', 'types.n': 'int', timestampField: 'ts' },
    { type: 'json', remove: 'ts', mask: 'user', onInvalid: 'pass' },
  );
  await site.start(
    oneFlow(site.taildir('.*', chain), { type: 'memory' }, site.fileRoll({ 'sink.serializer': 'json' })),
  );
  await until(() => site.lines('out').length === 2);
  assert.deepEqual(site.lines('out'), [
    '{"headers":{"timestamp":"1700000000000"},"body":{"n":7,"user":"****"}}',
    '{"headers":{},"body":"plain words"}',
  ]);
});
