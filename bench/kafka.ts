// The survey's rows for Kafka, beside kcat's. They run on the mock cluster, or on the one that KAFKA_TEST_BROKERS
// names, which must create topics of four partitions on first use.
//   node dist/bench/kafka.js [PATTERN] [--logs DIR]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from '../src/clients/kafka/cluster.ts';
import { ListOffsets } from '../src/clients/kafka/messages.ts';
import { divideInput, oneFlow, taildir } from '../src/workloads/parts.ts';
import { counted, type Destination } from './survey/destinations.ts';
import { type Cell, printRows, type Row } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

const PARTITIONS = 4;
/** The mock keeps 5 MB of a partition, so what is consumed is spread over many. */
const TOPICS = 32;
const MOST_CONSUMED_BYTES = 400e6;
const [LATEST, EARLIEST] = [-1, -2];
const RUN = `bench-${Date.now()}`;
/** With its default queues kcat pauses for want of room. */
const ROOMY = [
  'queue.buffering.max.messages=10000000',
  'queued.min.messages=10000000',
  'queued.max.messages.kbytes=2000000',
].flatMap((property) => ['-X', property]);

let serial = 0;
const newName = (): string => `${RUN}-${serial++}`;

async function surveyOn(brokers: string): Promise<void> {
  const [host, port] = brokers.split(',')[0].split(':');
  const timeouts = { connectTimeoutMs: 10_000, requestTimeoutMs: 30_000 };
  const plain = { clientId: 'bench', tls: undefined, credentials: undefined, mayCreateTopics: true };
  const cluster = new Cluster({ servers: [{ host, port: Number(port) }], ...timeouts, ...plain });
  const kafka = { type: 'kafka', 'kafka.bootstrap.servers': brokers };
  const kcatFlags = ['-b', brokers, '-q', '-X', 'log_level=3'];

  async function sumOfOffsets(topic: string, timestamp: number): Promise<number> {
    const described = (await cluster.describe([topic])).get(topic);
    let records = 0;
    for (const partition of described?.leaders.keys() ?? []) {
      const topics = [{ topic, partitions: [{ partition, leaderEpoch: -1, timestamp }] }];
      const leader = cluster.connection(cluster.leaderOf({ topic, partition }, described), 'query');
      const response = await leader.request(ListOffsets, { replicaId: -1, readCommitted: false, topics });
      records += Math.max(0, response.topics[0].partitions[0].offset);
    }
    return records;
  }
  /** The mock has dropped most of the records, so only their number is known. */
  const recordsIn = (topic: string): Destination => counted(() => sumOfOffsets(topic, LATEST));

  const filled = new Map<string, string[]>();
  async function topicsWith(cell: Cell): Promise<string[]> {
    const topics = filled.get(cell.input) ?? Array.from({ length: TOPICS }, newName);
    if (filled.has(cell.input)) return topics;
    const parts = await divideInput(cell, TOPICS * PARTITIONS);
    for (const [index, part] of readdirSync(parts).entries()) {
      const place = ['-t', topics[index % TOPICS], '-p', `${Math.floor(index / TOPICS) % PARTITIONS}`];
      execFileSync('kcat', [...kcatFlags, '-P', ...place, '-l', join(parts, part)]);
    }
    // A consumer would wait for them, and the wait would count as its time.
    for (const topic of topics)
      if ((await sumOfOffsets(topic, EARLIEST)) > 0) throw new Error(`the cluster has dropped records of ${topic}`);
    filled.set(cell.input, topics);
    return topics;
  }

  function rateOfKcat(cell: Cell, flags: string[], destination?: Destination): Promise<number> {
    let close = async (): Promise<void> => {};
    const drive = async (): Promise<void> => {
      const output = openSync(join(cell.outputDir, 'lines'), 'w');
      const kcat = spawn('kcat', [...kcatFlags, ...(cell.isTuned ? ROOMY : []), ...flags], {
        stdio: ['ignore', output, 'inherit'],
      });
      closeSync(output);
      const closed = once(kcat, 'close');
      close = async () => void (kcat.kill('SIGKILL') && (await closed));
    };
    return rateOf({ agents: {}, drive, close: () => close(), destination, unordered: true, isSlowToStart: true }, cell);
  }

  const producers: Record<string, Row> = {
    'kafka sink'(cell) {
      const topic = newName();
      const sink = { ...kafka, 'kafka.topic': topic, flumeBatchSize: cell.batchSize };
      return rateOf(flowOf(cell, { sink, destination: recordsIn(topic) }), cell);
    },
    'kafka channel, writing'(cell) {
      const topic = newName();
      const { sinks, ...a1 } = oneFlow(taildir(cell), { ...kafka, 'kafka.topic': topic }, {});
      return rateOf({ agents: { a1 }, destination: recordsIn(topic) }, cell);
    },
    '*kcat*, producing'(cell) {
      const topic = newName();
      return rateOfKcat(cell, ['-P', '-t', topic, '-l', cell.input], recordsIn(topic));
    },
  };
  const consumers: Record<string, Row> = {
    async 'kafka source'(cell) {
      const group = { 'kafka.consumer.group.id': newName(), 'kafka.consumer.auto.offset.reset': 'earliest' };
      const newSource = { ...kafka, ...group, 'kafka.topics': (await topicsWith(cell)).join() };
      return rateOf(flowOf(cell, { newSource, unordered: true, isSlowToStart: true }), cell);
    },
    async '*kcat*, consuming'(cell) {
      // Unless it exits at the end, it holds back the last of its output.
      return rateOfKcat(cell, ['-e', '-X', 'auto.offset.reset=earliest', '-G', newName(), ...(await topicsWith(cell))]);
    },
  };
  await printRows(producers)
    .then(() => printRows(consumers, { bytes: MOST_CONSUMED_BYTES }))
    .finally(() => cluster.close());
}

const { KAFKA_TEST_BROKERS } = process.env;
if (KAFKA_TEST_BROKERS) await surveyOn(KAFKA_TEST_BROKERS);
else await withServer('kafka-mock', ({ KAFKA_BROKERS }) => surveyOn(KAFKA_BROKERS));
