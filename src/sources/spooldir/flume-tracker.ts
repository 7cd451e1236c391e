import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ByteReader } from '../../../native-free/byte-reader.ts';
import { type Mark, markAt } from './spooled-file.ts';

/** Where Flume stopped in the file that it was reading, if that still waits and has not been replaced since. */
export async function flumePosition(trackerDir: string): Promise<[path: string, mark: Mark] | undefined> {
  const metaPath = join(trackerDir, '.flumespool-main.meta');
  if (!existsSync(metaPath) || statSync(metaPath).size === 0) return undefined;
  const { ContainerReader } = await import('../../protocols/avro-container-reader.ts');
  const fd = openSync(metaPath, 'r');
  try {
    const container = new ContainerReader(fd);
    let offset = 0;
    for (let block = container.blockAt(0); block; block = container.blockAt(block.end)) {
      for (const reader = new ByteReader(block.data); reader.at < reader.end; ) offset = reader.zigzag();
    }
    const path = container.metadata.get('file')?.toString() ?? '';
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && stats.ctimeMs <= statSync(metaPath).mtimeMs ? [path, markAt(offset, stats.ino)] : undefined;
  } finally {
    closeSync(fd);
  }
}
