import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Selection } from '#src/components/sources/journald/selection.js';
import { JournalExportReader, textOf } from '#src/formats/journal-export.js';
import { numbered, oneFlow, Site, until } from '../../support/agent.js';
import { exported, FakeJournal } from '../../support/fakes/journalctl.js';
import { fileChannel } from '../../support/file-channel.js';
import { expectExactly, recording } from './support.js';

function asObject(entry) {
  const values = {};
  for (const { name, data, start, end } of entry)
    values[name] = [...(values[name] ?? []), data.toString('utf8', start, end)];
  return values;
}

describe('the export format', () => {
  test('is read alike wherever a chunk ends', () => {
    const entries = [{ A: ['x=y'], B: ['1\n\n2', ''], C: ['é'] }, { MESSAGE: ['\n'] }];
    const bytes = Buffer.concat(entries.map(exported));
    for (let size = 1; size <= bytes.length; size++) {
      const reader = new JournalExportReader(assert.fail);
      const read = [];
      for (let at = 0; at < bytes.length; at += size) read.push(...reader.push(bytes.subarray(at, at + size)));
      assert.deepEqual(read.map(asObject), entries);
    }
  });

  test('has a huge field cut, and keeps those after it', () => {
    const cut = [];
    const reader = new JournalExportReader((name) => cut.push(name));
    const bytes = exported({ COREDUMP: Buffer.alloc(3 << 20), MESSAGE: 'dumped' });
    const [entry] = [0, 1, 2, 3].flatMap((part) => reader.push(bytes.subarray(part << 20, (part + 1) << 20)));
    assert.deepEqual(
      [cut, textOf(entry, 'COREDUMP').length, textOf(entry, 'MESSAGE')],
      [['COREDUMP'], 1 << 20, 'dumped'],
    );
  });

  test('gives headers for fields that are repeated, not UTF-8, or too many for the columns', () => {
    const many = Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`F${at}`, `${at}`]));
    const entries = [
      { A: 'plain', B: ['one', 'two'], MESSAGE: ['a', 'b'] },
      { A: Buffer.of(0x41, 0xff), B: '日志' },
      { A: 'plain', ...many, MESSAGE: 'c' },
    ];
    const batch = new Selection({}).batchOf(new JournalExportReader().push(Buffer.concat(entries.map(exported))));
    assert.deepEqual(
      [...batch].map(({ headers, body }) => [{ ...headers }, `${body}`]),
      [
        [{ A: 'plain', B: 'one\ntwo' }, 'a\nb'],
        [{ A: 'A\ufffd', B: '日志' }, ''],
        [{ A: 'plain', ...many }, 'c'],
      ],
    );
  });

  test('is not taken for other text', () => {
    assert.throws(
      () => new JournalExportReader().push(Buffer.from('Jan 04 web sshd: hi\n')),
      /not the name of a field/,
    );
  });
});

describe('journald', { concurrency: 3 }, () => {
  test('makes headers of fields, passes filters on, and matches wildcards itself', async (t) => {
    const site = new Site(t);
    const journal = new FakeJournal(site);
    journal.append([
      { MESSAGE: 'two\nlines', _SYSTEMD_UNIT: 'web@1.service', TAG: ['a', 'b'] },
      { MESSAGE: 'pretends', _SYSTEMD_UNIT: 'other.service', UNIT: 'db.service', _PID: 7 },
      { MESSAGE: 'Started', UNIT: 'db.service', _PID: 1 },
    ]);
    const { sink, awaitEvents } = recording(site);
    const source = { ...journal.source, units: 'web@*, db', priority: 'ERR..info', matches: '_UID=0' };
    await site.start(oneFlow(source, { type: 'memory' }, sink));
    const timestamp = '1799000000123';
    assert.deepEqual(await awaitEvents(2), [
      { headers: { timestamp, _SYSTEMD_UNIT: 'web@1.service', TAG: 'a\nb' }, body: 'two\nlines' },
      { headers: { timestamp, UNIT: 'db.service', _PID: '1' }, body: 'Started' },
    ]);
    assert.deepEqual(journal.calls[0].args.slice(-2), ['--priority=3..6', '_UID=0']);
  });

  test('ships each entry once when journalctl or the agent is killed', async (t) => {
    const site = new Site(t);
    const journal = new FakeJournal(site);
    const config = oneFlow(journal.source, { ...fileChannel(site), capacity: 100 }, site.fileRoll());
    journal.append(numbered(1, 2000));
    const first = await site.start(config);
    await site.awaitLines(1);
    await first.kill();
    const second = await site.start(config);
    await site.awaitLines(2000);
    const isFollowing = ({ parent, args }) => parent === second.process.pid && args.includes('--follow');
    process.kill((await until(() => journal.calls.find(isFollowing))).pid);
    await second.logs(/ended with SIGTERM/);
    journal.append(numbered(2001, 2010));
    await expectExactly(site, second, numbered(1, 2010));
  });

  test('says what is wrong with its settings', async (t) => {
    const site = new Site(t);
    const flow = (source) => oneFlow({ type: 'journald', ...source }, { type: 'memory' }, { type: 'null' });
    assert.match(
      site.check(flow({ priority: 'loud', matches: '--file=x' })).output,
      /priority must be.*matches must be/s,
    );
    const agent = site.launch(flow({ journalctl: site.path('absent') }));
    assert.equal(await agent.exited, 1);
    assert.match(agent.log, /absent cannot be run/);
  });
});
