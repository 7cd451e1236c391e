import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CursorJournal } from '#src/engines/cursors/cursor-journal.js';
import { readJournal } from '#src/engines/cursors/journal-file.js';
import { Site } from '../support/agent.js';

function openJournal(t) {
  const path = join(new Site(t).dir, 'journal');
  const journal = new CursorJournal(path, { cursors: new Map(), branchCursors: [] }, () => true);
  journal.open();
  const setAll = (count, round) => {
    for (let index = 0; index < count; index++) journal.set(`k${index}`, { round, file: '日志'.padEnd(200, 'x') });
    return journal.sync();
  };
  const assertStored = () => {
    const { marks, isDamaged } = readJournal(path);
    assert.deepEqual({ marks, isDamaged }, { marks: journal.marks, isDamaged: false });
  };
  return { path, journal, setAll, assertStored };
}

test('a line of any number of marks is read back, as a change and as a snapshot', async (t) => {
  for (const count of [0, 1, 199, 200, 201, 400, 401]) {
    const { journal, setAll, assertStored } = openJournal(t);
    await setAll(count, 0);
    assertStored();
    journal.close();
    assertStored();
  }
});

test('new marks do not get the journal rewritten, but outdated ones do', async (t) => {
  const { path, journal, setAll, assertStored } = openJournal(t);
  const { ino } = statSync(path);
  await setAll(6000, 0);
  const liveBytes = statSync(path).size;
  await setAll(6000, 1);
  assert.equal(statSync(path).ino, ino);
  for (let round = 2; round < 9; round++) {
    await setAll(6000, round);
    assert.ok(statSync(path).size < 5 * liveBytes);
  }
  assertStored();
  journal.close();
});
