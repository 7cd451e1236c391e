// The Kafka sink and source against kcat, on the mock cluster or on the one that KAFKA_TEST_BROKERS names.
//   node dist/bench/kafka.js
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { AgentProcess } from '../src/bench/agent-process.ts';
import { writeInput } from '../src/bench/input.ts';
import { oneFlow } from '../src/bench/parts.ts';
import { inScratch } from '../src/bench/scratch.ts';
import { Cluster } from '../src/protocols/kafka/cluster.ts';
import { ListOffsets } from '../src/protocols/kafka/messages.ts';
import * as bench from './brokers/support.ts';

const PRODUCED = 4_000_000;
/** The mock keeps 5 MB of a partition, so what is consumed is spread over many. */
const PER_PARTITION = 25_000;
const PARTITIONS = [0, 1, 2, 3];
const RUN = `bench-${Date.now()}`;
const TOPICS = Array.from({ length: 24 }, (_, index) => `${RUN}-${index}`);
/** With its default queues kcat would pause for want of room. */
const ROOMY = [
  'queue.buffering.max.messages=10000000',
  'queued.min.messages=10000000',
  'queued.max.messages.kbytes=2000000',
];

async function recordsIn(cluster: Cluster, topic: string): Promise<number> {
  const described = (await cluster.describe([topic])).get(topic);
  let records = 0;
  for (const partition of described?.leaders.keys() ?? []) {
    const topics = [{ topic, partitions: [{ partition, timestamp: -1 }] }];
    const leader = cluster.connection(cluster.leaderOf({ topic, partition }, described), 'query');
    const response = await leader.request(ListOffsets, { replicaId: -1, readCommitted: false, topics });
    records += response.topics[0].partitions[0].offset;
  }
  return records;
}

async function produce(dir: string, brokers: string, kcat: string[]): Promise<void> {
  const input = join(dir, 'input');
  writeInput(input, { events: PRODUCED, lineBytes: bench.LINE_BYTES });
  const [host, port] = brokers.split(',')[0].split(':');
  const timeouts = { connectTimeoutMs: 10_000, requestTimeoutMs: 30_000 };
  const plain = { clientId: 'bench', tls: undefined, credentials: undefined, mayCreateTopics: true };
  const cluster = new Cluster({ servers: [{ host, port: Number(port) }], ...timeouts, ...plain });
  const secondsFor = (topic: string): Promise<number> => bench.secondsUntil(PRODUCED, () => recordsIn(cluster, topic));

  const exited = once(spawn('kcat', [...kcat, '-P', '-t', `${RUN}-kcat`, '-l', input], { stdio: 'inherit' }), 'exit');
  const theirs = await secondsFor(`${RUN}-kcat`);
  await exited;
  bench.printRate('produce: kcat', PRODUCED, theirs);
  for (const [name, flumeBatchSize] of Object.entries({ defaults: '', 'flumeBatchSize-100': 100 })) {
    const topic = `${RUN}-${name}`;
    const sink = { type: 'kafka', 'kafka.bootstrap.servers': brokers, 'kafka.topic': topic, flumeBatchSize };
    const agent = new AgentProcess(dir, name, oneFlow(bench.tailing(dir, name, input), bench.MEMORY, sink));
    const ours = await secondsFor(topic);
    bench.printRate(
      `produce: ${name}`,
      PRODUCED,
      ours,
      `${(theirs / ours).toFixed(2)}x kcat; ${await bench.timeSpent(agent)}`,
    );
  }
  cluster.close();
}

async function consume(dir: string, brokers: string, kcat: string[]): Promise<void> {
  const part = join(dir, 'part');
  writeInput(part, { events: PER_PARTITION, lineBytes: bench.LINE_BYTES });
  for (const topic of TOPICS) {
    for (const partition of PARTITIONS)
      execFileSync('kcat', [...kcat, '-P', '-t', topic, '-p', `${partition}`, '-l', part]);
  }
  const events = TOPICS.length * PARTITIONS.length * PER_PARTITION;
  const out = join(dir, 'kcat');
  mkdirSync(out);
  const args = [...kcat, '-X', 'auto.offset.reset=earliest', '-c', `${events}`, '-G', `${RUN}-kcat`, ...TOPICS];
  const exited = once(spawn('kcat', args, { stdio: ['ignore', openSync(join(out, 'lines'), 'w'), 'inherit'] }), 'exit');
  // Its last buffer is written only when it has left the group.
  const theirs = await bench.secondsUntil(events * (bench.LINE_BYTES + 1) - 65536, () => bench.bytesIn(out));
  await exited;
  bench.printRate('consume: kcat', events, theirs);
  const ours = await bench.raceToFile('consume: defaults', dir, events, {
    type: 'kafka',
    'kafka.bootstrap.servers': brokers,
    'kafka.topics': TOPICS.join(),
    'kafka.consumer.group.id': RUN,
    'kafka.consumer.auto.offset.reset': 'earliest',
  });
  console.log(`consume: ${(theirs / ours).toFixed(2)}x kcat`);
}

await inScratch(undefined, (dir) =>
  bench.withServer('kafka-mock', dir, async ({ KAFKA_BROKERS }) => {
    const brokers = process.env.KAFKA_TEST_BROKERS ?? KAFKA_BROKERS;
    const kcat = ['-b', brokers, '-q', '-X', 'log_level=3', ...ROOMY.flatMap((property) => ['-X', property])];
    await produce(dir, brokers, kcat);
    await consume(dir, brokers, kcat);
  }),
);
