import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { gzipQuickly } from '#native-free/codecs/gzip.js';
import { placements, seededBytes } from '../../support/kernels.js';

const noise = seededBytes(600_000);
const assertUnpacks = (data) => assert.ok(gunzipSync(gzipQuickly(data)).equals(data), `${data.length} bytes`);

test('zlib unpacks literals and repeats of any length and distance, wherever they lie', () => {
  const size = fc.oneof(fc.nat(20), fc.nat(600), fc.nat(33_000), fc.constantFrom(257, 258, 32_767, 32_768, 32_769));
  const steps = fc.array(fc.tuple(size, size, fc.nat(600)), { maxLength: 6 });
  const check = (chosen, shift) => {
    const bytes = [...noise.subarray(0, 4096)];
    for (const [literals, distance, length] of chosen) {
      for (let at = 0; at < literals; at++) bytes.push(noise[bytes.length]);
      for (let at = 0; at < length; at++) bytes.push(bytes[bytes.length - Math.max(1, distance)] ?? 0);
    }
    for (const place of placements(Buffer.from(bytes).toString('latin1'), shift, '\0'))
      assertUnpacks(place.bytes.subarray(place.start, place.end));
  };
  fc.assert(fc.property(steps, fc.nat(16), check), { seed: 1, numRuns: 60 });
});

test('zlib unpacks any size, around the ends of blocks too', () => {
  for (const size of [0, 1, 4095, 4096, 262_143, 262_144, 262_145, 262_157, 524_288, 600_000])
    for (const data of [noise.subarray(0, size), Buffer.alloc(size), noise.subarray(0, size).map((byte) => byte & 3)])
      assertUnpacks(data);
});

test('no code is longer than deflate allows, however uneven the counts', () => {
  const skewed = [];
  for (let byte = 0, count = 1, next = 2; byte < 19; byte++, [count, next] = [next, count + next])
    for (let left = count; left > 0; left--) skewed.push(byte);
  // Bytes that vary stand between them, or they would become matches.
  assertUnpacks(
    Buffer.from(skewed.flatMap((byte, at) => [byte, ...noise.subarray(3 * at, 3 * at + 3).map((b) => b | 0xe0)])),
  );
});

test('a byte that the sample has missed still has a code', () => {
  const data = noise.subarray(0, 200_000).map((byte) => byte & 3);
  for (let byte = 4; byte < 256; byte++) data[byte * 701] = byte;
  assertUnpacks(data);
});

test('lines come out about as small as from zlib, and noise hardly grows', () => {
  const lines = Buffer.from(
    Array.from(noise.subarray(0, 9000), (n, at) => `INFO request ${at} took ${n} ms 日志\n`).join(''),
  );
  assert.ok(gzipQuickly(lines).length < 1.15 * gzipSync(lines, { level: 1 }).length);
  assert.ok(gzipQuickly(noise).length < 1.002 * noise.length);
});
