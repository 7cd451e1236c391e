// The survey's rows for the dataset sink on the local disk, fed by spooldir from an Avro file. The clock runs until the
// agent has stopped, which gives every file its final form.
//   node dist/bench/dataset.js [PATTERN] [--logs DIR]
import { appendFileSync, cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { AgentProcess } from '../src/workloads/agent-process.ts';
import { outputFiles } from '../src/workloads/output.ts';
import { memoryChannel, oneFlow } from '../src/workloads/parts.ts';
import { whenStarted } from '../src/workloads/run.ts';
import { avroField } from './survey/decoders.ts';
import { type Decoder, expectedOf, readBack } from './survey/destinations.ts';
import { printRows, type Row } from './survey/grid.ts';
import { spooledAvro } from './survey/variations.ts';
import { example, numberOf } from './survey/vary.ts';

const DATASET = example('datasets/default/lines');
const SCHEMA = JSON.parse(readFileSync(join(DATASET, '.metadata/schemas/1.avsc'), 'utf8'));

const recordOf = (text: string): object => ({ time: 1.7e12 + numberOf(text) * 1000, text });

const parquetTexts: Decoder = async (path) => {
  const rows = await parquetReadObjects({ file: await asyncBufferFromFile(path), columns: ['text'] });
  return Buffer.from(rows.map(({ text }) => `${text}\n`).join(''));
};

const into =
  (format: string, decode: Decoder): Row =>
  async (cell) => {
    const { dir, outputDir, batchSize } = cell;
    const source = { ...(await cell.once(() => spooledAvro(cell, SCHEMA, recordOf))), batchSize };
    const dataset = join(outputDir, 'default/lines');
    cpSync(DATASET, dataset, { recursive: true });
    appendFileSync(join(dataset, '.metadata/descriptor.properties'), `format=${format}\n`);
    const sink = {
      type: 'dataset',
      'kite.dataset.uri': `dataset:file:${dataset}`,
      'kite.stateDir': dir,
      'kite.batchSize': batchSize,
    };
    const agent = new AgentProcess(dir, 'a1', oneFlow(source, memoryChannel(cell), sink));
    try {
      await whenStarted([agent]);
      const startMs = performance.now();
      for (; !existsSync(join(dir, 'in/input.COMPLETED')); await sleep(5)) agent.assertRunning();
      await agent.stop();
      const seconds = (performance.now() - startMs) / 1000;
      const destination = readBack(cell, async function* () {
        for (const path of outputFiles(dataset)) if (path.endsWith(`.${format}`)) yield decode(path);
      });
      await destination.verify(await expectedOf(cell.input, { unordered: true }), true);
      return cell.events / seconds;
    } finally {
      await agent.kill();
    }
  };

await printRows(
  { 'dataset sink, Avro': into('avro', avroField('text')), 'dataset sink, Parquet': into('parquet', parquetTexts) },
  { events: 256_000, bytes: 80e6 },
);
