import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { LocalFileSystem } from '#src/clients/file-systems/local.js';
import { TableHistory } from '#src/engines/parquet-files/table-history.js';
import { batchOf } from '#src/event/index.js';
import { tableOfAvroSchema } from '#src/formats/parquet/json/given-schema.js';
import { Rows } from '#src/formats/parquet/json/rows.js';
import { EXTRAS } from '#src/formats/parquet/json/schema.js';
import { Site } from '../../support/agent.js';
import { metadataOf, parquetOf, rowsOf, withoutNulls } from '../../support/parquet.js';

const placeOf = (t) => ({ fs: new LocalFileSystem(false), directory: new Site(t).path('schema') });
const roundTrip = async (t, groups, options) => rowsOf(await parquetOf(groups, { ...placeOf(t), ...options }));

test('objects, lists, nulls, escapes and times become typed columns', async (t) => {
  const rows = await roundTrip(t, [
    [
      '{"id":9223372036854775807,"ms":1,"ok":true,"at":"2024-02-29T07:08:09.5+02:00","user":{"name":"zoë","tags":["a",null]}}',
      '\ufeff { "ms" : -2.5e1 , "\\u0069d":-7, "user":{"name":"\\"\\u00e9\\ud83d\\ude00\\n","tags":[]},"at":null }\r',
      '{"grid":[[1,2],[],[3]],"items":[{"n":1},{},{"n":3}],"at":"1969-12-31 23:59:59Z"}',
      '{}',
    ],
  ]);
  assert.deepEqual(rows, [
    {
      id: 2n ** 63n - 1n,
      ms: 1,
      ok: true,
      at: new Date('2024-02-29T05:08:09.5Z'),
      user: { name: 'zoë', tags: ['a', null] },
    },
    { id: -7n, ms: -25, user: { name: '"é😀\n', tags: [] } },
    { grid: [[1n, 2n], [], [3n]], items: [{ n: 1n }, {}, { n: 3n }], at: new Date(-1000) },
    {},
  ]);
});

test('a changed type gets a column of its own, in the same file and for the next writer', async (t) => {
  const place = placeOf(t);
  const first = await parquetOf(
    [['{"v":1,"o":{"a":1}}'], ['{"v":"x","V":2,"o":{"b":true}}', '{"v":0.5,"o":3}']],
    place,
  );
  assert.deepEqual(await rowsOf(first), [
    { v: 1n, o: { a: 1n } },
    { v_string: 'x', V_long: 2n, o: { b: true } },
    { v_double: 0.5, o_long: 3n },
  ]);
  const second = await parquetOf([['{"v":"y"}']], place);
  assert.deepEqual(await rowsOf(second), [{ v_string: 'y' }]);
  assert.deepEqual(metadataOf(second).schema, metadataOf(first).schema);
});

test("a table's first types suit all of its first row group", async (t) => {
  const bodies = [...Array(20_000).fill('{"ms":1,"at":"2024-02-29T07:08:09Z"}'), '{"ms":0.5,"at":"never"}'];
  const rows = await roundTrip(t, [bodies]);
  assert.deepEqual([rows[0], rows.at(-1)], [JSON.parse(bodies[0]), JSON.parse(bodies.at(-1))]);
});

test('two writers that start at once agree on the types', async (t) => {
  const place = placeOf(t);
  const files = await Promise.all([parquetOf([['{"v":1}']], place), parquetOf([['{"v":"x"}']], place)]);
  const [first, second] = files.map((file) => metadataOf(file).schema.find(({ name }) => name === 'v').type);
  assert.equal(first, second);
});

test('what no column can hold exactly stays JSON text', async (t) => {
  const members = [
    '"big":18446744073709551616',
    '"fine":0.12345678901234567890123',
    '"huge":1e999',
    '"half":"\\ud800"',
    '"empty":{}',
    `"deep":${'['.repeat(40)}1${']'.repeat(40)}`,
    '"id":2',
  ];
  const rows = await roundTrip(t, [[...members.map((member) => `{"id":1,${member}}`), '{"mixed":[1,"a"]}']]);
  assert.deepEqual(rows, [
    ...members.map((member) => ({ id: 1n, _rest: `{${member}}` })),
    { _rest: '{"mixed":[1,"a"]}' },
  ]);
});

test('keys without end stop at a thousand columns', async (t) => {
  const bodies = Array.from({ length: 1100 }, (_, at) => `{"k${at}":"v"}`);
  const rows = await roundTrip(t, [bodies]);
  assert.deepEqual(
    rows.map((row) => row._rest ?? JSON.stringify(row)),
    bodies,
  );
  assert.equal(rows.filter((row) => row._rest).length, 100);
});

test('other bodies keep their text and headers, and leave nothing in the columns', async (t) => {
  const others = [
    'plain',
    '',
    '[1]',
    '{"a":[2],"b":',
    '{"a":[2],}',
    '{"a":[02]}',
    '{"a":[2]} x',
    '{"a":"\t"}',
    '{"a":nul}',
  ];
  others.push(`{"a":${'['.repeat(100_000)}`);
  const binary = Buffer.from('{"a":"\xff"}', 'latin1');
  const events = [...others.map((text) => Buffer.from(text)), binary].map((body) => ({ body, headers: { host: 'h' } }));
  assert.deepEqual(await roundTrip(t, [['{"a":[1]}', ...events, '{"a":[3]}']]), [
    { a: [1n] },
    ...others.map((body) => ({ body, headers: { host: 'h' } })),
    { body_bytes: new Uint8Array(binary), headers: { host: 'h' } },
    { a: [3n] },
  ]);
});

test('a given schema decides the columns, and the rest is kept', async (t) => {
  const fields = {
    n: 'int',
    at: { type: 'long', logicalType: 'timestamp-millis' },
    day: { type: 'int', logicalType: 'date' },
    price: { type: 'bytes', logicalType: 'decimal', precision: 5, scale: 2 },
    counts: { type: 'map', values: 'long' },
    either: ['null', 'float', 'string'],
  };
  const given = tableOfAvroSchema({
    type: 'record',
    name: 'Row',
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  });
  const bodies = [
    '{"n":1,"at":1000,"day":"2024-05-06","price":-12.5,"counts":{"a":1},"either":0.5}',
    '{"n":3000000000,"at":"1970-01-01T00:00:02.000Z","day":"2023-02-29","price":0.001,"either":"x","new":1}',
  ];
  assert.deepEqual(await roundTrip(t, [bodies], { given }), [
    { n: 1, at: new Date(1000), day: new Date('2024-05-06'), price: -12.5, counts: { a: 1n }, either: 0.5 },
    { at: new Date(2000), either_string: 'x', _rest: '{"n":3000000000,"day":"2023-02-29","price":0.001,"new":1}' },
  ]);
  const selfish = { type: 'record', name: 'A', fields: [{ name: 'a', type: ['null', 'A'] }] };
  assert.throws(() => tableOfAvroSchema(selfish), /A contains itself/);
});

for (const codec of ['snappy', 'zstd', 'gzip', 'uncompressed']) {
  test(`${codec}: repeated values get a dictionary, long columns several pages, and all statistics`, async (t) => {
    const events = Array.from({ length: 3000 }, (_, at) => ({
      level: ['warn', 'error', 'info'][at % 7 === 0 ? at % 3 : 2],
      n: at - 5.5,
      texts: at % 10 === 0 ? undefined : [`${at} `.repeat(50), `é${at}`.repeat(50)],
    }));
    const file = await parquetOf([events.map((event) => JSON.stringify(event))], { ...placeOf(t), codec });
    assert.deepEqual(await rowsOf(file), withoutNulls(events));
    const [level, n, texts] = metadataOf(file).row_groups[0].columns.map((column) => column.meta_data);
    assert.equal(level.codec, codec.toUpperCase());
    assert.ok(level.encodings.includes('RLE_DICTIONARY') && !n.encodings.includes('RLE_DICTIONARY'));
    const bounds = ({ statistics }) => [statistics.min_value, statistics.max_value, statistics.null_count];
    assert.deepEqual(bounds(level), ['error', 'warn', 0n]);
    assert.deepEqual(bounds(n), [-5.5, 2993.5, 0n]);
    assert.deepEqual(bounds(texts), ['1 '.repeat(32), `${'é9'.repeat(20)}é:`, 300n]);
  });
}

test('nested values of any shape come back as they went in', async (t) => {
  const maybe = (arbitrary) => fc.option(arbitrary, { freq: 4 });
  const object = (model) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
  const number = fc.double({ noNaN: true, noDefaultInfinity: true }).filter((value) => value !== 0);
  const leaf = object({ text: maybe(fc.string({ unit: 'binary' })), flag: maybe(fc.boolean()) });
  const list = (item) => fc.array(maybe(item), { maxLength: 3 });
  const event = object({ number: maybe(number), leaf: maybe(leaf), lists: list(object({ leaves: list(leaf) })) });
  const full = { text: '', flag: true };
  const events = [
    { number: 0.5, leaf: full, lists: [{ leaves: [full] }] },
    ...fc.sample(event, { seed: 1, numRuns: 1500 }),
  ];
  const bodies = events.map((each) => JSON.stringify(each));
  assert.deepEqual(await roundTrip(t, [bodies.slice(0, 1), bodies.slice(1)]), withoutNulls(events));
});

test('the quick way gives the rows of the slow one, for any damage to an event', async (t) => {
  const usual =
    '{"s":"a\\"é\\n 0123456789abcdef", "n":-12,"b":false,"d":1.5,"o":{"l":["]\\"",null]},"none":null,"at":"2024-02-29T07:08:09.5Z","v":1,"t":true}';
  const damaged = [];
  for (let at = 0; at <= usual.length; at++) {
    for (const inserted of ['', ...'{}]":,\\0e. \r\n', '.5', '.50e1', ',"n":1', '9'.repeat(17)])
      for (const rest of [usual.slice(at), usual.slice(at + 1)]) damaged.push(usual.slice(0, at) + inserted + rest);
  }
  const place = placeOf(t);
  // The kernel chooses among the columns of `n` and of `at`. It only locates `v`, which has two lists.
  await parquetOf([[usual], ['{"n":0.5,"at":"never","v":["x"]}', '{"n":"x","at":{"a":1},"v":[true]}']], place);
  const table = await new TableHistory(place.fs, place.directory).current();
  const extras = Object.entries(EXTRAS).map(([extra, type]) => ({ name: extra, extra, type }));
  // A blank before the object keeps the kernel from taking it.
  const encoded = (body, lead) => {
    const rows = new Rows({ fields: [...table.fields, ...extras], isGiven: true });
    rows.add(batchOf([usual, body, usual, usual].map((text) => ({ body: Buffer.from(lead + text) }))));
    const contentOf = ({ name, count, owners, starts, values, children }) => [
      owners.subarray(0, count).join(),
      name !== 'body' && [starts.subarray(0, count + 1).join(), values.toString('latin1', 0, starts[count])],
      children.map(contentOf),
    ];
    return JSON.stringify(contentOf(rows.root));
  };
  for (const body of damaged) assert.equal(encoded(body, ''), encoded(body, ' '), body);
});

test('statistics tell apart values that differ only at their end', async (t) => {
  const bodies = [2, 3, 1, 2].map((last) => `{"n":900000000000000000${last},"s":"the same ${last}","b":true}`);
  const { columns } = metadataOf(await parquetOf([bodies], placeOf(t))).row_groups[0];
  assert.deepEqual(
    columns.map(({ meta_data: { statistics } }) => [statistics.min_value, statistics.max_value]),
    [
      [9000000000000000001n, 9000000000000000003n],
      ['the same 1', 'the same 3'],
      [true, true],
    ],
  );
});
