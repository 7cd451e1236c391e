import { createReadStream } from 'node:fs';
import { sum } from '../../../native-free/collections/lists.ts';
import { sizeOf } from '../../../native-free/files/size-of.ts';
import type { LetterSample } from '../../observe/sample.ts';
import { letterFoldersIn } from '../shared/dead-letter-directory.ts';
import { countLines } from '../shared/dead-letter-files.ts';
import { agentLetterDirectory, isOfOtherConfig, type LetterOwner } from '../shared/dead-letter-format.ts';

type Tally = Omit<LetterSample, 'name'>;

const NOTHING: Tally = { events: 0, bytes: 0 };

/** Only what was appended since `known` is read. */
async function tallyOf(path: string, known: Tally = NOTHING): Promise<Tally> {
  const bytes = sizeOf(path);
  let { events, bytes: start } = bytes < known.bytes ? NOTHING : known;
  if (bytes > start)
    for await (const chunk of createReadStream(path, { start, end: bytes - 1 })) events += countLines(chunk);
  return { events, bytes };
}

/** Counts the dead letters that wait on the disk, also those of earlier runs. */
export class DeadLetterTotals {
  totals: readonly LetterSample[] = [];
  #tallies = new Map<string, Tally>();
  #counting: Promise<void> | undefined;

  /** If a file cannot be read, as when a replay has just removed it, the last totals stand. */
  update(owner: LetterOwner): void {
    this.#counting ??= this.#count(owner)
      .catch(() => {})
      .finally(() => {
        this.#counting = undefined;
      });
  }

  async #count(owner: LetterOwner): Promise<void> {
    const tallies = new Map<string, Tally>();
    const totals: LetterSample[] = [];
    for (const { name, files } of letterFoldersIn(agentLetterDirectory(owner))) {
      const own = files.filter((path) => !isOfOtherConfig(path, owner));
      for (const path of own) tallies.set(path, await tallyOf(path, this.#tallies.get(path)));
      const total = (key: keyof Tally): number => sum(own, (path) => (tallies.get(path) as Tally)[key]);
      if (total('bytes') > 0) totals.push({ name, events: total('events'), bytes: total('bytes') });
    }
    [this.totals, this.#tallies] = [totals, tallies];
  }
}
