// Which files of dead letters an agent has.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { unescape as unescapeName } from 'node:querystring';
import { sum } from '../../../native-free/collections/lists.ts';
import { sizeOf } from '../../../native-free/files/size-of.ts';

/** Ends the name of a file that a replay has begun. */
export const CLAIMED = '.replaying';

/** One component's letters. */
export interface LetterFolder {
  readonly name: string;
  readonly directory: string;
  /** Oldest first, with those that an earlier replay did not finish. */
  readonly files: readonly string[];
}

function letterFiles(directory: string): string[] {
  const letters = readdirSync(directory).filter((name) => name.endsWith('.jsonl') || name.endsWith(CLAIMED));
  return letters.sort().map((name) => join(directory, name));
}

export function letterFoldersIn(root: string): LetterFolder[] {
  const entries = existsSync(root) ? readdirSync(root, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => ({
      name: unescapeName(name),
      directory: join(root, name),
      files: letterFiles(join(root, name)),
    }))
    .filter(({ files }) => files.length > 0);
}

/** What counts against the limit. Files that are being replayed do not, or letters that fail again could never move. */
export function unclaimedBytesIn(root: string): number {
  const files = letterFoldersIn(root).flatMap((folder) => folder.files);
  return sum(files, (path) => (path.endsWith(CLAIMED) ? 0 : sizeOf(path)));
}
