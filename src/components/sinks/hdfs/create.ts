import { MAX_TIMER_MS } from '../../../../native-free/async/clock.ts';
import { lendLogin } from '../../../clients/file-systems/hadoop-user.ts';
import { type Location, openLocation } from '../../../clients/file-systems/location.ts';
import type { Launch } from '../../../config/topology.ts';
import type { Serializer } from '../../../contracts/serializer.ts';
import type { Sink, SinkContext } from '../../../contracts/sink.ts';
import { type BucketOptions, BucketSink } from '../../../engines/buckets/bucket-sink.ts';
import type { FileFormat } from '../../../engines/buckets/format.ts';
import { filesOfNotes } from '../../../engines/buckets/journal-format.ts';
import type { Naming } from '../../../engines/buckets/names.ts';
import { ESCAPE, Escapes } from '../../../engines/escapes/index.ts';
import { convertInMemory } from '../../../engines/parquet-files/in-memory.ts';
import { STAGED_BATCHES } from '../../../engines/parquet-files/staged-batches.ts';
import { stagingForParquet } from '../../../engines/parquet-files/staging.ts';
import type { Log } from '../../../observe/log.ts';
import { CODECS } from './codecs.ts';
import { lazyConverter } from './parquet.ts';
import type { HdfsSettings } from './settings.ts';

const timeoutOf = ({ callTimeoutMs }: HdfsSettings): number =>
  callTimeoutMs > 0 ? Math.min(callTimeoutMs, MAX_TIMER_MS) : MAX_TIMER_MS;

/** The directories before the first escape, which no event can leave, and the rest. */
function splitAtEscapes(path: string): [fixed: string, varying: string] {
  const firstEscape = path.search(ESCAPE);
  const end = firstEscape < 0 ? path.length : path.lastIndexOf('/', firstEscape) + 1;
  return [path.slice(0, end), path.slice(end)];
}

export function locate(settings: HdfsSettings, launch: Launch, log: Log, synced: boolean): Promise<Location> {
  const { address, hadoop, proxyUser, kerberos, minReplicas } = settings;
  const options = { launch, log, synced, hadoop, proxyUser, kerberos, minReplicas, timeoutMs: timeoutOf(settings) };
  return openLocation({ ...address, path: splitAtEscapes(address.path)[0] }, options);
}

async function formatOf(
  settings: HdfsSettings,
  context: SinkContext,
): Promise<FileFormat & Pick<Serializer, 'splitBy'>> {
  const { fileType, codec, writeFormat } = settings;
  if (fileType === 'Parquet') return STAGED_BATCHES;
  if (fileType === 'SequenceFile') {
    const { sequenceFile } = await import('./sequence-file.ts');
    return sequenceFile(writeFormat.toLowerCase() === 'text' ? 'Text' : 'Writable', codec && CODECS[codec]);
  }
  const serializer = await context.create(settings.serializer);
  if (!codec) return serializer;
  const { compressedStream } = await import('./compressed-stream.ts');
  return { ...compressedStream(serializer, codec), splitBy: serializer.splitBy };
}

function affixesOf(settings: HdfsSettings): Pick<Naming, 'suffix' | 'inUsePrefix' | 'inUseSuffix'> {
  const { fileType, fileSuffix, codec, inUsePrefix, inUseSuffix, emptyInUseSuffix } = settings;
  // Open Parquet files are always hidden. They keep an in-use suffix, so that recovery can tell them from finished ones.
  if (fileType === 'Parquet') return { suffix: fileSuffix ?? '.parquet', inUsePrefix: '', inUseSuffix: '.tmp' };
  const suffix = fileSuffix ?? (codec ? CODECS[codec].extension : '');
  return { suffix, inUsePrefix, inUseSuffix: emptyInUseSuffix ? '' : inUseSuffix };
}

export async function createHdfsSink(settings: HdfsSettings, context: SinkContext): Promise<Sink> {
  const { launch, log, durable, meter } = context;
  const { address } = settings;
  lendLogin(settings.kerberos);
  const format = await formatOf(settings, context);
  const varying = splitAtEscapes(address.path)[1];
  const escapes = await Escapes.compile(`${varying}/${settings.filePrefix}`, {
    ...settings.time,
    splitBy: format.splitBy,
    undated: meter.counter('MissingTimestampCount'),
  });
  const location = await locate(settings, launch, log, durable);
  const { fs, path, reason } = location;
  if (reason)
    log.info(`The path ${address.path} is on ${fs.uri === 'file://' ? 'the local disk' : fs.uri}: ${reason}.`);

  const notesBelow = fs.notesBelow?.bind(fs);
  const converter = lazyConverter(settings, location, varying, log);
  const isParquet = settings.fileType === 'Parquet';
  if (isParquet && notesBelow && !fs.objects)
    throw new Error('Parquet cannot go to S3 through a choice of viewfs links.');
  const atLeastZero = (value: number): number => Math.max(0, value);
  const options: BucketOptions = {
    fs: notesBelow ? fs : stagingForParquet(fs, converter, isParquet),
    format: isParquet
      ? { ...format, encodeWhole: async (batches) => convertInMemory(await converter(), batches) }
      : format,
    partition: (batch) => escapes.partition(batch),
    search: notesBelow && ((runs, signal) => filesOfNotes(notesBelow(path, signal), runs)),
    naming: {
      directory: path,
      headerFreeLevels: varying.includes('%{') ? varying.split('%{')[0].split('/').length - 1 : undefined,
      ...affixesOf(settings),
    },
    rolling: {
      intervalMs: atLeastZero(settings.rollSeconds * 1000),
      idleMs: atLeastZero(settings.idleSeconds * 1000),
      bytes: atLeastZero(settings.rollSize),
      events: atLeastZero(settings.rollCount),
    },
    maxOpenFiles: settings.maxOpenFiles,
    closeRetries: { tries: atLeastZero(settings.closeTries), intervalMs: settings.retrySeconds * 1000 },
    closeTimeoutMs: timeoutOf(settings),
    stateDir: settings.stateDir,
    path: address.path,
  };
  if (!fs.objects) return BucketSink.open(options, context);
  const { ObjectSink } = await import('../../../engines/buckets/object-sink.ts');
  return ObjectSink.open(fs.objects, options, context);
}
