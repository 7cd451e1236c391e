import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { relative } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { numbered, oneFlow, Site } from '../../support/agent.js';
import { expectExactly, recording } from './support.js';
import { WRAPPERS } from './taildir/container-log.js';

const conf = fileURLToPath(new URL('../../../conf/', import.meta.url));
const example = (name) => fs.readFileSync(conf + name, 'utf8').replaceAll('./plugins/', `${conf}plugins/`);

describe('examples of sources', { concurrency: 2 }, () => {
  test('containers.conf writes each namespace to its directory', async (t) => {
    const site = new Site(t);
    site.write('in/shop_web_1/app/0.log', ['one', 'two'].map((text) => WRAPPERS.cri(text)).join(''));
    await site.start(example('containers.conf'), { env: { WORK: site.dir, PODS: site.path('in') } });
    assert.equal((await site.awaitLines(1, 'out/shop'))[0], 'one');
  });

  test("cursor-plugin.conf repeats nothing when a kill leaves the plugin's own record behind", async (t) => {
    const site = new Site(t);
    const lines = numbered(1, 6);
    const start = () => site.start(example('cursor-plugin.conf'), { env: { WORK: site.dir } });
    const add = (number) => site.drop(`in/${number}.json`, lines[number - 1]);
    [1, 2, 3].forEach(add);
    const agent = await start();
    await site.awaitLines(3);
    await agent.kill();
    site.write('last-number', '1');
    [4, 5, 6].forEach(add);
    await expectExactly(site, await start(), lines);
  });

  test('taildir starts on a channel that holds the cursor of a plugin which had its name', async (t) => {
    const site = new Site(t);
    const env = { WORK: site.dir, PODS: site.path('pods') };
    site.drop('in/1.json', 'one');
    const first = await site.start(example('cursor-plugin.conf'), { env });
    await site.awaitLines(1);
    await first.stop();
    site.write('pods/shop_web_1/app/0.log', WRAPPERS.cri('two'));
    await site.start(example('containers.conf'), { env });
    assert.deepEqual(await site.awaitLines(1, 'out/shop'), ['two']);
  });
});

for (const type of ['taildir', 'spooldir']) {
  test(`${type}'s fileHeader has the path as it was written`, async (t) => {
    const site = new Site(t);
    site.drop('in/a.log', 'a\n');
    const written = `./${relative('.', site.dir)}/out/../in`;
    const place = type === 'taildir' ? { 'filegroups.g': `${written}//a.log` } : { spoolDir: `${written}/` };
    const source = { ...(type === 'taildir' ? site.taildir() : site.spooldir()), ...place, fileHeader: true };
    const { sink, awaitEvents } = recording(site);
    await site.start(oneFlow(source, { type: 'memory' }, sink));
    assert.equal((await awaitEvents(1))[0].headers.file, `${process.cwd()}/${written}/a.log`);
  });
}
