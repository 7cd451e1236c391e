// The parts of the Java host that need no Java. test/servers/java runs the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { encodeMessage, messageSplitter } from '#src/engines/java-host/message.js';

const SEEDED = { seed: 17, numRuns: 100 };

test('messages arrive whole, however the pipe cuts them', () => {
  const field = fc.record({ size: fc.oneof(fc.nat(20), fc.integer({ min: 4090, max: 4110 })), isLent: fc.boolean() });
  const property = fc.property(
    fc.array(fc.array(field, { minLength: 1 })),
    fc.integer({ min: 1, max: 3000 }),
    (shapes, step) => {
      const sent = shapes.map((fields) => fields.map(({ size }, at) => Buffer.alloc(size, size + at)));
      const lending = sent.map((fields, at) =>
        fields.map((lent, index) => (shapes[at][index].isLent ? { lent } : lent)),
      );
      const stream = Buffer.concat(lending.flatMap(encodeMessage));
      const received = [];
      const split = messageSplitter((message) => {
        received.push([]);
        while (message.hasMore) received.at(-1).push(message.bytes());
      });
      for (let at = 0; at < stream.length; at += step) split(stream.subarray(at, at + step));
      assert.deepEqual(received, sent);
    },
  );
  fc.assert(property, SEEDED);
});
