// The survey's rows for the hdfs sink on a one-DataNode cluster. The files are read back through WebHDFS.
//   node dist/bench/hdfs.js [PATTERN] [--logs DIR]
import { gunzipSync } from 'node:zlib';
import { bucketSink } from '../src/workloads/buckets.ts';
import { under } from '../src/workloads/parts.ts';
import type { AgentConfig } from '../src/workloads/workload.ts';
import { readBack } from './survey/destinations.ts';
import { printRows, type Row } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

type Listing = { FileStatuses: { FileStatus: { pathSuffix: string }[] } };

await withServer('hdfs', async ({ HDFS_URL, WEBHDFS_ADDRESSES }, run) => {
  const directory = `http://${WEBHDFS_ADDRESSES}/webhdfs/v1/bench`;
  const clear = (): Promise<Response> => fetch(`${directory}?op=DELETE&recursive=true`, { method: 'DELETE' });

  async function* files(decode: (file: Buffer) => Buffer): AsyncGenerator<Buffer> {
    const { FileStatuses } = (await (await fetch(`${directory}?op=LISTSTATUS`)).json()) as Listing;
    for (const { pathSuffix } of FileStatuses.FileStatus)
      yield decode(Buffer.from(await (await fetch(`${directory}/${pathSuffix}?op=OPEN`)).arrayBuffer()));
  }

  const row =
    (hdfs: AgentConfig, decode = (file: Buffer) => file): Row =>
    (cell) => {
      const sink = { ...bucketSink(cell), ...under('hdfs', { path: `${HDFS_URL}/bench`, ...hdfs }) };
      return rateOf(flowOf(cell, { sink, destination: readBack(cell, () => files(decode)) }), cell).finally(clear);
    };

  // The DataNode is slow until Java has compiled it.
  run('dfs', '-put', process.execPath, '/bench');
  await clear();
  await printRows({
    'hdfs sink, on HDFS': row({}),
    'hdfs sink, on HDFS, gzip': row({ fileType: 'CompressedStream', codeC: 'gzip' }, gunzipSync),
  });
});
