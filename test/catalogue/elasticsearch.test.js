// Answers to a bulk request that come from ingest pipelines. The rest is tested on a real server.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FakeServer, Reply } from '../support/fakes/server.js';
import { Feeder } from '../support/feeding.js';

class FakePipeline extends FakeServer {
  stored = [];
  faults = [new Reply(400, { error: { type: 'parse_exception', reason: 'request body is required' }, status: 400 })];

  answer({ body }) {
    if (this.faults.length > 0) return this.faults.shift();
    const documents = `${body}`.split('\n').filter((_, at) => at % 2 === 1);
    if (documents.some((text) => text.includes('"a":1,"a":2'))) {
      const error = { type: 'x_content_parse_exception', reason: "[1:22] Duplicate field 'a'" };
      return new Reply(400, { error, status: 400 });
    }
    const items = documents.map((text) => {
      const message = JSON.parse(text)['@message'];
      if (message === 'unwanted') return { status: 500, error: { type: 'fail_processor_exception', reason: 'no' } };
      this.stored.push(message);
      return { status: 201 };
    });
    return new Reply(200, { items: items.map((create) => ({ create })) });
  }
}

test('documents that an ingest pipeline turns away, or cannot read, hold up no others', async (t) => {
  const site = new Feeder(t);
  const server = await new FakePipeline().serve(t);
  site.feed(['one', '{"a":1,"a":2}', 'unwanted', 'two']);
  const agent = await site.start(site.flow({ type: 'elasticsearch', hostNames: server.url }));
  await site.until(() => server.stored.length >= 2 && site.deadLetters().length >= 2);
  await agent.stop();
  assert.deepEqual(server.stored.sort(), ['one', 'two']);
  assert.match(site.deadReasons().sort().join('\n'), /^.*400 .*Duplicate field.*\n.*500 fail_processor_exception.*$/);
});
