import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { asText, numbered, until } from '../../support/agent.js';
import { awaitRecords, distinct, sorted, withTopic } from './support.js';

const { HDFS_DIR, HDFS_URL } = process.env;
const CONFIG = readFileSync('conf/kafka-hdfs.conf', 'utf8');
const QUICK = 'archive.sources.r1.kafka.consumer.session.timeout.ms = 6000\n';
const TOTAL = 60_000;

async function archived(topic) {
  const args = ['dfs', HDFS_DIR, '-text', `/archive/${topic}/*/*.gz`];
  const { stdout } = await promisify(execFile)('test/services/hdfs.sh', args, { maxBuffer: 1 << 28 }).catch(
    (error) => error,
  );
  return stdout.split('\n').slice(0, -1);
}

withTopic(
  'conf/kafka-hdfs.conf loses no line on its way to HDFS, though both agents are killed',
  async (site, topic) => {
    const start = (name, more = '') =>
      site.start(CONFIG + QUICK + more, { name, env: { WORK: site.dir, KAFKA_TOPIC: topic, HDFS_URL } });
    const write = (from, to) => site.append('logs/app.log', asText(numbered(from, to)));
    site.write('logs/app.log', '');
    const [edge, archive] = await Promise.all([start('edge'), start('archive')]);
    await archive.logs(/Reading t-/);
    write(1, 20_000);
    await awaitRecords(topic, 20_000);
    write(20_001, 40_000);
    await Promise.all([edge.kill(), archive.kill()]);
    write(40_001, TOTAL);

    const agents = await Promise.all([start('edge'), start('archive', 'archive.sinks.k1.hdfs.rollInterval = 1\n')]);
    await agents[1].logs(/Reading t-/);
    await until(
      async () => distinct(await archived(topic)).length >= TOTAL,
      () => agents[1].log,
    );
    for (const agent of agents) await agent.stop();
    const lines = await archived(topic);
    assert.deepEqual(distinct(lines), sorted(numbered(1, TOTAL)));
  },
);
