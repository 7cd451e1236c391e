// The survey's row for the hdfs sink on Ceph's S3 gateway, with four files of up to 11 MB, which are read back.
//   node dist/bench/s3.js [--logs DIR]

import { S3Client } from '../src/clients/s3/client.ts';
import { bucketSink } from '../src/workloads/buckets.ts';
import { readBack } from './survey/destinations.ts';
import { printRows, type Row } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

await withServer('s3', async (variables) => {
  const { AWS_ENDPOINT_URL: endpoint, AWS_REGION: region } = variables;
  const credentials = { accessKeyId: variables.AWS_ACCESS_KEY_ID, secretAccessKey: variables.AWS_SECRET_ACCESS_KEY };
  const client = await S3Client.create(
    { name: 'bench', endpoint, region, pathStyle: true, credentials: async () => credentials },
    30_000,
    console.warn,
  );
  await client.send({ method: 'PUT' });

  /** Empties the bucket too, for the next run. */
  async function* objects(): AsyncGenerator<Buffer> {
    const { xml } = await client.send<{ Contents?: { Key: string }[] }>({ method: 'GET', query: { 'list-type': '2' } });
    for (const { Key: key } of xml.Contents ?? []) {
      yield (await client.send({ method: 'GET', key })).body;
      await client.send({ method: 'DELETE', key });
    }
  }

  const row: Row = (cell) => {
    const sink = {
      ...bucketSink(cell),
      'hdfs.path': `s3a://${credentials.accessKeyId}:${credentials.secretAccessKey}@bench/`,
      // The last file must be full too, since its events are delivered only when it rolls.
      'hdfs.rollCount': cell.events / (cell.events % 4 === 0 ? 4 : 2),
      'hadoop.fs.s3a.endpoint': endpoint,
    };
    return rateOf(flowOf(cell, { sink, destination: readBack(cell, objects) }), cell);
  };
  // The gateway has 1 GB, and frees what was deleted only later.
  await printRows({ 'hdfs sink, on S3': row }, { bytes: 45e6 }).finally(() => client.close());
});
