import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { flumeNg, Site } from '../support/agent.js';

const conf = fileURLToPath(new URL('../../conf/', import.meta.url));
const example = (name) => fs.readFileSync(conf + name, 'utf8');

test('every example passes check, with no key that is ignored', () => {
  for (const name of fs
    .readdirSync(conf, { recursive: true })
    .filter((path) => /\.channels *=/.test(path.endsWith('.conf') ? example(path) : ''))) {
    const { status, output } = flumeNg(['check', '-f', conf + name], { cwd: `${conf}..` });
    assert.equal(status, 0, output);
    assert.doesNotMatch(output, /is ignored/);
  }
});

test('tail.conf keeps a stack trace whole', async (t) => {
  const site = new Site(t);
  site.write('logs/shop/app.log', 'Error\n\tat main\nCaused by: x\nnext\n');
  const agent = await site.start(example('tail.conf'), { env: { WORK: site.dir } });
  await site.awaitLines(4);
  assert.equal((await agent.stop()).k1.EventDrainSuccessCount, 2);
});

test('spool.conf reaches both of its sinks', async (t) => {
  const site = new Site(t);
  site.write('spool/a.txt', 'hi\n');
  const agent = await site.start(example('spool.conf'), { env: { WORK: site.dir } });
  assert.deepEqual(await site.awaitLines(1), ['{basename=a.txt} hi']);
  await agent.logs(/body: 68 69 /);
});
