import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { credentialsIn } from '#src/config/credentials.js';
import { SecretMask } from '#src/observe/secrets.js';
import { flumeNg, freePort, oneFlow, Site, until } from '../support/agent.js';

const withSink = (sink, source = { type: 'seq', totalEvents: 1 }) => oneFlow(source, { type: 'memory' }, sink);
const search = (settings) => withSink({ type: 'elasticsearch', hostNames: '127.0.0.1:1', user: 'u', ...settings });

test('credentials are found in commands and addresses', () => {
  const texts = [
    'PGPASSWORD=s3cr3t psql -p 5432 -U ann',
    'env MYSQL_PWD="s3cr3t" mysql',
    'tool --password=s3cr3t --password-file=/etc/x',
    "tool --api-key 's3cr3t' --token -v",
    'mysql -u root -ps3cr3t -h db',
    'sshpass -p s3cr3t ssh -p 22 host',
    'redis-cli -p 6379 -a s3cr3t monitor',
    'java -Djavax.net.ssl.keyStorePassword=s3cr3t -Duser.name=ann',
    'curl -u ann:s3cr3t https://example.org:8443/',
    'curl -H "Authorization: Bearer s3cr3t" example.org',
    "curl -H 'X-Api-Key: s3cr3t' example.org",
    `curl -d '{"user":"ann","password":"s3cr3t"}' example.org`,
    'curl https://example.org/x?a=1&access_token=s3cr3t&b=2',
    'tool --url=postgresql://ann:s3cr3t@db/x',
    'tool --conf=password=s3cr3t',
    'sqlplus -s ann/s3cr3t@db',
  ];
  for (const text of texts) assert.deepEqual([...new Set(credentialsIn(text))], ['s3cr3t'], text);
  assert.deepEqual(credentialsIn('mkdir -p /var/x; tail -F --pid=1 /var/log/auth.log | grep -u token'), []);
});

test('a secret is masked in each spelling, and a short one where it is quoted', () => {
  const mask = new SecretMask(['p@ss "word"', 'line one\nline two', 'ab']);
  assert.equal(
    mask.apply('p%40ss%20%22word%22 {"k":"p@ss \\"word\\""} line two, not "ab" k=ab about ab'),
    '**** {"k":"****"} ****, not "****" k=**** about ab',
  );
});

describe('secrets in an agent', { concurrency: 3 }, () => {
  test('an unset variable in a secret is an error that names it', (t) => {
    const site = new Site(t);
    const resolver = '-DpropertiesImplementation=org.apache.flume.node.EnvVarResolverProperties';
    const config = {
      ...search({ password: '${FIRST}', apiKey: "${vault['k']}" }),
      sinks: 'k1 k2',
      'sinks.k2.type': 'http',
      'sinks.k2.channel': 'c1',
      'sinks.k2.endpoint': 'http://ann:x${SECOND}@127.0.0.1:1/?token=${env:THIRD}',
      'sinks.unlisted.password': '${FOURTH}',
    };
    for (const args of [['check'], ['agent', '-n', 'a1', resolver]]) {
      const { status, output } = flumeNg([...args, '-f', site.configure(config)]);
      assert.equal(status, 1, output);
      const errors = output.split('\n').filter((line) => !/^warning|WARN/.test(line));
      const named = errors.flatMap((line) => /refers to (.*), which is not set\.$/.exec(line)?.[1] ?? []);
      assert.deepEqual(named, ['FIRST', 'the filter vault', 'SECOND', 'env:THIRD'], output);
    }
  });

  test('looking at stored events needs no secret', (t) => {
    const file = new Site(t).configure(search({ password: '${UNSET}' }));
    assert.match(flumeNg(['dead-letter', 'list', '-f', file]).output, /^There are no dead letters/);
  });

  test("a file's content is sent, and is in no log, report or dead letter", async (t) => {
    const site = new Site(t);
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request.headers.authorization);
      const error = { type: 'mapper_parsing_exception', reason: 'hunter2 may not write this' };
      request.resume();
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ errors: true, items: [{ create: { status: 400, error } }] }));
    }).listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');
    const apiKey = `\${file:${site.write('token', 'hunter2\n')}}`;
    const port = await freePort();
    const agent = await site.start(
      withSink({ type: 'elasticsearch', hostNames: `127.0.0.1:${server.address().port}`, apiKey }),
      { args: ['type=http', `port=${port}`, 'bind=127.0.0.1'].map((flag) => `-Dflume.monitoring.${flag}`) },
    );
    await until(() => site.deadLetters().length > 0);
    assert.equal(requests.at(-1), 'ApiKey hunter2');
    assert.match(site.deadLetters()[0].reason, /\*\*\*\* may not write this/);
    await agent.logs(/\*\*\*\* may not write this/);
    for (const path of ['metrics', 'profile', 'health'])
      assert.doesNotMatch(await (await fetch(`http://127.0.0.1:${port}/${path}`)).text(), /hunter2/);
    assert.doesNotMatch(agent.log, /hunter2/);
  });

  test("a command's credentials stay out of the log, whoever prints them", async (t) => {
    const site = new Site(t);
    const config = {
      ...withSink({ type: 'null' }, { type: 'exec', command: 'PGPASSWORD=x psql' }),
      sources: 'r1 r2',
      'sources.r2.type': 'exec',
      'sources.r2.channels': 'c1',
      'sources.r2.logStdErr': true,
      'sources.r2.shell': '/bin/sh -xc',
      'sources.r2.command': 'true curl --password=hunter2 -u ann:$P ${DB_TOKEN} ${sys:key.password} end',
    };
    const env = { P: 'hunter3', DB_TOKEN: 'hunter4' };
    const agent = await site.start(config, { env, args: ['-Dkey.password=hunter5', '–Dother.password=hunter6'] });
    await agent.logs(/PGPASSWORD=\*\*\*\* cannot be run/);
    await agent.logs(/stderr: \+ true .* end/);
    assert.match(agent.log, /starts with PGPASSWORD=\.\.\., which only a shell understands/);
    assert.doesNotMatch(agent.log, /hunter|PGPASSWORD=x/);
  });

  test("a config filter's command is not shown with its password", (t) => {
    const config = {
      ...search({ password: "${f['k']}" }),
      configfilters: 'f',
      'configfilters.f.type': 'external',
      'configfilters.f.command': 'VAULT_ID=hunter2 vault read',
    };
    const { status, output } = flumeNg(['agent', '-n', 'a1', '-f', new Site(t).configure(config)]);
    assert.equal(status, 1);
    assert.match(output, /VAULT_ID=\*\*\*\* failed/);
    assert.doesNotMatch(output, /hunter2/);
  });
});
