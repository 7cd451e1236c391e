// Each value is read twice: in a run of the kernel, and alone, which a blank before its object brings about.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { LocalFileSystem } from '#src/clients/file-systems/local.js';
import { batchOf } from '#src/event/index.js';
import { Rows } from '#src/formats/parquet/json/rows.js';
import { Site } from '../../support/agent.js';
import { parquetOf, query } from '../../support/parquet.js';

const sample = (arbitrary, numRuns = 150) => fc.sample(arbitrary, { seed: 1, numRuns });

const READERS = {
  string: (bytes) => bytes.toString('utf8', 4),
  double: (bytes) => bytes.readDoubleLE(),
  date: (bytes) => bytes.readInt32LE(),
};

/** `expected` is undefined if the column must refuse the value. */
function assertRead(type, json, expected) {
  for (const lead of ['', ' ']) {
    const rows = new Rows({ fields: [{ name: 'v', key: 'v', type }], isGiven: true });
    rows.add(batchOf(Array(4).fill({ body: Buffer.from(`${lead}{"v":${json}}`) })));
    const [{ count, starts, values }] = rows.root.children;
    const read = READERS[type] ?? ((bytes) => bytes.readBigInt64LE());
    const actual = Array.from({ length: count }, (_, at) => read(values.subarray(starts[at], starts[at + 1])));
    assert.deepEqual(actual, Array(expected === undefined ? 0 : 4).fill(expected), `${type} ${json}`);
  }
}

test('numbers and strings are those that JavaScript reads', () => {
  const digits = fc.stringMatching(/^-?(0|[1-9]\d{0,6})(\.\d{1,8})?([eE][-+]?\d)?$/);
  const doubles = sample(fc.double({ noNaN: true, noDefaultInfinity: true })).map(String);
  for (const text of [...sample(digits), ...doubles]) assertRead('double', text, Number(text));
  for (let power = 1n; power < 2n ** 63n; power *= 10n)
    for (const value of [power, power - 1n, -power, 9n * power + 7n]) assertRead('long', value, value);
  for (const text of ['2.0', '2.000', '2.0e0', '0.2e1']) assertRead('long', text, 2n);
  for (const value of [2n ** 63n - 1n, -(2n ** 63n)]) assertRead('long', value, value);
  for (const text of ['9223372036854775808', '-9999999999999999999', '2.05', '2.', '1.5', '01', '-', '1e'])
    assertRead('long', text, undefined);
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  for (const text of [...sample(fc.string({ unit: 'binary', maxLength: 40 })), '"\\/\b\f\n\r\t', '日'.repeat(4000)]) {
    assertRead('string', JSON.stringify(text), text);
    assertRead('string', `"${text.split('').map(escaped).join('')}"`, text);
  }
  for (const text of ['\\ud800', '\\udc00\\ud800', '\\u12g4', '\\x', '\t'])
    assertRead('string', `"${text}"`, undefined);
});

test('times are those of the calendar, as far as their column reaches', () => {
  const range = { min: new Date('0001-01-02'), max: new Date('9999-12-30'), noInvalidDate: true };
  for (const date of sample(fc.date(range))) {
    const text = date.toISOString();
    const zoned = text.replace('Z', '-07:30');
    assertRead('timestamp-millis', `"${text}"`, BigInt(date.getTime()));
    assertRead('timestamp-micros', `"${zoned}"`, BigInt(Date.parse(zoned)) * 1000n);
    assertRead(
      'local-timestamp-micros',
      `"${text.replace('T', ' ').replace('Z', '7')}"`,
      BigInt(date.getTime()) * 1000n + 700n,
    );
    assertRead('date', `"${text.slice(0, 10)}"`, Math.floor(date.getTime() / 86_400_000));
  }
  const nanos = {
    '2262-04-11T23:47:16.854775807Z': 2n ** 63n - 1n,
    '2262-04-11T23:47:16.854775808Z': undefined,
    '1677-09-21T00:12:43.145224192Z': -(2n ** 63n),
    '1677-09-21T00:12:43.145224191Z': undefined,
    '2600-01-01T00:00:00Z': undefined,
    '1970-01-01t00:00:00.000000001000z': 1n,
    '1970-01-01T01:00:00+0100': 0n,
    '1970-01-01T00:00:00.0000000001Z': undefined,
    '1970-01-01T00:00:00.Z': undefined,
    '1970-01-01T00:00:00': undefined,
    '1970-01-01T24:00:00Z': undefined,
    '1900-02-29T00:00:00Z': undefined,
    '1970-01-01': undefined,
  };
  for (const [text, value] of Object.entries(nanos)) assertRead('timestamp-nanos', `"${text}"`, value);
  assertRead('timestamp-millis', '-1500', -1500n);
});

test('a value goes to the first of its columns that holds it', () => {
  const types = [
    'long',
    'boolean',
    'timestamp-micros',
    { items: 'long' },
    { fields: [{ name: 'a', key: 'a', type: 'long' }] },
    'double',
    'string',
  ];
  const fields = types.map((type, at) => ({ name: `v${at}`, key: 'v', type }));
  const texts = [
    ['-3', '3.0', '1.5e1'],
    ['false'],
    ['"2024-02-29T07:08:09Z"'],
    ['[1]'],
    ['{"a":1}'],
    ['-0.5', '3.010', '1e30'],
    ['"2024-02-30T07:08:09Z"', '"1"'],
  ];
  for (const [column, text] of texts.flatMap((list, at) => list.map((each) => [at, each]))) {
    const rows = new Rows({ fields, isGiven: false });
    rows.add(batchOf(Array(4).fill({ body: Buffer.from(`{"v":${text}}`) })));
    assert.deepEqual(
      rows.root.children.map(({ count }) => count),
      types.map((_, at) => (at === column ? 4 : 0)),
      text,
    );
  }
});

test('DuckDB reads from the file what it reads from the JSON', async (t) => {
  const site = new Site(t);
  const texts = ['', 'a', '日本語 "x"\\\n', '\u{1f600}\0', 'long '.repeat(2000)];
  const lines = Array.from({ length: 6000 }, (_, n) => {
    const text = n % 11 ? texts[n % 4] + (n % 3 ? '' : n) : texts[4] + n;
    const members = Object.entries({
      n,
      text: n % 13 ? text : null,
      ratio: n % 500 < 100 ? undefined : (n - 3000) / 7,
      ok: n % 5 ? n % 3 === 0 : null,
      user: n % 7 ? { id: -(n % 300), tags: n % 2 ? [texts[n % 4], null].slice(n % 3) : undefined } : null,
      items: [{ grid: [[n], [], null] }, null, { grid: null }].slice(n % 4),
    });
    const line = JSON.stringify(Object.fromEntries(n % 9 ? members : members.reverse()));
    return [line, `${line}\r`, line.replaceAll(',"', ', "'), n % 100 === 3 ? ` ${line}` : line][n % 4];
  });
  const place = { fs: new LocalFileSystem(false), directory: site.path('schema') };
  const parquet = site.write('all.parquet', await parquetOf([lines.slice(0, 5000), lines.slice(5000)], place));
  const json = site.write('all.json', lines.join('\n'));
  const rowsOf = (table) => query(`SELECT n, md5(text), ratio, ok, user.id, user.tags, items FROM ${table} ORDER BY n`);
  const [actual, expected] = await Promise.all([rowsOf(`'${parquet}'`), rowsOf(`read_json('${json}')`)]);
  assert.equal(actual.length, lines.length);
  assert.deepEqual(actual, expected);
});
