import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { describe, test } from 'node:test';
import { definedProperties } from '#src/cli/java-options.js';
import { flumeNg, oneFlow, Site } from '../support/agent.js';

describe('system properties', () => {
  test('each place overrides those before it, in the order of the JVM', () => {
    const places = ['JAVA_TOOL_OPTIONS', 'JDK_JAVA_OPTIONS', 'JAVA_OPTS', 'FLUME_JAVA_OPTS', 'flag', '_JAVA_OPTIONS'];
    for (const [at, winner] of places.entries()) {
      const { flag, ...env } = Object.fromEntries(
        places.slice(0, at + 1).map((place) => [place, `-Xmx1g -Dx=${place}`]),
      );
      assert.deepEqual(definedProperties(flag ? ['x=flag'] : [], env), { x: winner });
    }
  });

  test('quotes hold a value together, and one inside a password stays', () => {
    const JAVA_OPTS = `-Da="1 2" '-Db=3 4'\n-Dc=p'w'd -Dd=it's -De=k=v -Df=""`;
    const expected = { a: '1 2', b: '3 4', c: "p'w'd", d: "it's", e: 'k=v', f: '', g: '5 67' };
    assert.deepEqual(definedProperties([], { JAVA_OPTS, JAVA_TOOL_OPTIONS: '-Dg="5 6"7' }), expected);
  });

  test('an argument file is read', (t) => {
    const file = new Site(t).write('options', '# -Da=1\n-Db="2 3" # -Dc=4\n');
    assert.deepEqual(definedProperties([], { JDK_JAVA_OPTIONS: `@${file}` }), { b: '2 3' });
    assert.throws(() => definedProperties([], { JAVA_OPTS: `@${file}.gone` }), /options.gone cannot be read/);
  });

  test("flume-env.sh's umask applies to the output, and its cd is not passed over", async (t) => {
    const site = new Site(t);
    site.write('conf/flume-env.sh', 'umask 077; cd /');
    const args = ['-c', site.path('conf')];
    const config = oneFlow({ type: 'seq', totalEvents: 1 }, { type: 'memory' }, site.fileRoll());
    await site.start(config, { args });
    await site.awaitLines(1);
    assert.equal(fs.statSync(site.path('out', fs.readdirSync(site.path('out'))[0])).mode & 0o777, 0o600);

    const relative = site.configure({ ...config, 'sinks.k1.sink.directory': 'out' }, 'a2');
    const { output } = flumeNg(['agent', '-n', 'a2', '-f', relative, ...args], { cwd: site.dir });
    assert.match(output, /sink.directory is relative, .* would be \/\. /);
  });

  test('check reads the assignments of flume-env.sh and runs nothing; channel runs it all', (t) => {
    const site = new Site(t);
    site.write(
      'conf/flume-env.sh',
      `A=one # a comment\nB=$(touch ${site.path('ran')})\nC=1 touch ${site.path('ran')}\n` +
        `export JAVA_OPTS="-Xmx1g \\\n  -Dplace=\${A}two"\n`,
    );
    const directory = site.path('${sys:place}');
    const channel = { type: 'file', checkpointDir: directory, dataDirs: directory };
    const file = site.configure(oneFlow(site.spooldir({ spoolDir: directory }), channel, { type: 'null' }));
    const flags = ['-f', file, '-c', site.path('conf'), '-Xmx1g'];
    assert.match(flumeNg(['check', ...flags]).output, /onetwo, which does not exist[\s\S]*Only the plain assignments/);
    assert.equal(fs.existsSync(site.path('ran')), false);
    assert.match(flumeNg(['channel', 'inspect', ...flags]).output, /no directory .*onetwo/);
    assert.equal(fs.existsSync(site.path('ran')), true);
  });
});
