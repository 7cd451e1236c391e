// The JDK itself is asked in test/servers/jdk; these need no Java.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { compileDatePattern, isoParser } from '#native-free/text/date-pattern/index.js';
import { forEachGuarded, mayRunAway } from '#native-free/text/java-regex/guard.js';
import { requireExactGroup, translateJavaRegex } from '#native-free/text/java-regex/index.js';

// First, so that no compiler thread is still using the processor time that the guard goes by.
test('the guard does not blame a step for time in which it did not run', () => {
  const stalls = [200, 1100];
  const done = [];
  const step = (index) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stalls.shift() ?? 0);
    done[index] = true;
  };
  forEachGuarded(2, step, assert.fail);
  assert.deepEqual(done, [true, true]);
});

test('patterns that JavaScript reads differently mean what they do in Java', () => {
  for (const [pattern, matching, other] of [
    ['a$', 'a\r\n', 'a\n\n'],
    ['^\\S$', '\u00a0', ' '],
    ['^.$', '😀', '\u0085'],
    ['a(?i)b', 'aB', 'AB'],
    ['(?i)é', 'é', 'É'],
    ['(?iu)é', 'É', 'e'],
    ['[a-z&&[^b]]', 'a', 'b&'],
    ['^a++b|^c++c', 'aab', 'ccc'],
    ['\\Q.*\\E\\z', '.*', '.*\n'],
    ['\\bx', ' x', 'éx'],
    ['^(a)?b\\1', 'aba', 'b'],
    ['\\p{Alpha}\\h\\p{IsHan}', 'a\t日', 'é\t日'],
  ]) {
    const regex = structuredClone(translateJavaRegex(pattern).regex);
    assert.deepEqual([regex.test(matching), regex.test(other)], [true, false], pattern);
  }
});

test('what cannot be expressed, or is not Java, is refused by name', () => {
  for (const [pattern, message] of [
    ['\\Ga', /previous match/],
    ['\\X', /grapheme/],
    ['(?i)(a)\\1', /back reference that ignores case/],
    ['(?<=a++)b', /inside a lookbehind/],
    ['\\p{InTibetan}', /InTibetan/],
    ['a{', /repetition/],
    ['(?P<n>a)', /kind of group/],
    ['\\y', /escape \\y/],
    ['('.repeat(5000), /Nesting/],
  ])
    assert.throws(() => translateJavaRegex(pattern).regex, message);
  assert.throws(() => requireExactGroup(translateJavaRegex('(?:(a)|b)+'), 1), /group 1, which is in an optional part/);
});

test("a named group's position is where the engine finds it, and asking for positions changes no match", () => {
  const { pattern } = fc.letrec((tie) => ({
    atom: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('a', 'b', '.', '[ab]', '\\b', '(?<=a)'),
      fc
        .tuple(fc.constantFrom('(?<N>', '(?<N>', '(?<N>', '(', '(?:', '(?>', '(?='), tie('pattern'))
        .map(([opening, body]) => `${opening}${body})`),
    ),
    part: fc.tuple(tie('atom'), fc.constantFrom('', '', '', '?', '*', '+?', '{2}')).map((pair) => pair.join('')),
    sequence: fc.array(tie('part'), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('')),
    pattern: fc.array(tie('sequence'), { minLength: 1, maxLength: 2 }).map((options) => options.join('|')),
  }));
  let located = 0;
  const check = (unnamed, text) => {
    let names = 0;
    const source = unnamed.replaceAll('<N>', () => `<n${names++}>`);
    let plain;
    try {
      plain = translateJavaRegex(source);
    } catch {
      fc.pre(false);
    }
    const { asciiRegex, groups, positions } = translateJavaRegex(source, { locatesNames: true });
    const match = new RegExp(asciiRegex, 'd').exec(text);
    assert.deepEqual({ ...match?.groups }, { ...plain.asciiRegex.exec(text)?.groups });
    for (const [group, position] of positions) {
      if (match?.[groups[group]] === undefined) continue;
      const start = position.groups.reduce((sum, each) => sum + match[groups[each]].length, position.characters);
      assert.equal(match.index + start, match.indices[groups[group]][0]);
      located++;
    }
  };
  fc.assert(fc.property(pattern, fc.stringMatching(/^[ab ]{0,6}$/), check), { seed: 1, numRuns: 400 });
  assert.ok(located > 50);
});

test('a long list of alternatives is translated and found', () => {
  const regex = translateJavaRegex(`(?i)${Array.from({ length: 2000 }, (_, at) => `host${at};`).join('|')}`).regex;
  assert.deepEqual([regex.test('HOST1999;'), regex.test('host2000;')], [true, false]);
});

test('only patterns that can run away on the text in hand are guarded', () => {
  const guarded = (pattern, length) => mayRunAway(translateJavaRegex(pattern).cost, Uint32Array.of(0, length));
  assert.equal(guarded('INFO|DEBUG', 1e7), false);
  assert.equal(guarded('^(\\S+) (\\S+) \\[([^\\]]+)\\] (.*)', 1e3), false);
  assert.equal(guarded('\\s+x', 200), false);
  for (const [pattern, length] of [
    ['\\s+x', 1e6],
    ['.*a.*b.*c.*d', 200],
    ['(a+)+b', 40],
    ['(a|aa)*b', 40],
    ['(.*a){20}', 40],
  ])
    assert.equal(guarded(pattern, length), true, pattern);
});

test('the guard passes on errors of the step itself', () => {
  assert.throws(() => forEachGuarded(1, () => assert.fail('mine'), assert.fail), /mine/);
});

test('date patterns read and print in a zone, and refuse days that do not exist', () => {
  const { parse, format } = compileDatePattern('dd/MMM/yyyy HH:mm:ss.SSS', {
    dialect: 'java',
    timeZone: 'Asia/Shanghai',
  });
  assert.equal(parse('05/mar/2020 08:00:00.007'), Date.parse('2020-03-05T00:00:00.007Z'));
  assert.equal(format(0), '01/Jan/1970 08:00:00.000');
  for (const text of ['30/Feb/2020 08:00:00.000', '05/Mar/2020 24:00:00.000', '05/Mar/2020', ''])
    assert.equal(parse(text), Number.NaN);
  const read = (pattern, dialect, text) => compileDatePattern(pattern, { dialect, timeZone: 'UTC' }).parse(text);
  assert.deepEqual([read('s.S', 'joda', '1.5'), read('s.S', 'java', '1.5')], [1500, 1005]);
  assert.equal(read('yyyy MMM d', 'joda', '1970 Jan  2'), 86_400_000);
  assert.throws(() => read('yyyy-MM-ddTHH', 'java', ''), /write 'T'/);
});

test('an ISO date reads the same whatever came before it', () => {
  const starts = ['2024-03-31T01:59', '2024-03-31 02:00', '2024-02-30T10:00', '2024-03-31T01+08'];
  const ends = [':00', ':59', ':60', ':07.5', ':07,25', ':07.123987', ':07.', ':07.5,3', ':7'];
  const texts = starts.flatMap((start) => ['', 'Z', '+02:00'].flatMap((zone) => ends.map((end) => start + end + zone)));
  const alone = texts.map((text) => isoParser('Europe/Berlin')(text));
  assert.equal(alone[5], Date.parse('2024-03-31T00:59:07.123Z'));
  const parse = isoParser('Europe/Berlin');
  for (const before of texts) {
    const after = (text) => [before, text].map(parse)[1];
    assert.deepEqual(texts.map(after), alone, before);
  }
});

test('ISO dates are read with any offset, or in the given zone', () => {
  const parse = isoParser('GMT+2');
  const texts = [
    '2021-03-04T05:06:07Z',
    '2021-03-04 07:06:07',
    '2021-03-04T10:36:07.000999+05:30',
    '20210304T000607-05',
  ];
  for (const text of texts) assert.equal(parse(text), Date.parse(texts[0]), text);
  for (const text of ['2021-02-30', '2021-03-04T25:00', 'March 4, 2021', '1'])
    assert.equal(parse(text), Number.NaN, text);
});
