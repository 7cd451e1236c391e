// Rows for the components that no named workload covers. Those that are newer than 0.2.0 are in additions.ts.
import { createWriteStream, mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import avsc from 'avsc';
import { bucketSink } from '../../src/workloads/buckets.ts';
import { type Expectation, linesIn } from '../../src/workloads/digest.ts';
import { WORKLOADS } from '../../src/workloads/index.ts';
import { interceptors } from '../../src/workloads/intercepted.ts';
import { convertInput, fileRoll, memoryChannel, under } from '../../src/workloads/parts.ts';
import type { AgentConfig, Setup } from '../../src/workloads/workload.ts';
import type { Cell, Row } from './cell.ts';
import { avroField, CODECS, sequenceFile } from './decoders.ts';
import { copiesIn, counted, type Decoder, decoded } from './destinations.ts';
import { rateOf, rowOf } from './rates.ts';
import { example, flowOf, intercepted, numberOf, serialized, type Variation, vary } from './vary.ts';

const hdfs = (settings: AgentConfig, decode?: Decoder): Row =>
  vary((cell) => ({
    sink: { ...bucketSink(cell), 'hdfs.path': `file://${cell.outputDir}`, ...under('hdfs', settings) },
    destination: decode && decoded(cell, decode),
  }));

function rollInto(cell: Cell, name: string): AgentConfig {
  const outputDir = join(cell.outputDir, name);
  mkdirSync(outputDir);
  return fileRoll({ ...cell, outputDir });
}

const grouped = (type: string): Row =>
  vary((cell) => ({
    sink: rollInto(cell, 'k1'),
    rest: {
      sinks: 'k1 k2',
      ...under('sinks.k2', { ...rollInto(cell, 'k2'), channel: 'c1' }),
      sinkgroups: 'g',
      ...under('sinkgroups.g', { sinks: 'k1 k2', 'processor.type': type }),
    },
    unordered: type === 'load_balance',
  }));

/** Two channels with a sink each. */
export function selected(cell: Cell, selector: AgentConfig, channelOf = (_: string) => memoryChannel(cell)): Variation {
  const isCopied = selector.type === 'replicating';
  return {
    channel: channelOf('c1'),
    sink: rollInto(cell, 'k1'),
    rest: {
      sinks: 'k1 k2',
      channels: 'c1 c2',
      ...under('sinks.k2', { ...rollInto(cell, 'k2'), channel: 'c2' }),
      ...under('channels.c2', channelOf('c2')),
      ...under('sources.r1', { channels: 'c1 c2', ...under('selector', selector) }),
    },
    unordered: !isCopied,
    destination: isCopied ? copiesIn(join(cell.outputDir, 'k1'), join(cell.outputDir, 'k2')) : undefined,
  };
}

/** The request of `http-single`, which these handlers take for one event. */
const asRequest: Expectation = (body) => JSON.stringify([{ headers: { app: 'shop', host: 'web-0' }, body }]);

const handled = (handler: string): Row =>
  rowOf(async (cell) => {
    const flow = await WORKLOADS['http-single'].prepare(cell);
    return { ...flow, agents: { a1: { ...flow.agents.a1, 'sources.r1.handler': handler } }, expect: asRequest };
  });

const LINE = avsc.Type.forSchema({ type: 'record', name: 'Line', fields: [{ name: 'text', type: 'string' }] });

const asDatum: Expectation = (line) => LINE.toBuffer({ text: utf8Of(line) }).toString('latin1');

const utf8Of = (latin1: string): string => Buffer.from(latin1, 'latin1').toString();

/** A spooldir source whose one file is an Avro container, with a record for each line. */
export async function spooledAvro(
  { dir, input, batchSize }: Setup,
  schema: avsc.Schema = LINE,
  recordOf = (text: string): object => ({ text }),
): Promise<AgentConfig> {
  const spoolDir = join(dir, 'in');
  const path = join(spoolDir, 'input');
  mkdirSync(spoolDir);
  const encoder = new avsc.streams.BlockEncoder(schema);
  const written = pipeline(encoder, createWriteStream(path, { flush: true }));
  for await (const lines of linesIn(input)) for (const line of lines) encoder.write(recordOf(utf8Of(line)));
  encoder.end();
  await written;
  utimesSync(path, 0, 0);
  return { type: 'spooldir', spoolDir, batchSize, deserializer: 'AVRO', 'deserializer.schemaType': 'LITERAL' };
}

export async function spooled(setup: Setup, convert: (line: string) => string): Promise<AgentConfig> {
  const spoolDir = await convertInput(setup, convert);
  utimesSync(join(spoolDir, 'input'), 0, 0);
  return { type: 'spooldir', spoolDir, batchSize: setup.batchSize };
}

const blobs = vary(async (cell) => {
  const fitted = (line: string): string => line.padEnd(cell.lineBytes).slice(0, cell.lineBytes - 1);
  return {
    newSource: await spooled(cell, fitted),
    source: { deserializer: 'blob', 'deserializer.maxBlobLength': cell.lineBytes },
    expect: (line) => `${fitted(line)}\n`,
  };
});

const stress = vary(({ events, lineBytes, batchSize }) => {
  const body = '\x7f'.repeat(lineBytes);
  return { newSource: { type: 'stress', size: lineBytes, maxTotalEvents: events, batchSize }, expect: () => body };
});

const logger: Row = (cell) => {
  let logged = 0;
  const onLaunch: Variation['onLaunch'] = ({ child }) => {
    createInterface({ input: child.stdout as Readable }).on('line', (line) => {
      if (line.includes('] Event: { headers:')) logged++;
    });
  };
  return rateOf(flowOf(cell, { sink: { type: 'logger' }, onLaunch, destination: counted(() => logged) }), cell);
};

const maskCards: Expectation = (line) => line.replace(/\b\d{12}(\d{4})\b/g, '************$1');

export const VARIATIONS: Readonly<Record<string, Row>> = {
  'seq source': vary(({ events, batchSize }) => ({
    newSource: { type: 'seq', totalEvents: events, batchSize },
    expect: (line) => `${numberOf(line)}`,
  })),
  'stress source': stress,
  'AVRO deserializer': vary(async (cell) => ({ newSource: await spooledAvro(cell), expect: asDatum })),
  'blob deserializer': blobs,
  'blob handler': handled('blob'),
  'plain_blob handler': handled('plain_blob'),
  'pseudo-transaction channel': vary(({ capacity }) => ({
    channel: { type: 'org.apache.flume.channel.PseudoTxnMemoryChannel', capacity },
  })),
  'spillable channel': vary(({ dir }) => ({
    channel: { type: 'SPILLABLEMEMORY', checkpointDir: join(dir, 'checkpoint'), dataDirs: join(dir, 'data') },
  })),
  'jdbc channel, SQLite': vary(({ dir }) => ({
    channel: { type: 'jdbc', 'driver.url': `jdbc:sqlite:${join(dir, 'channel.db')}` },
  })),
  'remove_header interceptor': vary(() => ({
    source: { fileHeader: true, ...interceptors({ type: 'remove_header', withName: 'file' }) },
  })),
  'UUID interceptor': intercepted({ type: 'uuid' }),
  'morphline interceptor, grok': intercepted({
    type: 'morphline',
    morphlineFile: example('morphlines/logs.hocon'),
    morphlineId: 'levels',
  }),
  'plugin selector, by-key': vary((cell) => selected(cell, { type: example('plugins/by-key.js'), header: 'host' })),
  'replicating selector, two channels': vary((cell) => selected(cell, { type: 'replicating' })),
  'load_balancing selector': vary((cell) => selected(cell, { type: 'load_balancing' })),
  'failover processor': grouped('failover'),
  'load_balance processor': grouped('load_balance'),
  'header_and_text serializer': serialized(
    { 'sink.serializer': 'header_and_text' },
    (line, offset) => `{byteoffset=${offset}} ${line}`,
  ),
  'avro_event serializer': vary((cell) => ({
    source: { byteOffsetHeader: true },
    sink: { ...fileRoll(cell), 'sink.serializer': 'avro_event' },
    destination: decoded(cell, avroField('body')),
  })),
  'avro_datum serializer': vary(async (cell) => ({
    newSource: await spooledAvro(cell),
    sink: { ...fileRoll(cell), 'sink.serializer': 'avro_datum' },
    destination: decoded(cell, avroField('text')),
  })),
  'plugin interceptor, mask-cards': intercepted({ type: example('plugins/mask-cards.js') }, maskCards),
  'plugin serializer, csv': serialized(
    { 'sink.serializer': example('plugins/csv.js'), 'sink.serializer.headers': 'byteoffset' },
    (line, offset) => `${offset === 0 ? '"byteoffset","body"\n' : ''}"${offset}","${line.replaceAll('"', '""')}"`,
  ),
  'plugin sink, append-file': vary(({ outputDir, batchSize }) => ({
    sink: { type: example('plugins/append-file.js'), file: join(outputDir, 'out'), batchSize },
  })),
  'logger sink': logger,
  'hdfs sink, DataStream': hdfs({}),
  'hdfs sink, SequenceFile': hdfs({ fileType: 'SequenceFile' }, sequenceFile),
  ...Object.fromEntries(
    Object.entries(CODECS).map(([codeC, decode]) => [
      `hdfs sink, ${codeC}`,
      hdfs({ fileType: 'CompressedStream', codeC }, decode),
    ]),
  ),
};
