// Rates of the components that need a server: node bench/catalogue.js NAME [EVENTS] [BATCH_SIZE]
// The clock runs from the agent's start (for twitter, from its connection) until the destination has every event.
import { spawn } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  createWriteStream,
  existsSync,
  mkdtempSync,
  readFileSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import avro from 'avsc';
import { AgentProcess } from '#src/bench/agent-process.js';
import { writeInput } from '#src/bench/input.js';
import { memoryChannel, oneFlow, taildir, under } from '#src/bench/parts.js';
import { inScratch } from '#src/bench/scratch.js';
import { whole } from '#src/bench/table.js';
import { listen } from '../test/servers/catalogue/irc-listener.js';
import { Service } from '../test/servers/catalogue/service.js';
import { sleep, until } from '../test/support/agent.js';
import { filesIn } from '../test/support/datasets.js';
import { FakeHBase } from '../test/support/fakes/hbase.js';
import { FakeSolr } from '../test/support/fakes/solr.js';
import { FakeX, TOKEN } from '../test/support/fakes/x.js';
import { Lines } from './line-count.js';

const DATASETS = fileURLToPath(new URL('../conf/datasets', import.meta.url));
const MORPHLINE = fileURLToPath(new URL('../conf/morphlines/logs.hocon', import.meta.url));

async function timed(label, { events }, isDone) {
  const startedAt = performance.now();
  await until(isDone);
  const rate = events / ((performance.now() - startedAt) / 1000);
  console.log(`${label.padEnd(28)}${whole(rate).padStart(10)} events/s`);
}

/** Tails the input into `sink` until `isDone`. */
async function drain(label, setup, sink, isDone, source = {}) {
  const dir = mkdtempSync(join(setup.dir, 'run-'));
  const flow = oneFlow({ ...taildir({ ...setup, dir }), ...source }, memoryChannel(setup), sink);
  const agent = new AgentProcess(dir, 'a1', flow);
  await timed(label, setup, () => agent.assertRunning() ?? isDone()).finally(() => agent.kill());
}

/** SERVER_PORT names a server on this machine that is already running. */
async function withService(name, work) {
  if (process.env.SERVER_PORT) return work(Number(process.env.SERVER_PORT));
  const service = new Service(name);
  try {
    await service.start();
    await work(service.port);
  } finally {
    await service.remove();
  }
}

async function withFake(fake, work) {
  await work(await fake.up()).finally(() => fake.down());
  if (fake.misuses.length > 0) throw new Error(fake.misuses[0]);
}

/** The same documents in requests of the same size, four at a time. The server makes up the ids. */
function rsyslogConfig({ input, batchSize }, dir, port, index) {
  return `global(workDirectory="${dir}")
    module(load="imfile") module(load="omelasticsearch")
    template(name="doc" type="string" string="{\\"@message\\":\\"%msg:::json%\\",\\"@fields\\":{}}")
    ruleset(name="out" queue.type="FixedArray" queue.size="100000" queue.dequeueBatchSize="${batchSize}"
        queue.workerThreads="4" queue.workerThreadMinimumMessages="${batchSize}") {
      action(type="omelasticsearch" server="127.0.0.1" serverport="${port}" esVersion.major="8" searchType=""
        searchIndex="${index}" template="doc" bulkmode="on")
    }
    input(type="imfile" file="${input}" tag="in" ruleset="out")`;
}

const BENCHMARKS = {
  elasticsearch: [
    50_000,
    (setup) =>
      withService('opensearch', async (port) => {
        const url = `http://127.0.0.1:${port}`;
        const holdsAll = (index) => async () => {
          await sleep(30);
          const stats = await (await fetch(`${url}/${index}/_stats/indexing?filter_path=_all.primaries`)).json();
          return stats._all?.primaries.indexing?.index_total >= setup.events;
        };
        for (const round of ['warm-up', '1', '2', '3']) {
          const sink = { type: 'elasticsearch', hostNames: url, indexName: `m${round}`, batchSize: setup.batchSize };
          await drain(`Millrace, ${round}`, setup, sink, holdsAll(`m${round}-*`));
          await fetch(`${url}/m${round}-*`, { method: 'DELETE' });
          const dir = mkdtempSync(join(setup.dir, 'rsyslog-'));
          writeFileSync(join(dir, 'conf'), rsyslogConfig(setup, dir, port, `r${round}`));
          const peer = spawn('rsyslogd', ['-n', '-f', join(dir, 'conf'), '-i', join(dir, 'pid')], { stdio: 'inherit' });
          await timed(`omelasticsearch, ${round}`, setup, holdsAll(`r${round}`)).finally(() => peer.kill('SIGKILL'));
          await fetch(`${url}/r${round}`, { method: 'DELETE' });
        }
      }),
  ],
  hbase: [
    200_000,
    (setup) =>
      withFake(new FakeHBase(), (hbase) => {
        const sink = {
          type: 'hbase',
          restUrl: hbase.url,
          table: 'logs',
          columnFamily: 'f',
          batchSize: setup.batchSize,
        };
        return drain('hbase, into a fake', setup, sink, () => hbase.counter() === setup.events);
      }),
  ],
  solr: [
    200_000,
    (setup) =>
      withFake(new FakeSolr(), (solr) => {
        const sink = { type: 'morphline_solr', morphlineFile: MORPHLINE, batchSize: setup.batchSize };
        sink['morphlineVariable.SOLR_LOCATOR.solrUrl'] = solr.coreUrl;
        return drain('solr, into a fake', setup, sink, () => solr.documents.size === setup.events);
      }),
  ],
  morphline: [
    1_000_000,
    (setup) => {
      const interceptor = { type: 'morphline', morphlineFile: MORPHLINE, morphlineId: 'levels' };
      const lines = new Lines(join(setup.dir, 'out'));
      const source = { interceptors: 'i', ...under('interceptors.i', interceptor) };
      return drain('morphline interceptor', setup, lines.sink, () => lines.count() === setup.events, source);
    },
  ],
  dataset: [
    500_000,
    async (setup) => {
      const avroFile = join(setup.dir, 'input.avro');
      const schema = readFileSync(join(DATASETS, 'default/lines/.metadata/schemas/1.avsc'), 'utf8');
      const texts = readFileSync(setup.input, 'utf8').split('\n', setup.events);
      const records = texts.map((text, index) => ({ time: 1.7e12 + index * 1000, text }));
      await pipeline(records, new avro.streams.BlockEncoder(JSON.parse(schema)), createWriteStream(avroFile));
      utimesSync(avroFile, 0, 0);
      for (const format of ['avro', 'parquet']) {
        const dir = join(setup.dir, format);
        cpSync(DATASETS, dir, { recursive: true });
        appendFileSync(join(dir, 'default/lines/.metadata/descriptor.properties'), `format=${format}\n`);
        cpSync(avroFile, join(dir, 'in/input.avro'), { preserveTimestamps: true });
        const source = {
          type: 'spooldir',
          spoolDir: join(dir, 'in'),
          deserializer: 'AVRO',
          batchSize: setup.batchSize,
        };
        const sink = { type: 'dataset', 'kite.dataset.uri': `dataset:file:${dir}/default/lines`, 'kite.stateDir': dir };
        const flow = oneFlow({ ...source, 'deserializer.schemaType': 'LITERAL' }, memoryChannel(setup), sink);
        const agent = new AgentProcess(dir, 'a1', flow);
        // Stopping gives every file its final form.
        const isDone = () =>
          agent.assertRunning() ?? (existsSync(join(dir, 'in/input.avro.COMPLETED')) && agent.stop());
        await timed(`dataset, ${format}`, setup, isDone).finally(() => agent.kill());
        const files = filesIn(join(dir, 'default/lines'));
        if (files.length === 0 || files.some((file) => !file.endsWith(format))) throw new Error(agent.recentOutput);
      }
    },
  ],
  irc: [
    50_000,
    (setup) =>
      withService('ngircd', async (port) => {
        const user = await listen(port, '#bench');
        const sink = { type: 'irc', hostname: '127.0.0.1', port, nick: 'bench', chan: 'bench' };
        await drain('irc, heard by a second user', setup, sink, () => user.said.length >= setup.events);
        user.close();
      }),
  ],
  twitter: [
    200_000,
    (setup) =>
      withFake(new FakeX(), async (x) => {
        const lines = new Lines(join(setup.dir, 'out'));
        const source = { type: 'twitter', format: 'json', apiUrl: x.url, bearerToken: TOKEN };
        const posts = Array.from({ length: setup.events }, (_, index) => x.post(`${index} ${'word '.repeat(30)}`));
        const agent = new AgentProcess(setup.dir, 'a1', oneFlow(source, memoryChannel(setup), lines.sink));
        await until(() => x.stream);
        x.stream.response.write(posts.map((post) => x.lineOf(post)).join(''));
        await timed('twitter, from a fake', setup, () => lines.count() === setup.events).finally(() => agent.kill());
      }),
  ],
};

const [name, events, batchSize = 1000] = process.argv.slice(2);
if (!Object.hasOwn(BENCHMARKS, name)) throw new Error(`Name one of ${Object.keys(BENCHMARKS).join(', ')}.`);
await inScratch(undefined, async (dir) => {
  const [defaultEvents, run] = BENCHMARKS[name];
  const sizes = { events: Number(events ?? defaultEvents), batchSize: Number(batchSize), capacity: 100_000 };
  const setup = { dir, input: join(dir, 'input'), ...sizes };
  writeInput(setup.input, setup);
  await run(setup);
});
