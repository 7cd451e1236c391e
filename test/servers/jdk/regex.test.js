import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { translateJavaRegex } from '#native-free/text/java-regex/index.js';
import { parseReplacement, replacerOf } from '#native-free/text/java-regex/replacement.js';
import { askJava } from './oracle.js';

const words = (text) => text.trim().split(/\s+/);
const SEED = Number(process.env.SEED ?? 1);
const CHARACTERS = [...'aaabbbAB1_ -.\n\r\téÉßσΣ日\u0085\u2028\u00a0\u0301\u212a😀'];

const ATOMS =
  words(String.raw`a a a b b b A 1 é σ 😀 . . \. \- \d \D \w \W \s \S \h \H \v \V \R \n \r \t \x61 \u00e9 \x{1F600}
  \0141 \cJ \Qa.\E [ab] [^a] [a-z] [^\s] [\w-.] []a] [^]a] [a[1]] [^a[b]] [a-z&&[^a]] [\w&&[^b]&&\D] [^a-z&&b] [\S\n] [à-ü] [\Q-]\E]
  \p{L} \pL \P{Lu} \p{Lower} \p{Alpha} \p{Punct} \p{IsHan} \p{InGreek} \p{javaLowerCase} [^\p{Alnum}] ^ $ \A \z \Z \b \B \1 \2`);
const OPENERS = words('( ( ( ( (?: (?: (?> (?= (?! (?i: (?iu: (?s: (?m: (?md: (?d: (?U: (?-i:');
const QUANTIFIERS = words('* + ? {2} {0,2} {1,} *? +? ?? {1,2}? *+ ++ ?+');

const { pattern } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 3, depthIdentifier: 'group' },
    { weight: 6, arbitrary: fc.constantFrom(...ATOMS) },
    {
      weight: 3,
      arbitrary: fc.tuple(fc.constantFrom(...OPENERS), tie('pattern')).map(([open, body]) => `${open}${body})`),
    },
  ),
  piece: fc.oneof(
    { weight: 12, arbitrary: tie('atom') },
    { weight: 8, arbitrary: fc.tuple(tie('atom'), fc.constantFrom(...QUANTIFIERS)).map((parts) => parts.join('')) },
    { weight: 1, arbitrary: fc.constantFrom(...words('(?i) (?m) (?s) (?<=a) (?<!b) (?<=a|b1) (?<![ab]{1,2})')) },
  ),
  pattern: fc
    .array(fc.array(tie('piece'), { maxLength: 3 }), { minLength: 1, maxLength: 2 })
    .map((options) => options.map((pieces) => pieces.join('')).join('|')),
}));
const text = fc.string({ unit: fc.constantFrom(...CHARACTERS), maxLength: 7 });

const isAscii = (input) => Buffer.byteLength(input) === input.length;

/** Compares matching, groups and the faster variants. Returns how many cases were not refused. */
function compare(cases) {
  const answers = askJava(cases.map(([source, input]) => ['find', source, input]));
  const differences = [];
  let compared = 0;
  for (const [at, [source, input]] of cases.entries()) {
    let ours = 'error';
    let theirs = answers[at];
    try {
      const { regex, asciiRegex, isByteSafe, groups, inexactGroups } = translateJavaRegex(source);
      // Java can leave a group set after backtracking out of an atomic group or a lookahead. That is not copied.
      const mayBeStale = (group) => /\(\?[>=]|[*+?]\+/.test(source) && group > 0 && !regex.exec(input)?.[groups[group]];
      const exact = (group, value) => (inexactGroups.has(group) || mayBeStale(group) ? '?' : value);
      const groupsOf = (match, decode = (value) => value) =>
        match ? groups.map((index, group) => exact(group, match[index] && decode(match[index]))) : [];
      const found = groupsOf(regex.exec(input));
      ours = [String(translateJavaRegex(source, { whole: true }).regex.test(input)), ...found];
      if (theirs !== 'error') theirs = theirs.map((value, field) => (field === 0 ? value : exact(field - 1, value)));
      if (isAscii(input) || isByteSafe)
        assert.deepEqual(groupsOf(asciiRegex.exec(Buffer.from(input).toString('latin1'))), found, source);
      assert.equal(translateJavaRegex(source, { testOnly: true }).regex.test(input), found.length > 0, source);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      if (/is not supported/.test(error.message)) continue;
    }
    compared++;
    if (!isDeepStrictEqual(ours, theirs)) differences.push(JSON.stringify({ source, input, ours, theirs }));
  }
  assert.deepEqual(differences.sort((a, b) => a.length - b.length).slice(0, 25), [], `${differences.length} differ`);
  return compared;
}

test('random patterns match and capture as in Java', () => {
  const samples = fc.sample(fc.tuple(pattern, fc.array(text, { minLength: 4, maxLength: 4 })), {
    seed: SEED,
    numRuns: 4000,
  });
  const cases = samples.flatMap(([source, inputs]) => inputs.map((input) => [source, input]));
  assert.ok(compare(cases) > cases.length * 0.7);
});

test('random punctuation is accepted or rejected as in Java', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'ab1[]]^-\\(){},?*+|:$.'), maxLength: 7 });
  const cases = fc.sample(fc.tuple(noise, noise), { seed: SEED, numRuns: 10000 });
  assert.ok(compare(cases) > cases.length * 0.9);
});

test('each named class has the characters that it has in Java', () => {
  const names =
    words(`Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space L Lu Ll LC LD L1 all N Sc
    IsL gc=Nd IsAlphabetic IsLetter IsUppercase IsLowercase IsPunctuation IsControl IsWhite_Space IsHex_Digit IsDigit IsAlpha
    IsIdeographic IsLatin IsCYRILLIC sc=Han script=greek InBasicLatin InLatin-1Supplement InCyrillic InCJKUnifiedIdeographs
    InCJK_UNIFIED_IDEOGRAPHS blk=Hiragana InEmoticons javaLowerCase javaUpperCase javaWhitespace javaMirrored javaDigit
    javaLetterOrDigit javaSpaceChar javaISOControl`);
  const sources = [...names.map((name) => `\\p{${name}}`), ...words(String.raw`\d \w \s \h \v . \b. k [i-k] [^Σ] ß`)];
  const input = `${String.fromCharCode(...Array(0x180).keys())}ЖжΣσς٣日あ\u2003\u2007\u2028\u3000\u212a€😀`;
  const cases = ['', '(?i)', '(?U)', '(?iu)'].flatMap((flags) => sources.map((source) => flags + source));
  const answers = askJava(cases.map((source) => ['replace', source, input, '']));
  for (const [at, source] of cases.entries())
    assert.equal(replacerOf(translateJavaRegex(source).regex, [])(input), answers[at][0], source);
});

test('comments mode, named groups and quoting', () => {
  const sources = [
    '(?x) a b # c\n 1',
    '(?x)[a b] \\  c +',
    '(?x: a )b c',
    '(?<n>a)\\k<n>',
    '\\Qa|b',
    '(a)\\11',
    '(a)?b\\1',
    '(a(?i)b|c)d',
  ];
  const inputs = ['ab1', 'a cc', 'ab c', 'aa', 'a|b', 'aa1', 'b', 'aba', 'Cd', 'aBD'];
  const cases = sources.flatMap((source) => inputs.map((input) => [source, input]));
  assert.equal(compare(cases), cases.length);
});

test('replacements expand as in Java', () => {
  const unit = fc.constantFrom(...words(String.raw`$0 $1 $2 $3 $ \ \$ & 1 0 x é {n} {m} '`));
  const sources = fc.constantFrom('(?<n>a++)(b)?', '(?>(a))(?<n>b*)', '(?<n>a*)()');
  const cases = fc.sample(fc.tuple(sources, fc.string({ unit, maxLength: 4 })), { seed: SEED, numRuns: 2000 });
  const answers = askJava(cases.map(([source, replacement]) => ['replace', source, 'aab-a', replacement]));
  for (const [at, [source, replacement]] of cases.entries()) {
    const translated = translateJavaRegex(source);
    const replace = () => replacerOf(translated.regex, parseReplacement(replacement, translated))('aab-a');
    if (answers[at] === 'error') assert.throws(replace, SyntaxError, replacement);
    else assert.equal(replace(), answers[at][0], replacement);
  }
});
