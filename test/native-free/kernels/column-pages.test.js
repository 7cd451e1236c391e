import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteReader } from '#native-free/bytes/index.js';
import { Column } from '#src/formats/parquet/column.js';
import { dictionaryOf } from '#src/formats/parquet/dictionary.js';
import { bitsFor, packBooleans, packLevels } from '#src/formats/parquet/packing.js';
import { extremesOf } from '#src/formats/parquet/statistics.js';
import { SCALARS } from '#src/formats/parquet/types.js';
import { placements, textOf } from '../../support/kernels.js';

const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 200 });
const shifts = fc.nat(15);
const placed = (bytes, shift) =>
  placements(Buffer.from(bytes).toString('latin1'), shift, '\x01').map((at) => at.bytes.subarray(at.start, at.end));

/** In runs, both shorter and longer than those that are worth a header. */
const runsOf = (item) =>
  fc
    .array(fc.tuple(item, fc.constantFrom(1, 1, 2, 7, 8, 15, 16, 17, 70)), { minLength: 1, maxLength: 30, size: 'max' })
    .map((runs) => runs.flatMap(([value, length]) => Array(length).fill(value)));

function unpackBits(bytes, width) {
  const bits = [...bytes].flatMap((byte) => [...byte.toString(2).padStart(8, '0')].reverse());
  const numberAt = (at) => bits.slice(at * width, (at + 1) * width).reduceRight((sum, bit) => 2 * sum + Number(bit), 0);
  return Array.from({ length: bits.length / width }, (_, at) => numberAt(at));
}

function unpackRuns(bytes, width) {
  const numbers = [];
  for (const reader = new ByteReader(bytes); reader.at < bytes.length; ) {
    const header = reader.varint();
    const size = header & 1 ? (header >> 1) * width : Math.ceil(width / 8);
    const body = bytes.subarray(reader.at, reader.at + size);
    numbers.push(...(header & 1 ? unpackBits(body, width) : Array(header >> 1).fill(body.readUIntLE(0, size))));
    reader.at += size;
  }
  return numbers;
}

/** The last group of eight is filled with zeros. */
function assertPadded(actual, expected) {
  assert.ok(actual.length - expected.length < 8);
  assert.deepEqual(actual, [...expected, ...Array(actual.length - expected.length).fill(0)]);
}

function plainOf(text) {
  const bytes = Buffer.from(`1234${text}`, 'latin1');
  bytes.writeUInt32LE(text.length);
  return bytes;
}

test('levels and booleans are packed as a reader unpacks them', () => {
  const levels = fc
    .constantFrom(1, 2, 5, 33)
    .chain((largest) => fc.tuple(fc.constant(largest), runsOf(fc.nat(largest))));
  check(levels, shifts, ([largest, numbers], shift) => {
    for (const bytes of placed(numbers, shift)) {
      assertPadded(unpackRuns(packLevels(bytes, largest), bitsFor(largest)), numbers);
      if (largest === 1) assertPadded(unpackBits(packBooleans(bytes), 1), numbers);
    }
  });
});

test('a dictionary has each value once, unless more than half of them differ', () => {
  const assertDictionary = (texts) => {
    const column = new Column('c', 'required', SCALARS.bytes);
    for (const text of texts) column.addBytes(0, Buffer.from(text, 'latin1'));
    const distinct = [...new Set(texts)];
    const dictionary = dictionaryOf(column);
    if (distinct.length > texts.length / 2) return assert.equal(dictionary, undefined);
    assert.equal(dictionary.size, distinct.length);
    assert.deepEqual(dictionary.values, Buffer.concat(distinct.map(plainOf)));
    const codes = texts.map((text) => distinct.indexOf(text));
    assertPadded(unpackRuns(dictionary.codes.subarray(1), dictionary.codes[0]), codes);
  };
  check(runsOf(textOf(['\0', 'a', 'abcd', 'abcdefgh'], 4)), assertDictionary);
  assertDictionary(Array.from({ length: 1500 }, (_, at) => String(Math.min(at, 600))));
});

test('the least and the greatest value are those of a sorted list', () => {
  const typed = (List) => (value) => Buffer.from(List.of(value).buffer);
  const kinds = [
    [SCALARS.bytes, textOf(['\0', 'a', '\xff', 'abcdefgh'], 4), plainOf],
    [SCALARS.long, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), typed(BigInt64Array)],
    [SCALARS.int, fc.integer(), typed(Int32Array)],
    [SCALARS.double, fc.double({ noNaN: true }).filter(Boolean), typed(Float64Array)],
    [SCALARS.float, fc.float({ noNaN: true }).filter(Boolean), typed(Float32Array)],
  ];
  for (const [type, value, encode] of kinds) {
    check(fc.array(value, { minLength: 1 }), shifts, (values, shift) => {
      const sorted = values.toSorted((a, b) => Number(a > b) - Number(a < b));
      for (const bytes of placed(Buffer.concat(values.map(encode)), shift))
        assert.deepEqual(extremesOf(type, bytes).map(Buffer.from), [sorted[0], sorted.at(-1)].map(encode));
    });
  }
  assert.equal(extremesOf(SCALARS.double, Buffer.from(Float64Array.of(1, Number.NaN).buffer)), undefined);
});
