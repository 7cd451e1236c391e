import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { MAX_TIMER_MS } from '../../../native-free/clock.ts';
import { Doorbell } from '../../../native-free/doorbell.ts';
import { defineSource, type Source, type SourceContext } from '../../component/source.ts';
import { charsetSetting } from '../../config/charset.ts';
import { parseInteger, setting } from '../../config/settings.ts';
import { pollingBackoffSetting, readBatchSizeSetting } from '../../config/source-settings.ts';
import { messageOf } from '../../errors.ts';
import type { Lock } from '../../io/journal-claim.ts';
import { fileGroupsSetting } from './file-groups.ts';
import { multilineSettings } from './multiline.ts';
import { claimPositionFile, positionFileSetting } from './position-file.ts';
import { Positions } from './positions.ts';
import { Tailer, type TailSettings } from './tailer.ts';

/** The agent counts as started once the files are known, unless looking into archives takes longer than this. */
const FIRST_SCAN_WAIT_MS = 2000;

export default defineSource({
  type: 'TAILDIR',
  aliases: ['org.apache.flume.source.taildir.TaildirSource'],
  summary: 'Follows growing files through rotation and truncation, and makes an event of each line.',
  settings: {
    groups: fileGroupsSetting,
    positionFile: positionFileSetting,
    rotatedDirectories: setting.custom(
      'rotatedDirs',
      'list',
      {
        optional: true,
        doc: 'More directories to look in for rotated files, such as an `olddir` that is far from the logs.',
      },
      (text) => text.split(/[\s,]+/).map((directory) => resolve(directory)),
    ),
    charset: charsetSetting('inputCharset', {
      optional: true,
      doc: 'The encoding of files that have no byte order mark. Events are UTF-8. Unset, bytes pass unchanged.',
    }),
    skipToEnd: setting.boolean('skipToEnd', {
      default: false,
      doc: 'At start, skip what is in files that have no position, unless they succeed one that has or appeared during a reload.',
    }),
    idleMs: setting.int('idleTimeout', {
      default: 120000,
      min: 0,
      max: MAX_TIMER_MS,
      doc: 'Milliseconds after which a quiet file is closed.',
    }),
    saveMs: setting.int('writePosInterval', {
      default: 3000,
      min: 1,
      doc: 'Milliseconds between writes of the position file.',
    }),
    fileHeader: setting.boolean('fileHeader', { default: false, doc: "Add the file's path as a header." }),
    fileHeaderKey: setting.string('fileHeaderKey', { default: 'file', doc: "That header's name." }),
    byteOffsetHeader: setting.boolean('byteOffsetHeader', {
      default: false,
      doc: "Add the line's offset as `byteoffset`.",
    }),
    batchSize: readBatchSizeSetting(100),
    maxBatchCount: setting.custom(
      'maxBatchCount',
      'number',
      {
        optional: true,
        doc: 'Batches from one file before the next gets its turn. A turn also ends after a quarter of a second.',
      },
      (text) => (parseInteger(text, {}) > 0 ? Number(text) : Number.POSITIVE_INFINITY),
    ),
    multiline: setting.group(multilineSettings),
    cache: setting.ignored(['cachePatternMatching'], 'Directories are watched.'),
    backoff: pollingBackoffSetting,
  },
  check({ groups }, scope) {
    for (const { root } of groups)
      if (!existsSync(root)) scope.warn('filegroups', `looks in ${root}, which does not exist yet.`);
  },
  positionOf: ({ positionFile }) => positionFile.path,
  async create(settings, context) {
    const [path, lock] = await claimPositionFile(settings.positionFile, settings.groups, context);
    try {
      return await follow(path, settings, context, lock);
    } catch (error) {
      lock.release();
      throw error;
    }
  },
});

async function follow(
  path: string,
  settings: TailSettings & { saveMs: number },
  context: SourceContext,
  lock: Lock,
): Promise<Source> {
  const positions = new Positions(path, settings.groups, context);
  positions.journal.open();
  const tailer = new Tailer(settings, positions, context);
  await Promise.race([tailer.firstScan, context.sleep(FIRST_SCAN_WAIT_MS)]);
  const save = (): Promise<void> =>
    positions
      .save()
      .catch((error) => context.log.sparingly('error', 'save', `Positions cannot be saved: ${messageOf(error)}`));
  const closing = new AbortController();
  const saveOnTime = async (): Promise<void> => {
    for (const bell = new Doorbell(closing.signal); !closing.signal.aborted; await bell.wait(settings.saveMs)) {
      tailer.remember();
      await save();
    }
  };
  let saving: Promise<void> = Promise.resolve();
  return {
    run() {
      saving = saveOnTime();
      return tailer.run();
    },
    async close() {
      try {
        closing.abort();
        await saving;
        tailer.close();
        await save();
        positions.journal.close();
      } finally {
        lock.release();
      }
    },
  };
}
