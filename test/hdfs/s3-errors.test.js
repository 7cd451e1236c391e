// Answers that Amazon documents and the emulator never gives.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { it } from 'node:test';
import { S3FileSystem } from '#src/io/fs/s3.js';
import { FakeServer, Reply } from '../support/fakes/server.js';

const CLAIM = 'x-amz-meta-millrace-claim';
const refusal = (status, code) => new Reply(status, `<Error><Code>${code}</Code></Error>`);
const md5 = (body, encoding) => createHash('md5').update(body).digest(encoding);

/** A bucket with Object Lock. */
class FakeBucket extends FakeServer {
  objects = new Map();
  /** May answer in place of an upload, which `store` carries out. */
  onPut = (_key, store) => store();

  answer({ method, path, query, headers, body }, response) {
    const key = path.slice('/logs/'.length);
    const object = this.objects.get(key);
    if (method === 'PUT') {
      if (headers['content-md5'] !== md5(body, 'base64')) return refusal(400, 'InvalidRequest');
      return this.onPut(key, () => {
        if (headers['if-none-match'] && this.objects.has(key)) return refusal(412, 'PreconditionFailed');
        this.objects.set(key, { body, claim: headers[CLAIM] ?? '' });
        return new Reply(200);
      });
    }
    if (query.has('list-type')) {
      const entries = [...this.objects]
        .filter(([name]) => name.startsWith(query.get('prefix')))
        .map(([name, { body }]) => `<Key>${name}</Key><Size>${body.length}</Size><ETag>"${md5(body, 'hex')}"</ETag>`)
        .map((entry) => `<Contents>${entry}</Contents>`);
      return new Reply(200, `<ListBucketResult>${entries.join('')}</ListBucketResult>`);
    }
    if (!object) return refusal(404, 'NoSuchKey');
    if (method === 'DELETE') this.objects.delete(key);
    response.setHeader(CLAIM, object.claim);
    return new Reply(200, `${object.body}`);
  }
}

/** Writes and publishes one file. */
async function publish(t, onPut) {
  const bucket = await new FakeBucket().serve(t);
  bucket.onPut = (key, store) => onPut(key, store, bucket);
  const config = new Map([['fs.s3a.endpoint', bucket.url]]);
  const address = { authority: 'logs', credentials: { accessKeyId: 'id', secretAccessKey: 'secret' } };
  const fs = await S3FileSystem.open(address, config, { launch: { env: {} }, timeoutMs: 30_000 });
  t.after(() => fs.close());
  await (await fs.create('/a.tmp')).write([Buffer.from('text')]);
  await fs.publish('/a.tmp', '/a');
  return [...bucket.objects].map(([key, { body }]) => `${key}: ${body}`);
}

it('repeats an upload after a passing error with a status below 500', async (t) => {
  const errors = [refusal(400, 'RequestTimeout'), refusal(409, 'ConditionalRequestConflict')];
  assert.deepEqual(await publish(t, (_, store) => errors.shift() ?? store()), ['a: text']);
});

it('knows its own object when an upload that was answered with 500 had succeeded', async (t) => {
  const errors = [refusal(500, 'InternalError')];
  const onPut = (key, store) => {
    const reply = store();
    return (key === 'a' && errors.shift()) || reply;
  };
  assert.deepEqual(await publish(t, onPut), ['a: text']);
});

it("does not take another writer's object for its own", async (t) => {
  const onPut = (key, store, { objects }) => {
    if (key === 'a') objects.set(key, { body: 'other', claim: 'other' });
    return store();
  };
  await assert.rejects(publish(t, onPut), { code: 'EEXIST' });
});
