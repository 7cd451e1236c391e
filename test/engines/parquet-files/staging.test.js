import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { LocalFileSystem } from '#src/clients/file-systems/local.js';
import { overriding } from '#src/engines/buckets/overriding.js';
import { Converter } from '#src/engines/parquet-files/converter.js';
import { SEGMENT_BYTES } from '#src/engines/parquet-files/segments.js';
import { batchesIn, stage } from '#src/engines/parquet-files/staged-batches.js';
import { stagingForParquet } from '#src/engines/parquet-files/staging.js';
import { TableHistory } from '#src/engines/parquet-files/table-history.js';
import { batchOf } from '#src/event/index.js';
import { Site } from '../../support/agent.js';
import { rowsIn } from '../../support/parquet.js';

/** Blanks fill a segment without filling the columns. */
const segmentOf = (n) => stage(batchOf([{ body: Buffer.from(`{"n":${n}}`.padEnd(SEGMENT_BYTES)) }]));

/** Every change after the first `changes` fails, as if the process had died. */
function open(site, changes = Number.POSITIVE_INFINITY) {
  const local = new LocalFileSystem(false);
  let left = changes;
  const dying =
    (name) =>
    (...args) =>
      left-- > 0 ? local[name](...args) : Promise.reject(new Error('died'));
  const fs = overriding(local, { create: dying('create'), discard: dying('discard'), publish: dying('publish') });
  const converter = new Converter(new TableHistory(local, site.path('schema')), 'snappy');
  return stagingForParquet(fs, async () => converter, true);
}

async function write(site, path, chunks) {
  const output = await open(site).create(path);
  await Promise.all([...chunks.map((chunk) => output.write([chunk])), output.close()]);
}

test('wherever publishing dies, the next start gives one whole file', async (t) => {
  const site = new Site(t);
  // The draft is created, two segments are removed, and the draft is renamed.
  for (let changes = 0; changes < 4; changes++) {
    const [path, finalPath] = [site.path(`${changes}/f.tmp`), site.path(`${changes}/f.parquet`)];
    await write(site, path, [segmentOf(1), stage(batchOf([{ body: Buffer.from('{"n":2}') }]))]);
    const dying = open(site, changes);
    await dying.recover(path);
    await assert.rejects(dying.publish(path, finalPath), /died/);
    assert.deepEqual(await rowsIn(site.path(`${changes}`)), []);
    const next = open(site);
    assert.ok((await next.recover(path)) > SEGMENT_BYTES);
    await next.publish(path, finalPath);
    assert.deepEqual(readdirSync(site.path(`${changes}`)), ['f.parquet']);
    assert.deepEqual(await rowsIn(site.path(`${changes}`)), [{ n: 1n }, { n: 2n }]);
    assert.equal(await next.recover(path), undefined);
  }
});

test('a cut reaches across segments, and a torn batch is left out', async (t) => {
  const site = new Site(t);
  const path = site.path('out/f.tmp');
  const chunks = [1, 2, 3].map(segmentOf);
  const bytes = chunks[0].length;
  await write(site, path, chunks);
  const fs = open(site);
  assert.equal(await fs.recover(path), 3 * bytes);
  await fs.truncate(path, bytes + 100);
  await fs.publish(path, site.path('out/f.parquet'));
  assert.deepEqual(readdirSync(site.path('out')), ['f.parquet']);
  assert.deepEqual(await rowsIn(site.path('out')), [{ n: 1n }]);
});

test('batches of any size are read back, whatever a crash has left after them', async (t) => {
  const site = new Site(t);
  const sizes = [...Array(3000).fill(50), 128 << 10, 10, 3 << 20, 10];
  const stagedOf = (size, n) => stage(batchOf([{ body: Buffer.from(`{"n":${n}}`.padEnd(size)) }]));
  const torn = stagedOf(200_000, -1);
  for (const [at, rest] of [
    Buffer.alloc(0),
    Buffer.alloc(300_000),
    torn.subarray(0, 5),
    torn.subarray(0, -1),
  ].entries()) {
    const path = site.path(`${at}/f.tmp`);
    await write(site, path, [Buffer.concat([...sizes.map(stagedOf), rest])]);
    const fs = open(site);
    await fs.recover(path);
    await fs.publish(path, site.path(`${at}/f.parquet`));
    assert.deepEqual(
      await rowsIn(site.path(`${at}`)),
      sizes.map((_, n) => ({ n: BigInt(n) })),
    );
  }
});

test("a bucket's events are staged without the headers of the other buckets", () => {
  const events = Array.from({ length: 1000 }, (_, at) => ({ body: Buffer.from('text'), headers: { id: `id ${at}` } }));
  const staged = stage(batchOf(events).select(Uint32Array.of(1, 998)));
  const [batch] = batchesIn(staged);
  assert.deepEqual([batch.headersOf(0).id, batch.headersOf(1).id], ['id 1', 'id 998']);
  assert.equal(staged.length, stage(batchOf([events[1], events[998]])).length);
});
