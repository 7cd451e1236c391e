import assert from 'node:assert/strict';
import { closeSync, openSync } from 'node:fs';
import { test } from 'node:test';
import blob from '#src/components/deserializers/blob.js';
import { Site } from '../support/agent.js';
import { seededBytes } from '../support/kernels.js';

test('a file is divided at each multiple of maxBlobLength, and reading can resume after any blob', (t) => {
  const content = seededBytes(2_500_000);
  const path = new Site(t).write('blobs', content);
  const fd = openSync(path, 'r');
  t.after(() => closeSync(fd));
  for (const maxBytes of [999, 500_000, 1_100_000, 2_500_000, 100_000_000]) {
    const decoder = blob.create({ maxBytes }, { log: { warn() {} } }).open({ fd, path });
    let offset = 0;
    for (let chunk = decoder.read(0, true); chunk; chunk = decoder.read(offset, true)) {
      for (const [index, { body }] of [...chunk.batch].entries()) {
        assert.ok(body.equals(content.subarray(offset, offset + maxBytes)));
        offset += body.length;
        assert.equal(chunk.offsetAfter(index + 1), offset);
      }
      assert.equal(chunk.end, offset);
    }
    assert.equal(offset, content.length);
  }
});
