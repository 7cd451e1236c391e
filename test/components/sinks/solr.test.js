import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { numbered, oneFlow, under } from '../../support/agent.js';
import { Reply } from '../../support/fakes/server.js';
import { FakeSolr } from '../../support/fakes/solr.js';
import { Feeder } from '../../support/feeding.js';
import { fileChannel } from '../../support/file-channel.js';

const TYPE = 'org.apache.flume.sink.solr.morphline.MorphlineSolrSink';
const morphline = (commands) => `
  SOLR_LOCATOR : { collection : logs, zkHost : "zk.invalid:2181/solr" }
  morphlines : [{ id : other, commands : [] }, { id : m, importCommands : ["org.kitesdk.**"], commands : [${commands}] }]`;
const LOAD = '{ loadSolr { solrLocator : ${SOLR_LOCATOR} } }';

async function setUp(t, commands) {
  const site = new Feeder(t);
  const solr = await new FakeSolr().serve(t);
  const morphlineFile = site.write('morphline.conf', morphline(commands));
  const sink = {
    type: TYPE,
    morphlineFile,
    morphlineId: 'm',
    'morphlineVariable.SOLR_LOCATOR.solrUrl': `${solr.url}/solr`,
  };
  return { site, solr, sink };
}

describe('morphlines in an agent', { concurrency: 2 }, () => {
  test('an outage and a lost answer cost nothing, and generated ids stay the same', async (t) => {
    const { site, solr, sink } = await setUp(t, `{ readLine { charset : UTF-8 } }, { generateUUID {} }, ${LOAD}`);
    solr.authorization = `Basic ${btoa('flume:s3cret')}`;
    const agent = await site.start(site.flow({ ...sink, batchSize: 100, user: 'flume', password: 's3cret' }));
    site.feed(numbered(1, 150));
    await site.until(() => solr.documents.size === 150);
    await solr.down();
    site.feed([...numbered(151, 400), 'twin', 'twin']);
    await agent.logs(/Delivery failed/);
    let requests = 0;
    solr.losesAnswer = () => ++requests === 1 || requests === 4;
    await solr.up();
    await site.until(() => requests >= 5 && solr.documents.size >= 402);
    await agent.stop();
    const messages = [...solr.documents.values()].map(({ message }) => message);
    assert.deepEqual(messages.sort(), [...numbered(1, 400), 'twin', 'twin'].sort());
  });

  test('behind a file channel, generated ids stay the same through a kill', async (t) => {
    const { site, solr, sink } = await setUp(t, `{ readLine {} }, { generateUUID {} }, ${LOAD}`);
    const flow = (batchSize) => oneFlow(site.spooldir(), fileChannel(site), { ...sink, batchSize });
    const lines = ['twin', 'twin', ...numbered(1, 100)];
    site.feed(lines);
    solr.losesAnswer = () => true;
    const agent = await site.start(flow(40));
    await site.until(() => solr.documents.size > 0);
    await agent.kill();
    solr.losesAnswer = () => false;
    await site.start(flow(25));
    const messages = () => [...solr.documents.values()].map(({ message }) => message);
    await site.until(() => messages().includes('line 100'));
    assert.deepEqual(messages().sort(), lines.sort());
  });

  test('unknown fields are sanitized, deletions pass, and only bad events are dead letters', async (t) => {
    const { site, solr, sink } = await setUp(
      t,
      `{ readJson {} }
      { extractJsonPaths { flatten : false, paths { id : /id, n_i : /n, message : /m, x : /x, _loadSolr_deleteById : /rm } } }
      { sanitizeUnknownSolrFields { solrLocator : \${SOLR_LOCATOR} } }
      ${LOAD}`,
    );
    const events = [
      { id: 'a', n: 1, x: 1 },
      { id: 'b', n: 'one' },
      { id: 'c' },
      { rm: 'c' },
      { id: 'd', m: { set: null } },
    ];
    site.feed(['{broken', '', ...events.map((event) => JSON.stringify(event))]);
    const agent = await site.start(site.flow(sink));
    await site.until(() => solr.documents.has('d'));
    await agent.stop();
    assert.deepEqual(
      [...solr.documents.values()],
      [
        { id: 'a', n_i: 1 },
        { id: 'd', message: '{"set":null}' },
      ],
    );
    assert.match(site.deadReasons().join('\n'), /^The morphline failed: .*JSON.*\n.*Error adding field 'n_i'='one'$/);
  });

  test('an index that has closed is waited for, although an older Solr blames the document', async (t) => {
    const { site, solr, sink } = await setUp(t, `{ readLine {} }, { generateUUID {} }, ${LOAD}`);
    const msg = 'Exception writing document id 1 to the index; possible analysis error.';
    const faults = ['org.apache.lucene.store.AlreadyClosedException', 'java.io.IOException'].map((root) => {
      const metadata = ['error-class', 'org.apache.solr.common.SolrException', 'root-error-class', root];
      return new Reply(400, { responseHeader: { status: 400 }, error: { metadata, msg, code: 400 } });
    });
    const answer = solr.answer.bind(solr);
    solr.answer = (request) => faults.shift() ?? answer(request);
    site.feed(['one']);
    await site.start(site.flow(sink));
    await site.until(() => solr.documents.size === 1);
    assert.deepEqual(site.deadLetters(), []);
  });

  test('a document that makes Solr answer 500 is a dead letter', async (t) => {
    const { site, solr, sink } = await setUp(t, `{ readLine {} }, { generateUUID {} }, ${LOAD}`);
    const crash = (trace) => new Reply(500, { responseHeader: { status: 500 }, error: { trace, code: 500 } });
    const outages = [crash('java.io.IOException: No space left on device\n\tat x')];
    const answer = solr.answer.bind(solr);
    solr.answer = (request) =>
      outages.shift() ?? (request.body.includes('odd') ? crash('java.lang.ClassCastException: x') : answer(request));
    site.feed(['one', 'odd', 'two']);
    await site.start(site.flow(sink));
    await site.until(() => solr.documents.size === 2 && site.deadLetters().length > 0);
    assert.match(site.deadReasons().join('\n'), /^.*ClassCastException.*$/);
  });

  test('a header cannot delete', async (t) => {
    const { site, solr, sink } = await setUp(t, `{ readLine {} }, { generateUUID {} }, ${LOAD}`);
    solr.documents.set('a', { id: 'a' });
    site.write('in/a', 'text\n');
    await site.start(site.flow(sink, { basenameHeader: true, basenameHeaderKey: '_loadSolr_deleteById' }));
    await site.until(() => site.deadLetters().length > 0);
    assert.match(site.deadReasons()[0], /only the morphline may set/);
    assert.deepEqual([...solr.documents.keys()], ['a']);
  });

  test('the interceptor rewrites, drops, and keeps what it fails on', async (t) => {
    const site = new Feeder(t);
    const morphlineFile = site.write(
      'morphline.conf',
      morphline(`{ readLine { charset : UTF-8 } }
        { grok { dictionaryString : "WORD (?:[A-Z]+)+", expressions { message : "%{WORD:level} (?<text>.*)" } } }
        { if { conditions : [{ equals { level : DEBUG } }], then : [{ dropRecord {} }] } }
        { split { inputField : text, outputField : tag, separator : "," } }
        { logInfo { format : "saw {}", args : ["@{level}"] } }
        { setValues { _attachment_body : "@{text}", message : [], text : [] } }`),
    );
    const type = 'org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder';
    const source = { interceptors: 'i', ...under('interceptors.i', { type, morphlineFile, morphlineId: 'm' }) };
    site.feed(['INFO one', 'DEBUG two', 'lower case', 'WARN a,b', 'WARN three', 'A'.repeat(60)]);
    const agent = await site.start(site.flow(site.fileRoll({ 'sink.serializer': 'header_and_text' }), source));
    assert.deepEqual(await site.awaitLines(2), ['{level=INFO, tag=one} one', '{level=WARN, tag=three} three']);
    assert.match(site.deadReasons().join('\n'), /^.*did not match.*\n.*gave tag 2 values.*\n.*took too long.*$/);
    await agent.logs(/saw \[INFO\]/);
  });

  test('check takes a solrUrl whose password has a lone percent sign', (t) => {
    const site = new Feeder(t);
    const morphlineFile = site.write('morphline.conf', morphline(LOAD));
    const locator = { 'morphlineVariable.SOLR_LOCATOR.solrUrl': 'http://flume:100%sure@127.0.0.1:1/solr' };
    const { status, output } = site.check(site.flow({ type: TYPE, morphlineFile, morphlineId: 'm', ...locator }));
    assert.equal(status, 0, output);
  });

  test('check refuses other commands by name, and a locator without solrUrl', (t) => {
    const site = new Feeder(t);
    const commands = `{ java { code : "" } }, { if { conditions : [{ xquery {} }] } }, { readLine { charst : x } }, ${LOAD}`;
    const morphlineFile = site.write('morphline.conf', morphline(commands));
    const { status, output } = site.check(site.flow({ type: TYPE, morphlineFile, morphlineId: 'm' }));
    assert.equal(status, 1);
    for (const part of ['command java is not', 'command xquery is not', 'Did you mean charset?', 'needs solrUrl']) {
      assert.ok(output.includes(part), output);
    }
  });
});
