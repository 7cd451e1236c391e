import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { connect } from 'node:net';
import { describe, test } from 'node:test';
import { flumeNg, freePort, oneFlow, Site, until } from '../support/agent.js';

/** What `check` makes of a date placeholder: it names the spool directory, which does not exist. */
function localOffset(site, args, env) {
  const source = site.spooldir({ spoolDir: site.path('offset${date:XXX}') });
  const file = site.configure(oneFlow(source, { type: 'memory' }, { type: 'null' }));
  const { output } = flumeNg(['check', '-f', file, ...args], { env: { ...process.env, ...env } });
  return { offset: /offset(Z|[+-]\d\d:\d\d)/.exec(output)?.[1], output };
}

describe('the local time zone', { concurrency: 2 }, () => {
  test('-Duser.timezone moves buckets and syslog times, and commands keep their own TZ', async (t) => {
    const site = new Site(t);
    const port = await freePort();
    const config = {
      ...oneFlow(
        { type: 'syslogtcp', host: '127.0.0.1', port },
        { type: 'memory' },
        { type: 'hdfs', 'hdfs.path': `file://${site.path('out')}/%H%M%z-%t`, 'hdfs.fileType': 'DataStream' },
      ),
      sources: 'r1 r2',
      'sources.r2.type': 'exec',
      'sources.r2.command': 'printenv TZ',
      'sources.r2.channels': 'c1',
    };
    await site.start(config, { args: ['-Duser.timezone=GMT+7:20'], env: { TZ: 'America/Lima' } });
    assert.deepEqual(await site.awaitLines(1), ['America/Lima']);
    connect(port, '127.0.0.1').end('<13>Jan  2 10:00:00 web-1 up\n');
    await site.awaitLines(2);
    const times = fs.readdirSync(site.path('out')).flatMap((name) => /^1000\+0720-(\d+)$/.exec(name)?.[1] ?? []);
    assert.ok(times.some((time) => new Date(Number(time)).toISOString().endsWith('-01-02T02:40:00.000Z')));
  });

  test("a plugin's Date follows the property", async (t) => {
    const site = new Site(t);
    const plugin = site.write(
      'hour.mjs',
      `import { defineSink } from 'millrace/plugin';
       export default defineSink({ type: 'hour', summary: '', settings: {}, create(_, { log }) {
         log.info('hour ' + new Date(0).getHours());
         return { deliver() {} };
       } });`,
    );
    const config = oneFlow({ type: 'seq', totalEvents: 1 }, { type: 'memory' }, { type: plugin });
    const agent = await site.start(config, { args: ['-Duser.timezone=GMT+08'] });
    assert.equal(await until(() => /hour (\d+)/.exec(agent.log)?.[1]), '8');
  });

  test('TZ and the property are read as Java reads them', (t) => {
    const site = new Site(t);
    const cases = [
      ['-Duser.timezone=CTT', 'UTC', '+08:00'],
      ['-Duser.timezone=GMT-0330', 'Asia/Tokyo', '-03:30'],
      ['-Duser.timezone=', 'GMT+8', '+08:00'],
      ['-Dother=', 'IST-5:30', '+05:30'],
      ['-Dother=', ':Asia/Kathmandu', '+05:45'],
    ];
    for (const [flag, TZ, expected] of cases)
      assert.equal(localOffset(site, [flag], { TZ }).offset, expected, flag + TZ);
    const { offset, output } = localOffset(site, ['-Duser.timezone=UTC+8'], { TZ: 'JST-9' });
    assert.equal(offset, '+09:00');
    assert.match(output, /-Duser.timezone=UTC\+8 names no time zone/);
  });
});
