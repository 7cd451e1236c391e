import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileMorphline } from '#src/engines/morphline/compile.js';
import { textOf } from '#src/engines/morphline/json.js';
import { recordOf } from '#src/engines/morphline/record.js';
import { batchOf, MAX_COLUMNS } from '#src/event/index.js';
import { readHocon } from '#src/formats/hocon/resolve.js';
import { Site } from '../support/agent.js';

const hocon = (site, text, ...rest) => readHocon(site.write('file.conf', text), ...rest);

/** The records that come out, as text, or false if the morphline fails. */
async function run(site, commands, body, fields = {}) {
  const records = [];
  const collect = (record) => {
    const shown = [...record].filter(([name]) => !name.startsWith('_'));
    return records.push(Object.fromEntries(shown.map(([name, values]) => [name, values.map(textOf).join('|')]))) > 0;
  };
  const morphline = await compileMorphline(hocon(site, `c : [${commands}]`).c, { confDir: site.dir }, collect);
  const input = Object.entries({ ...fields, _attachment_body: Buffer.from(body) });
  return morphline(new Map(input.map(([name, value]) => [name, [value].flat()]))) && records;
}

test('HOCON: syntax, merging, substitutions and includes', (t) => {
  const site = new Site(t);
  site.write('more.conf', 'included = yes');
  const text = [
    '\ufeff# comment',
    'include "more"',
    'a { b : 1, c = two words // comment',
    '}',
    'a.d."e.f" : [1.5, 1.10, true, null, "q\\n",',
    '  12345678901234567890,]',
    'raw = """x\\d"y""""',
    'path = /usr/bin, path = ${path}":/bin"',
    'list = [1], list += 2, list = ${list} [3]',
    'copy = ${a} { b : 2 }',
    'kept = 1, kept = ${?UNSET}, gone = ${?UNSET}',
    'home = ${HOME}/x, forward = ${late}, late = 0',
    'inner { x = 1, y = ${inner.x} }, __proto__ { p = 1 }',
  ].join('\r\n');
  const a = { b: 1, c: 'two words', d: { 'e.f': [1.5, '1.10', true, null, 'q\n', '12345678901234567890'] } };
  assert.deepEqual(hocon(site, text, [['late', 'set']], { HOME: '/h' }), {
    included: 'yes',
    a,
    raw: 'x\\d"y"',
    path: '/usr/bin:/bin',
    list: [1, 2, 3],
    copy: { ...a, b: 2 },
    kept: 1,
    home: '/h/x',
    forward: 'set',
    late: 'set',
    inner: { x: 1, y: 1 },
    ['__proto__']: { p: 1 },
  });
});

test('HOCON: an error names its line and cause', (t) => {
  const site = new Site(t);
  for (const [text, message] of [
    ['a = 1\nb = [1,\n2', /file.conf:3: expected "]"/],
    ['\nurl = http://x', /:2: .*must stand in quotes/],
    ['a = "\\d"', /:1: .*bad escape/],
    ['a = ${b}\nb = ${a}', /is not set, or depends on itself/],
    ['a = [{} [1]]', /is a comma missing/],
    ['a = 1 }', /expected a key/],
    ['include "file.conf"', /nested more than 100 deep/],
    [`a = ${'['.repeat(100_000)}`, /nested more than 100 deep/],
    ['include url("x")', /only files/],
  ]) {
    assert.throws(() => hocon(site, text), message);
  }
});

test('readLine and readCSV', async (t) => {
  const site = new Site(t);
  const lines = '{ readLine { ignoreFirstLine : true, commentPrefix : "#", charset : ISO-8859-1 } }';
  assert.deepEqual(await run(site, lines, Buffer.from('head\r\n\xe9\n\n#c\rb', 'latin1'), { h: '1' }), [
    { h: '1', message: 'é' },
    { h: '1', message: 'b' },
  ]);
  assert.equal(await run(site, '{ readLine { supportedMimeTypes : ["text/*"] } }', 'a'), false);
  const csv = '{ readCSV { columns : [a, "", c], quoteChar : "\\"" } }';
  assert.deepEqual(await run(site, csv, ' 1 ,skip,"x,""y""\nz",extra\n\n"",2,'), [
    { a: '1', c: 'x,"y"\nz', column3: 'extra' },
    { a: '', c: '' },
  ]);
  await assert.rejects(run(site, csv, '"open'), /not closed/);
});

test('readJson and extractJsonPaths keep every digit', async (t) => {
  const site = new Site(t);
  const paths = 'paths { id : /id, names : "/users[]/name", all : "/users[]", none : /constructor }';
  const body = '{"id":1800000000000000001,"users":[{"name":"a}","n":1.50},{"name":null}]}\n{"id":2}';
  assert.deepEqual(await run(site, `{ readJson {} }, { extractJsonPaths { ${paths} } }`, body), [
    { id: '1800000000000000001', names: 'a}', all: 'a}|1.50' },
    { id: '2' },
  ]);
  const [{ all }] = await run(site, `{ readJson {} }, { extractJsonPaths { flatten : false, ${paths} } }`, body);
  assert.equal(all, '[{"name":"a}","n":1.50},{"name":null}]');
});

test('grok and split', async (t) => {
  const site = new Site(t);
  site.write('dictionaries/base', '# numbers\r\nINT (?>[0-9]+)\r\nPAIR %{INT:n_1}-%{INT:n_1}\r\n');
  const grok = (options) =>
    `{ grok { dictionaryResources : [dictionaries], expressions { m : "%{PAIR}" }, ${options} } }`;
  assert.deepEqual(await run(site, grok(''), '', { m: '1-2' }), [{ m: '1-2', n_1: '1|2' }]);
  assert.equal(await run(site, grok(''), '', { m: 'x 1-2' }), false);
  assert.equal((await run(site, grok('findSubstrings : true'), '', { m: 'x 1-2 3-4' }))[0].n_1, '1|2|3|4');
  assert.equal(await run(site, grok('numRequiredMatches : all'), '', { m: ['1-2', 'x'] }), false);
  assert.equal(await run(site, grok('numRequiredMatches : once'), '', { m: ['1-2', '3-4'] }), false);
  assert.deepEqual(await run(site, grok('extract : false'), '', { m: '1-2' }), [{ m: '1-2' }]);
  await assert.rejects(run(site, grok('dictionaryString : "INT %{PAIR}"'), ''), /defined by itself/);

  const split = async (options) =>
    (await run(site, `{ split { inputField : m, ${options} } }`, '', { m: 'a. .b.c.d' }))[0];
  assert.equal((await split('outputField : o, separator : "."')).o, 'a|b|c|d');
  assert.equal((await split('outputField : o, separator : """[. ]+""", isRegex : true, limit : 3')).o, 'a|b|c.d');
  assert.deepEqual(await split('outputFields : [x, y, "", z], separator : "."'), { m: 'a. .b.c.d', x: 'a', z: 'c' });
});

test('values, conditions, ids and timestamps', async (t) => {
  const site = new Site(t);
  const values = '{ setValues { a : "<@{m}>", m : [] } }, { addValues { a : [z], b : "@{a}" } }';
  assert.deepEqual(await run(site, values, '', { m: ['1', '2'] }), [{ a: '<1>|<2>|z', b: '<1>|<2>|z' }]);
  const choice = `{ if { conditions : [{ not { contains { m : [x, y] } } }]
    then : [{ setValues { r : 1 } }], else : [{ setValues { r : 2 } }] } }`;
  assert.equal((await run(site, choice, '', { m: 'z' }))[0].r, '1');
  assert.equal((await run(site, choice, '', { m: ['z', 'y'] }))[0].r, '2');
  assert.match((await run(site, '{ generateUUID { prefix : p } }', ''))[0].id, /^p[0-9a-f-]{36}$/);
  assert.equal((await run(site, '{ generateUUID {} }', '', { id: 'mine' }))[0].id, 'mine');

  const convert = async (options, timestamp) =>
    (await run(site, `{ convertTimestamp { ${options} } }`, '', { timestamp }))[0]?.timestamp;
  assert.equal(await convert('', '2024-05-06 12:08:09'), '2024-05-06T12:08:09.000Z');
  assert.equal(await convert('', '2024-05-06T12:08:09Z'), '2024-05-06T12:08:09.000Z');
  assert.equal(await convert('', 'Mon, 06 May 2024 12:08:09 GMT'), '2024-05-06T12:08:09.000Z');
  assert.equal(await convert('', '2024-05-06 junk'), undefined);
  assert.equal(
    await convert('inputFormats : [unixTimeInSeconds], outputFormat : "HH:mm", outputTimezone : Asia/Tokyo', '60'),
    '09:01',
  );
  const local = 'inputFormats : ["dd/MMM/yyyy"], inputTimezone : America/New_York, outputFormat : unixTimeInMillis';
  assert.equal(await convert(local, '01/Jan/1970'), String(5 * 3_600_000));
});

test('a record has the headers that got no column, also when all others have been removed', () => {
  const others = Array.from({ length: MAX_COLUMNS }, (_, at) => [`h${at}`, 'x']);
  const batch = batchOf([{ headers: { ...Object.fromEntries(others), kept: 'yes' }, body: '' }]);
  const stripped = batch.withoutHeaders((name) => name !== 'kept');
  assert.deepEqual([...recordOf(stripped, 0)], [['kept', ['yes']]]);
});
