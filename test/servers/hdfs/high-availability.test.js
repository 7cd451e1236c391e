import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { test } from 'node:test';
import { hdfsSink } from '../../hdfs/support.js';
import { Site } from '../../support/agent.js';
import { Cluster, Load } from './support.js';

const cluster = new Cluster().forThisFile({ HA: '1', DATANODES: '3' });

const startLoad = (t, directory, hdfs, others) =>
  new Load(t, new Site(t), hdfsSink(`hdfs://cluster${directory}`, hdfs, others), cluster.agentOptions).start();

/** The DataNodes of a directory's only block, in the order of its pipeline while it is being written. */
async function nodesOf(directory) {
  const [{ path }] = await cluster.list(directory);
  const { locatedBlocks } = (await (await cluster.web(path, 'GET_BLOCK_LOCATIONS')).json()).LocatedBlocks;
  const argsOf = (node) => fs.readFileSync(`${cluster.env.HADOOP_CONF_DIR}/${node}.args`, 'utf8');
  const nameOf = ({ xferPort }) => ['dn1', 'dn2', 'dn3'].find((node) => argsOf(node).includes(`:${xferPort} `));
  return locatedBlocks[0].locations.map(nameOf);
}

test('a NameNode failover, by order and then by a crash', async (t) => {
  const load = await startLoad(t, '/failover', { rollCount: 5000 }, { 'hadoop.dfs.blocksize': '32k' });
  await load.flows();
  await cluster.run('haadmin', ['-failover', 'nn1', 'nn2']);
  await load.flows(8000);
  await cluster.run('kill', ['nn2']);
  await cluster.run('haadmin', ['-transitionToActive', '--forceactive', 'nn1']);
  await load.flows(8000);
  await load.finish(cluster, '/failover');
});

test('a DataNode killed mid-block is replaced, or done without, in the same file', async (t) => {
  const [two, three] = await Promise.all([
    startLoad(t, '/two', {}, { 'hadoop.dfs.replication': 2 }),
    startLoad(t, '/three'),
  ]);
  await Promise.all([two.flows(), three.flows()]);
  const [victim, survivor] = await nodesOf('/two');
  await cluster.run('kill', [victim]);
  await Promise.all([two.flows(), three.flows()]);
  assert.deepEqual(
    (await nodesOf('/two')).sort(),
    ['dn1', 'dn2', 'dn3'].filter((node) => node !== victim),
  );

  // The replacement now holds the only copy.
  await cluster.run('kill', [survivor]);
  await Promise.all([two.flows(), three.flows()]);
  await Promise.all([two.finish(cluster, '/two'), three.finish(cluster, '/three')]);
  assert.deepEqual([(await cluster.list('/two')).length, (await cluster.list('/three')).length], [1, 1]);
  for (const { agent } of [two, three]) assert.doesNotMatch(agent.log, /Delivery failed/);
});
