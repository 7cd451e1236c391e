import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { it } from 'node:test';
import sqlite from 'node-sqlite3-wasm';
import { asText, freePort, numbered, oneFlow, Site, until } from '../../../support/agent.js';
import { filling } from '../../../support/channel-contract.js';
import { jdbcCases } from './cases.js';

jdbcCases('SQLite', () => ({ type: 'jdbc' }));

it('runs conf/jdbc.conf', async (t) => {
  const site = new Site(t);
  const env = { WORK: site.dir, PORT: await freePort(), JDBC_URL: `jdbc:sqlite:${site.path('new/channel.db')}` };
  await site.start(readFileSync('conf/jdbc.conf', 'utf8'), { env });
  connect(env.PORT, 'localhost').end('hello\n').resume();
  assert.deepEqual(await site.awaitLines(1), ['hello']);
});

it('waits while its file cannot grow, and then has each line once', async (t) => {
  const site = new Site(t);
  const lines = numbered(1, 40_000, 'x'.repeat(100));
  site.write('in/a', asText(lines));
  const wrapper = ['prlimit', '--fsize=1000000:unlimited'];
  const limited = await site.start(filling(site.taildir(), { type: 'jdbc' }), { wrapper });
  await limited.logs(/The database failed/);
  execFileSync('prlimit', ['--fsize=unlimited', `--pid=${limited.process.pid}`]);
  await until(
    () => statSync(site.path('.flume/jdbc-channel/db-sqlite/a1.c1.db-wal'), { throwIfNoEntry: false })?.size > 1e6,
  );
  await limited.stop();
  const agent = await site.start(oneFlow(site.taildir(), { type: 'jdbc' }, site.fileRoll()));
  await site.awaitLines(lines.length);
  await agent.stop();
  assert.ok(asText(site.lines()) === asText(lines));
});

it('refuses tables of a later format', async (t) => {
  const site = new Site(t);
  const config = filling(site.taildir(), { type: 'JDBC', 'driver.url': `jdbc:sqlite:${site.path('a.db')}` });
  await (await site.start(config)).stop();
  const database = new sqlite.Database(site.path('a.db'));
  database.exec('PRAGMA locking_mode = EXCLUSIVE; UPDATE millrace_channel SET format = 2');
  database.close();
  const agent = site.launch(config);
  assert.equal(await agent.exited, 1);
  assert.match(agent.log, /format 2, which this release cannot read/);
});

it('names what is wrong with a URL, without its password, and creates nothing in a check', (t) => {
  const site = new Site(t);
  site.write('.flume/jdbc-channel/db/service.properties', '');
  for (const [settings, status, pattern] of [
    [{}, 0, /cannot read Flume's Derby database/],
    [{ 'driver.url': 'jdbc:mysql://h/d?password=hunter2' }, 1, /must be jdbc:postgresql/],
    [{ 'driver.url': 'jdbc:postgresql://h/d?password=hunter2&sslmode=maybe' }, 1, /sslmode=maybe/],
    [{ 'driver.url': 'jdbc:postgresql://h/100%?password=hunter2&colour=red' }, 0, /parameter colour/],
    [{ 'db.type': 'POSTGRESQL' }, 1, /driver.url is required/],
  ]) {
    const result = site.check(filling(site.taildir(), { type: 'jdbc', ...settings }));
    assert.equal(result.status, status, result.output);
    assert.match(result.output, pattern);
    assert.doesNotMatch(result.output, /hunter2/);
  }
  assert.ok(!existsSync(site.path('.flume/jdbc-channel/db-sqlite')));
});
