import { Semaphore } from '../../../../native-free/async/semaphore.ts';
import { runOnHelper } from '../../../../native-free/limits/helper-threads.ts';
import type { FileSystem } from '../../../clients/file-systems/file-system.ts';
import { overriding } from '../../../engines/buckets/overriding.ts';
import { maxConversions } from '../../../engines/parquet-files/limits.ts';
import { codeOf } from '../../../errors.ts';
import type { ParquetJob } from './parquet-job.ts';

/** A file is converted in memory. With the largest record after it, it is still one that can be read whole. */
export const MAX_STAGED_BYTES = 32 << 20;
export const MAX_RECORD_BYTES = 16 << 20;

/**
 * A Parquet file cannot be read before it is closed, so events would be safe only then. They are written to an Avro
 * file instead, and the file system that this returns turns that into Parquet when it is given its final name.
 */
export function publishingParquet(fs: FileSystem, compression: string): FileSystem {
  const filename = new URL('./parquet-job.js', import.meta.url).href;
  // Files wait for their turn on disk, not in memory.
  const conversions = new Semaphore(maxConversions());
  let isClosed = false;

  const convert = async (path: string, finalPath: string): Promise<void> => {
    const job: ParquetJob = { avroFile: await fs.read(path), compression };
    const parquet = await runOnHelper<Uint8Array[]>(filename, job);
    // A successor may be converting the same file by now.
    if (isClosed) throw new Error('the sink has closed');
    const draft = `${path}2`;
    if ((await fs.recover(draft)) !== undefined) await fs.discard(draft);
    const file = await fs.create(draft);
    await Promise.all([file.write(parquet), file.close()]);
    await fs.publish(draft, finalPath).catch((error) => {
      // Names hold a UUID, so the file is from an earlier attempt at the same job.
      if (codeOf(error) !== 'EEXIST') throw error;
      return fs.discard(draft);
    });
    await fs.discard(path);
  };

  return overriding(fs, {
    async publish(path, finalPath) {
      // A restart also finishes the files of the error dataset.
      if (!finalPath.endsWith('.parquet')) return fs.publish(path, finalPath);
      await conversions.take();
      await convert(path, finalPath).finally(() => conversions.giveBack());
    },
    close() {
      fs.close();
      isClosed = true;
    },
  });
}
