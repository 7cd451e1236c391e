// A file's name starts with a UUID, as in Kite. Most of it is a hash of the run's name, so a run's open files can be
// found even if the record of them is lost.
import { createHash, randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { FileSystem } from '../../../clients/file-systems/file-system.ts';
import type { OpenFile } from '../../../engines/buckets/journal-format.ts';
import { codeOf } from '../../../errors.ts';

/** Readers pass over names that start with a dot. */
export const IN_USE = { inUsePrefix: '.', inUseSuffix: '.tmp' } as const;
const IN_USE_NAME = /^\.([\da-f-]{36})\.(\d+)(\.avro|\.parquet)\.tmp$/;

function startOf(run: string): string {
  const digits = createHash('sha256').update(run).digest('hex');
  return digits.replace(/(.{8})(.{4})(.{3})(.{3}).*/, '$1-$2-4$3-8$4-');
}

export const newPrefix = (run: string): string => startOf(run) + randomBytes(6).toString('hex');

/** The in-use files of these runs, at any depth. */
export async function* openFilesBelow(
  fs: FileSystem,
  directory: string,
  runs: readonly string[],
  signal: AbortSignal,
): AsyncGenerator<OpenFile> {
  signal.throwIfAborted();
  const entries = await fs.list(directory).catch((error) => {
    // The agent has written nothing where it may not look.
    if (codeOf(error) !== 'EACCES') throw error;
    return [];
  });
  for (const { name, isDirectory } of entries) {
    const path = posix.join(directory, name);
    if (isDirectory) yield* openFilesBelow(fs, path, runs, signal);
    const [, prefix, number, suffix] = IN_USE_NAME.exec(name) ?? [];
    const run = prefix && runs.find((each) => prefix.startsWith(startOf(each)));
    if (!run) continue;
    const stem = posix.join(directory, prefix);
    yield { name: { inUsePath: path, stem, number: Number(number), suffix }, run, marks: [] };
  }
}
