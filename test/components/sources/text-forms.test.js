// Files as programs and people save them: compressed, in other charsets, and with other line ends.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { asText, numbered, oneFlow, Site, until } from '../../support/agent.js';
import { filling } from '../../support/channel-contract.js';
import { fileChannel } from '../../support/file-channel.js';
import { complaints, expectExactly, flow, gzipped } from './support.js';

const spool = (site, source = {}) => oneFlow(site.spooldir(source), { type: 'memory' }, site.fileRoll());
const spooled = (site) => fs.readdirSync(site.path('in')).filter((name) => !name.startsWith('.'));
/** In UTF-16 and UTF-32, these have bytes that look like line feeds and runs of zeros. */
const AWKWARD = numbered(1, 3000, '\u0a0a\u0100A\u0a00 ☃ 😀');

describe('taildir', { concurrency: 6 }, () => {
  for (const charset of ['UTF-16LE', 'UTF-16BE', 'UTF-32LE', 'UTF-32BE']) {
    test(`believes the byte order mark of ${charset}, and resumes inside a character`, async (t) => {
      const site = new Site(t);
      const bytes = iconv.encode(`\ufeff${asText(AWKWARD).replaceAll('\n', '\r\n')}`, charset);
      const cut = iconv.encode(`\ufeff${asText(AWKWARD.slice(0, 1500)).replaceAll('\n', '\r\n')}`, charset).length + 3;
      site.write('in/app.log', bytes.subarray(0, cut));
      const config = flow(site, '.*', { inputCharset: 'GBK' });
      await expectExactly(site, await site.start(config), AWKWARD.slice(0, 1500));
      site.append('in/app.log', bytes.subarray(cut));
      const agent = await site.start(config);
      await expectExactly(site, agent, AWKWARD);
      assert.deepEqual(complaints(agent), []);
    });
  }

  test("decodes inputCharset, counts offsets in the file's bytes, and says when it replaces one", async (t) => {
    const site = new Site(t);
    site.write('in/app.log', Buffer.concat([iconv.encode('错误\n警告\n', 'GBK'), Buffer.from('\xff\n', 'latin1')]));
    const source = { inputCharset: 'GBK', byteOffsetHeader: true };
    const agent = await site.start(flow(site, '.*', source, { 'sink.serializer': 'header_and_text' }));
    await expectExactly(site, agent, ['{byteoffset=0} 错误', '{byteoffset=5} 警告', '{byteoffset=10} \ufffd']);
    assert.match(agent.log, /app\.log has bytes that are not valid in its charset/);
  });

  test('goes on from a position that Flume left inside a line feed of UTF-16', async (t) => {
    const site = new Site(t);
    const file = site.write('in/app.log', Buffer.from('\ufeffone\ntwo\n', 'utf16le'));
    site.write('position.json', JSON.stringify([{ inode: fs.statSync(file).ino, pos: 9, file }]));
    await expectExactly(site, await site.start(flow(site)), ['two']);
  });

  test('names a file whose lines end in CR alone, and a file group that matches nothing', async (t) => {
    const site = new Site(t);
    site.write('in/mac.log', 'one\rtwo\r');
    const long = `a\rb${'x'.repeat(3 << 20)}`;
    site.write('in/dos.log', `${long}\nwhole\r\nhalf\r`);
    const groups = {
      filegroups: 'g h i',
      'filegroups.h': site.path('in/app'),
      'filegroups.i': site.path('in/dos.log'),
    };
    const agent = await site.start(flow(site, '.*', groups));
    await agent.logs(/mac\.log has lines that end in a carriage return \(CR\) alone/);
    await expectExactly(site, agent, [long, 'whole']);
    assert.match(agent.log, /No file matches the file group .*in\/app yet/);
    assert.equal(complaints(agent).length, 2);
  });
});

describe('spooldir', { concurrency: 6 }, () => {
  test('reads gzip and byte order marks whatever the name, and keeps the archives that it cannot read', async (t) => {
    const site = new Site(t);
    const damaged = gzipped(numbered(1, 50_000, 'junk'));
    damaged[damaged.length - 6] ^= 1;
    const unreadable = {
      'cut.gz': gzipped(numbered(1, 50_000, 'junk')).subarray(0, -100),
      'damaged.gz': damaged,
      'glued.gz': Buffer.concat([gzipped(['junk']), Buffer.from('\0more text\n')]),
      'logs.zip': 'PK\x03\x04 junk\n',
      'twice.gz': gzipSync(gzipped(['junk'])),
    };
    for (const [name, content] of Object.entries(unreadable)) site.drop(`in/${name}`, content, 50);
    site.drop('in/a', Buffer.concat([gzipped(numbered(1, 10)), gzipped(numbered(11, 20)), Buffer.alloc(512)]), 40);
    site.drop('in/b.gz', 'not compressed\n', 30);
    site.drop('in/c', gzipSync(iconv.encode(`\ufeff${AWKWARD.join('\n')}`, 'UTF-16LE')), 20);
    site.drop('in/d', iconv.encode('\ufeffwide ☃\n', 'UTF-32BE'), 10);
    const agent = await site.start(spool(site, { deletePolicy: 'immediate' }));
    await until(() => !spooled(site).includes('d'));
    await expectExactly(site, agent, [...numbered(1, 20), 'not compressed', ...AWKWARD, 'wide ☃']);
    assert.deepEqual(spooled(site), Object.keys(unreadable));
    for (const name of Object.keys(unreadable)) assert.match(agent.log, new RegExp(`WARN .*${name} is left in place`));
  });

  test('goes on inside a gzip file after a kill', async (t) => {
    const site = new Site(t);
    const lines = numbered(1, 400_000);
    site.drop('in/a.gz', gzipped(lines));
    const agent = await site.start(filling(site.spooldir(), fileChannel(site, { capacity: 250_000 })));
    const journal = site.path('in/.flumespool/.millrace-a1-r1.journal');
    await until(() => /"offset":[1-9]/.test(fs.readFileSync(journal, 'utf8')));
    await agent.kill();
    await expectExactly(site, await site.start(oneFlow(site.spooldir(), fileChannel(site), site.fileRoll())), lines);
  });

  test('leaves a gzip file as it is for the blob deserializer', async (t) => {
    const site = new Site(t);
    const packed = gzipped(['one']);
    site.drop('in/a.gz', packed);
    await site.start(spool(site, { deserializer: 'blob' }));
    await until(() => spooled(site).includes('a.gz.COMPLETED'));
    assert.equal(site.lines('out', 'latin1').join('\n'), packed.toString('latin1'));
  });

  test('names a file whose lines end in CR alone', async (t) => {
    const site = new Site(t);
    site.drop('in/mac', 'one\rtwo\r');
    const agent = await site.start(spool(site));
    await agent.logs(/in\/mac has lines that end in a carriage return/);
    await expectExactly(site, agent, ['one\rtwo\r']);
  });
});
