import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { totalmem } from 'node:os';
import { test } from 'node:test';
import { allocateRing, MAX_LIMIT } from '#native-free/ring/layout.js';

test("a process whose rings could hold more than the machine's memory still starts children", () => {
  const weightLimit = Math.min(MAX_LIMIT, totalmem() / 4);
  const count = Math.ceil((2 * totalmem()) / weightLimit);
  const rings = Array.from({ length: count }, () => allocateRing({ capacity: 100, weightLimit }));
  const { error, status } = spawnSync('true');
  assert.deepEqual([error, status], [undefined, 0]);
  assert.ok(rings.every(({ arena }) => arena instanceof SharedArrayBuffer && arena.byteLength > weightLimit));
});
