import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { loadAgent } from '#src/config/load.js';
import { asText, flumeNg, numbered, oneFlow, Site, until } from '../support/agent.js';

const FLUMES_BACKLOG = 7;

/** A file channel with a backlog, and positions past the first line of in/app.log. */
function leaveAsFlume(site, home) {
  const channel = site.path(home, '.flume/file-channel');
  fs.mkdirSync(channel, { recursive: true });
  const fixture = fileURLToPath(new URL('../fixtures/file-channel/clean-stop.tar.gz', import.meta.url));
  execFileSync('tar', ['xzf', fixture, '-C', channel]);
  const file = site.write('in/app.log', asText(numbered(1, 3)));
  site.write(`${home}/.flume/taildir_position.json`, JSON.stringify([{ inode: fs.statSync(file).ino, pos: 7, file }]));
}

function withDefaults(site, hasSink = true) {
  const { positionFile: _, ...source } = site.taildir();
  const config = oneFlow(source, { type: 'file', minimumRequiredSpace: 0 }, site.fileRoll());
  return hasSink ? config : { ...config, sinks: '' };
}

/** Leaves the lines of in/app.log in the default channel of HOME. */
async function fillHome(site, count) {
  const agent = await site.start(withDefaults(site, false));
  await until(() => site.lines('.flume').join().includes(`line ${count}`));
  await agent.stop();
}

/** Runs until a further line has arrived, and gives all lines that are from in/app.log. */
async function deliver(site, options, last) {
  const agent = await site.start(withDefaults(site), options);
  site.append('in/app.log', `line ${last}\n`);
  await until(() => site.lines().includes(`line ${last}`));
  await agent.stop();
  return site.lines().filter((line) => line.startsWith('line'));
}

describe('the home directory', { concurrency: 3 }, () => {
  test("with -Duser.home, Flume's backlog and positions there are taken over", async (t) => {
    const site = new Site(t);
    leaveAsFlume(site, 'java');
    const env = { HOME: site.dir, FLUME_JAVA_OPTS: `-Duser.home=${site.path('java')}` };
    const dump = ['channel', 'dump', '-f', site.configure(withDefaults(site))];
    assert.match(flumeNg(dump, { env: { ...process.env, ...env } }).stdout, /event 5/);
    assert.deepEqual(await deliver(site, { env }, 4), numbered(2, 4));
    assert.equal(site.lines().length, FLUMES_BACKLOG + 3);
    assert.equal(fs.existsSync(site.path('.flume')), false);
  });

  test('what a release that ignored the flag stored in HOME is delivered too, once', async (t) => {
    const site = new Site(t);
    leaveAsFlume(site, 'java');
    await fillHome(site, 3);
    // That release did not note who uses a place.
    fs.rmSync(site.path('.flume/users'), { recursive: true });
    const options = { args: [`-Duser.home=${site.path('java')}`] };
    await (await site.start(withDefaults(site, false), options)).stop();
    assert.deepEqual(await deliver(site, options, 4), numbered(1, 4));
    assert.deepEqual(await deliver(site, options, 5), numbered(1, 5));
    assert.equal(site.lines().length, FLUMES_BACKLOG + 5);
  });

  test("an agent with -Duser.home leaves another agent's state in HOME alone", async (t) => {
    const site = new Site(t);
    site.write('in/app.log', asText(numbered(1, 3)));
    await fillHome(site, 3);
    site.write('other/app.log', 'other\n');
    const config = { ...withDefaults(site), 'sources.r1.filegroups.g': site.path('other/app.log') };
    const other = await site.start(config, { args: [`-Duser.home=${site.path('java')}`] });
    assert.deepEqual(await site.awaitLines(1), ['other']);
    await other.stop();
    assert.deepEqual(await deliver(site, {}, 4), numbered(1, 4));
  });

  test('a writable volume is used although HOME and ~/.flume around it are not writable', async (t) => {
    const site = new Site(t);
    fs.mkdirSync(site.path('home/.flume/file-channel'), { recursive: true });
    const locked = ['home', 'home/.flume'].map((name) => site.path(name));
    for (const path of locked) fs.chmodSync(path, 0o555);
    const wrapper = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : [];
    const config = oneFlow({ type: 'seq', totalEvents: 1 }, { type: 'file' }, site.fileRoll());
    const agent = await site.start(config, { wrapper, env: { HOME: site.path('home') } });
    await agent.stop();
    for (const path of locked) fs.chmodSync(path, 0o755);
    assert.doesNotMatch(agent.log, /WARN/);
    assert.ok(fs.existsSync(site.path('home/.flume/file-channel/data/millrace.ledger')));
  });

  test("where HOME is not the account's home, Flume's state is found in the latter, and kept to", async (t) => {
    const site = new Site(t);
    const confFile = site.configure(withDefaults(site));
    const dataDirsWith = async (variable) => {
      const homes = { java: site.path('account'), variable: site.path(variable) };
      const launch = {
        agentName: 'a1',
        confFile,
        pluginsPath: [],
        properties: {},
        env: {},
        home: homes.variable,
        homes,
      };
      return (await loadAgent(launch)).topology.channels[0].spec.settings.dataDirs;
    };
    const data = (home) => [site.path(home, '.flume/file-channel/data')];
    assert.deepEqual(await dataDirsWith('home'), data('home'));
    leaveAsFlume(site, 'account');
    assert.deepEqual(await dataDirsWith('home'), data('account'));
    site.write('account/.flume/file-channel/data/millrace.ledger', '');
    assert.deepEqual(await dataDirsWith('home'), data('account'));
    assert.deepEqual(await dataDirsWith('another'), data('another'));
  });
});
