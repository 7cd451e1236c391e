import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '#native-free/bytes/index.js';
import { gatherLines, removeReturns } from '#native-free/kernels/gather.js';
import { LineScanner } from '#native-free/kernels/line-scanner.js';
import { indexOfWide } from '#native-free/kernels/wide-search.js';
import { LEASE_BYTES, leaseBuffer, leaseWriter } from '#native-free/kernels/workspace.js';
import { placements, textOf } from '../../support/kernels.js';

const text = textOf(['\n', '\r\n', '\r', 'a', '\x8a', '\0', 'b'.repeat(61), 'c'.repeat(1100)]);
const linesOf = (string) => string.match(/[^\n]*\n/g) ?? [];
const linesAt = (data, offsets) =>
  Array.from(offsets.subarray(1), (end, at) => data.toString('latin1', offsets[at], end));

function scan(bytes, start = 0, end = bytes.length) {
  const scanner = new LineScanner();
  const count = scanner.scan(bytes, start, end);
  return { offsets: scanner.offsets.subarray(0, count + 1), mayHaveReturns: scanner.mayHaveReturns };
}

function assertKernels(string, { bytes, start, end }, picks, out = new ByteWriter(0)) {
  const lines = linesOf(string);
  const { offsets, mayHaveReturns } = scan(bytes, start, end);
  assert.deepEqual(linesAt(bytes, offsets), lines);
  assert.ok(mayHaveReturns || !string.includes('\r\n'));

  const stripped = removeReturns(bytes, offsets, out);
  assert.deepEqual(
    linesAt(out.buffer, stripped),
    lines.map((line) => line.replace(/\r\n$/, '\n')),
  );
  const before = out.view().toString('latin1');
  const indices = Uint32Array.from(picks.filter((index) => index < lines.length));
  const gathered = gatherLines(bytes, offsets, indices, out);
  const wanted = Array.from(indices, (index) => lines[index]);
  assert.deepEqual(linesAt(out.buffer, gathered), wanted);
  assert.equal(out.view().toString('latin1'), before + wanted.join(''));
}

test('lines are found, stripped and gathered wherever they lie', () => {
  const leased = leaseWriter();
  const check = (string, shift, picks) => {
    for (const placement of placements(string, shift, '\r\n')) {
      assertKernels(string, placement, picks);
      assertKernels(string, placement, picks, leased);
    }
  };
  fc.assert(fc.property(text, fc.nat(64), fc.uniqueArray(fc.nat(15)), check), { seed: 1, numRuns: 600 });
});

test('a wide character is found only at a multiple of its width, and only whole', () => {
  const wide = textOf(['\0', '\n', '\n\0', '\0\0\0', '\xff', 'a\0'.repeat(7), 'b'.repeat(2040)], 12);
  const characters = fc.constantFrom('\0\0', '\n\0', '\0\n', '\xff\xff', '\0\0\0\0', '\n\0\0\0', '\0\0\0\n');
  const check = (string, character, shift) => {
    let place = 0;
    while (place < string.length && !string.startsWith(character, place)) place += character.length;
    for (const { bytes, start, end } of placements(string, shift, character)) {
      const found = indexOfWide(bytes.subarray(0, end), Buffer.from(character, 'latin1'), start);
      assert.equal(found, place < string.length ? start + place : -1);
    }
  };
  fc.assert(fc.property(wide, characters, fc.nat(64), check), { seed: 1, numRuns: 1000 });
});

test('a CRLF is noticed where it straddles two stretches of the scan, and LF alone is not', () => {
  assert.equal(scan(Buffer.from(`${'a'.repeat((256 << 10) - 1)}\r\n`)).mayHaveReturns, true);
  assert.equal(scan(Buffer.from('a\rb\n\n')).mayHaveReturns, false);
});

test("nothing but line feeds, and more bytes than a thread's workspace holds", () => {
  assert.deepEqual(
    scan(Buffer.alloc(600_000, '\n')).offsets,
    Uint32Array.from({ length: 600_001 }, (_, at) => at),
  );
  const string = Array.from({ length: 14_000 }, (_, at) => `${String(at).padEnd(999, '.')}\r\n`).join('');
  const bytes = Buffer.from(string);
  assertKernels(string, { bytes, start: 0, end: bytes.length }, [...linesOf(string).keys()].reverse());
});

test('a writer that outgrows its lease keeps its content, and that of its neighbours', () => {
  const [before, out, after] = [leaseWriter(), leaseWriter(), leaseWriter()];
  const leaseBytes = out.buffer.length;
  for (const neighbour of [before, after]) neighbour.buffer.fill('n');
  const line = Buffer.from(`${'x'.repeat(63)}\n`);
  for (let count = 0; count <= leaseBytes / line.length; count++)
    gatherLines(line, Uint32Array.of(0, line.length), Uint32Array.of(0), out);
  assert.ok(out.view().equals(Buffer.alloc(leaseBytes + line.length, line)));
  for (const neighbour of [before, after]) assert.ok(neighbour.buffer.equals(Buffer.alloc(leaseBytes, 'n')));
});

test('leases do not overlap, and ordinary memory follows when they run out', () => {
  const owner = {};
  const buffers = Array.from({ length: 20 }, (_, index) => leaseBuffer(owner).fill(index + 11));
  for (const [index, buffer] of buffers.entries()) {
    assert.equal(scan(buffer).offsets.length, 1);
    assert.ok(buffer.equals(Buffer.alloc(LEASE_BYTES, index + 11)));
  }
});
