// A journal of JSON lines: a snapshot, and then a line for each change, until a new snapshot replaces them.

import { appendFileSync, closeSync, fdatasync, fstatSync, openSync } from 'node:fs';
import { promisify } from 'node:util';
import { attempt } from '../checks/attempt.ts';
import { replaceFile } from './durable-files.ts';

const COMPACT_AFTER_BYTES = 1 << 20;
/** Beyond that, the file may hold this many outdated bytes for each that counts. */
const STALE_PER_LIVE = 2;

/** A long text comes in pieces, so that it is never in memory as a whole. */
type Text = string | Generator<string>;

/** Undefined for a line that is damaged. */
export function parseLine(line: string): unknown {
  return attempt(() => JSON.parse(line));
}

export class JournalWriter {
  #fd: number | undefined;
  #bytesUntilCompaction = 0;

  /** `snapshot` gives the lines that stand for all changes so far, that of an `append` under way included. */
  constructor(
    private readonly path: string,
    private readonly snapshot: () => Text,
  ) {}

  get isOpen(): boolean {
    return this.#fd !== undefined;
  }

  /** `newShare` is the part of the line that replaces nothing, and by which the next snapshot is thus longer. */
  append(line: Text, newShare = 0): void {
    let budget = this.#bytesUntilCompaction;
    // A failed append may leave half a line, so it is followed by a compaction.
    this.#bytesUntilCompaction = 0;
    if (budget <= 0) this.compact();
    else {
      for (const piece of typeof line === 'string' ? [line] : line) {
        appendFileSync(this.#fd as number, piece);
        budget += piece.length * (newShare * STALE_PER_LIVE - (1 - newShare));
      }
      this.#bytesUntilCompaction = budget;
    }
  }

  /** Replaces the file with a snapshot, which is synced. */
  compact(): void {
    replaceFile(this.path, this.snapshot());
    const next = openSync(this.path, 'a');
    this.close();
    this.#fd = next;
    this.#bytesUntilCompaction = COMPACT_AFTER_BYTES + STALE_PER_LIVE * fstatSync(next).size;
  }

  async sync(): Promise<void> {
    await promisify(fdatasync)(this.#fd as number).catch((error) => {
      // EBADF: a compaction, which syncs too, closed the file meanwhile.
      if (error.code !== 'EBADF') throw error;
    });
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    this.#bytesUntilCompaction = 0;
  }
}
