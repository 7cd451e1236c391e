// Flows for the components whose output `flume-ng bench` cannot compare line by line. Each varies the tail workload.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bucketSink } from '../../src/bench/buckets.ts';
import { interceptors } from '../../src/bench/intercepted.ts';
import { fileRoll, memoryChannel, oneFlow, taildir, under } from '../../src/bench/parts.ts';
import type { AgentConfig, Setup, Workload } from '../../src/bench/workload.ts';

type Parts = Partial<Record<'source' | 'newSource' | 'channel' | 'sink' | 'rest', AgentConfig>>;

const MORPHLINES = fileURLToPath(new URL('../../../conf/morphlines/logs.hocon', import.meta.url));

function vary(partsOf: (setup: Setup) => Parts): Workload {
  return {
    summary: '',
    prepare(setup) {
      const { source, newSource, channel = memoryChannel(setup), sink = fileRoll(setup), rest } = partsOf(setup);
      return { agents: { a1: { ...oneFlow(newSource ?? { ...taildir(setup), ...source }, channel, sink), ...rest } } };
    },
  };
}

const intercepted = (settings: AgentConfig): Workload => vary(() => ({ source: interceptors(settings) }));

const serialized = (serializer: string): Workload =>
  vary((setup) => ({
    source: { fileHeader: true, byteOffsetHeader: true },
    sink: { ...fileRoll(setup), 'sink.serializer': serializer },
  }));

const hdfs = (settings: AgentConfig): Workload =>
  vary((setup) => ({
    sink: { ...bucketSink(setup), 'hdfs.path': `file://${setup.outputDir}`, ...under('hdfs', settings) },
  }));

const secondSink = (setup: Setup, channel: string): AgentConfig => ({
  sinks: 'k1 k2',
  ...under('sinks.k2', { ...fileRoll(setup), channel }),
});

const grouped = (type: string): Workload =>
  vary((setup) => ({
    rest: {
      ...secondSink(setup, 'c1'),
      sinkgroups: 'g',
      'sinkgroups.g.sinks': 'k1 k2',
      'sinkgroups.g.processor.type': type,
    },
  }));

const selected = (type: string): Workload =>
  vary((setup) => ({
    rest: {
      ...secondSink(setup, 'c2'),
      channels: 'c1 c2',
      ...under('channels.c2', memoryChannel(setup)),
      ...under('sources.r1', { channels: 'c1 c2', 'selector.type': type }),
    },
  }));

const CODECS = ['gzip', 'deflate', 'snappy', 'lz4', 'zstd', 'lzop', 'bzip2'];

export function variations(lineBytes: number): Record<string, Workload> {
  return {
    'seq source': vary(({ batchSize }) => ({ newSource: { type: 'seq', batchSize } })),
    'stress source': vary(({ batchSize }) => ({ newSource: { type: 'stress', size: lineBytes, batchSize } })),
    'taildir, multiline': vary(() => ({
      source: { multiline: true, multilinePattern: '^\\s', multilinePatternBelong: 'next' },
    })),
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
    'morphline interceptor, grok': intercepted({ type: 'morphline', morphlineFile: MORPHLINES, morphlineId: 'levels' }),
    'replicating selector, two channels': selected('replicating'),
    'load_balancing selector': selected('load_balancing'),
    'failover processor': grouped('failover'),
    'load_balance processor': grouped('load_balance'),
    'header_and_text serializer': serialized('header_and_text'),
    'avro_event serializer': serialized('avro_event'),
    'null sink': vary(({ batchSize }) => ({ sink: { type: 'null', batchSize } })),
    'logger sink': vary(() => ({ sink: { type: 'logger' } })),
    'hdfs sink, DataStream': hdfs({}),
    'hdfs sink, SequenceFile': hdfs({ fileType: 'SequenceFile' }),
    ...Object.fromEntries(
      CODECS.map((codeC) => [`hdfs sink, ${codeC}`, hdfs({ fileType: 'CompressedStream', codeC })]),
    ),
  };
}
