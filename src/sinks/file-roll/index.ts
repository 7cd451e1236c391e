import type { Serializer } from '../../component/serializer.ts';
import { defineSink } from '../../component/sink.ts';
import { setting } from '../../config/settings.ts';
import { messageOf } from '../../errors.ts';
import { fileNames } from './names.ts';
import { RollingFile } from './rolling-file.ts';

const PATH_MANAGERS = ['DEFAULT', 'ROLLTIME'] as const;

export default defineSink({
  type: 'file_roll',
  aliases: ['org.apache.flume.sink.RollingFileSink'],
  summary: 'Writes events to local files, starting a new file on a timer. An interval without events leaves no file.',
  settings: {
    directory: setting.path('sink.directory', { doc: 'Where the files go. It is created if need be.' }),
    rollSeconds: setting.int('sink.rollInterval', { default: 30, min: 0, doc: 'Seconds per file; 0 never rolls.' }),
    batchSize: setting.batchSize('sink.batchSize', {
      default: 100,
      doc: 'Checked, but one write may cover many batches.',
    }),
    serializer: setting.component<Serializer>('serializer', 'sink.serializer', { default: 'TEXT', doc: 'The format.' }),
    naming: setting.group({
      pathManager: setting.choice('sink.pathManager', PATH_MANAGERS, {
        default: 'DEFAULT',
        doc: 'Names files by the start time in milliseconds, or by the time of each roll.',
      }),
      prefix: setting.string('sink.pathManager.prefix', { default: '', doc: 'The start of each name.' }),
      extension: setting.string('sink.pathManager.extension', { default: '', doc: 'Added after a dot.' }),
    }),
  },
  async create({ directory, rollSeconds, serializer, naming }, context) {
    const file = new RollingFile(directory, fileNames(naming), await context.create(serializer), context.durable);
    let writing: Promise<unknown> = Promise.resolve();
    const rollOnTime = async (): Promise<void> => {
      for (
        await context.sleep(rollSeconds * 1000);
        !context.stopping.aborted;
        await context.sleep(rollSeconds * 1000)
      ) {
        writing = writing
          .then(() => file.roll())
          .catch((error) => context.log.error(`Rolling failed: ${messageOf(error)}`));
      }
    };
    if (rollSeconds > 0) void rollOnTime();
    return {
      deliver({ batches }) {
        const written = writing.then(() => file.append(batches));
        writing = written.catch(() => {});
        return written;
      },
      close: () => writing.then(() => file.roll()),
    };
  },
});
