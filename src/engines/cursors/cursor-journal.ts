import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { isOutOfSpace, makeDirectorySynced } from '../../../native-free/files/durable-files.ts';
import { JournalWriter } from '../../../native-free/files/json-lines.ts';
import type { Progress, SourceContext, SourceCursor } from '../../contracts/source.ts';
import { messageOf } from '../../errors.ts';
import type { Packable } from '../../event/index.ts';
import { EMPTY_BATCH } from '../../event/index.ts';
import { changeLine, readJournal, snapshot } from './journal-file.ts';

/** The epoch ties a cursor in a channel to this journal; the sequence tells whether the journal has it already. */
type Stamped<Mark> = [epoch: string, sequence: number, mark: Mark];

interface Cursor<Mark extends Packable> extends SourceCursor {
  readonly value: Stamped<Mark> | null;
}

interface MarkWatch<Mark> {
  onSafe?(): void;
  /** Whether all that was put up to `mark` had been put when an earlier run reached `stored`. See `Progress`. */
  isBefore?(mark: Mark, stored: Mark): boolean;
}

/** An epoch only has to differ from the journal's earlier ones. Loading node:crypto would slow every start. */
function newEpoch(): string {
  return Date.now().toString(36) + Math.random().toString(36).slice(2, 8);
}

/** The channel may also hold the cursors of another kind of source that had this name. Those have no epoch. */
function stampedIn<Mark>(cursor: Packable): Stamped<Mark> {
  const isStamped = Array.isArray(cursor) && typeof cursor[0] === 'string' && typeof cursor[1] === 'number';
  return (isStamped ? cursor : ['', 0, null]) as Stamped<Mark>;
}

export const epochOf = (cursor: Packable): string => stampedIn(cursor)[0];

/**
 * How far a file source has safely got in each of its files. A mark is appended as soon as its events are safe, so a
 * killed agent repeats little; behind a durable channel, the cursors logged there make up the rest, so it repeats nothing.
 */
export class CursorJournal<Mark extends Packable> {
  readonly marks = new Map<string, Mark>();
  /** Grows with each `set`. */
  revision = 0;
  /** The file was damaged, so marks may be missing or out of date. */
  readonly isDamaged: boolean;
  readonly #path: string;
  readonly #context: SourceContext;
  #epoch: string = newEpoch();
  #issued = 0;
  #safe = 0;
  #unwritten = new Map<string, Mark | null>();
  /** How many marks there were when those were last written. */
  #writtenCount = 0;
  readonly #file: JournalWriter;
  /** In a fan-out: the marks that a channel has logged, under keys that the journal had not got to. */
  readonly #unjournaled = new Map<string, Mark>();
  #isClosed = false;

  /** `isSound` tells a mark from what damage has made of one. */
  constructor(path: string, context: SourceContext, isSound: (mark: unknown, key: string) => boolean) {
    this.#path = path;
    this.#context = context;
    this.#file = new JournalWriter(path, () => {
      if (!this.#file.isOpen) makeDirectorySynced(dirname(path));
      return snapshot(this.#epoch, this.#safe, this.marks);
    });
    const stored = existsSync(path) ? readJournal<Mark>(path, isSound) : undefined;
    this.isDamaged = stored?.isDamaged ?? false;
    if (stored) {
      // Epochs begin with their time, so the greatest is the one that a lost header had.
      const epoch = stored.epoch ?? [...context.cursors.values()].map(epochOf).sort().at(-1);
      this.#epoch = epoch || this.#epoch;
      this.#safe = stored.sequence;
      for (const [key, mark] of stored.marks) this.marks.set(key, mark);
    }
    const journaled = this.#safe;
    for (const [key, value] of context.cursors) {
      const [epoch, sequence, mark] = stampedIn<Mark>(value);
      if (epoch !== this.#epoch || sequence <= journaled) continue;
      this.marks.set(key, mark);
      this.#safe = Math.max(this.#safe, sequence);
    }
    for (const [key, value] of context.branchCursors.flatMap((cursors) => [...cursors])) {
      const [epoch, sequence, mark] = stampedIn<Mark>(value);
      if (epoch === this.#epoch && sequence > journaled && !this.marks.has(key)) this.#unjournaled.set(key, mark);
    }
    this.#issued = this.#safe;
  }

  /** Disowns all marks, also those in the channel. Only before `open`. */
  startAfresh(): void {
    this.marks.clear();
    this.#unjournaled.clear();
    this.#epoch = newEpoch();
  }

  /** Syncs the marks as they stand. Nothing may be put before this. */
  open(): void {
    this.#writtenCount = this.marks.size;
    this.#compactIfThereIsRoom();
  }

  /** Has the channel drop the cursors that no mark stands for any more. */
  async forgetStrays(): Promise<void> {
    const { cursors, branchCursors } = this.#context;
    for (const key of new Set([cursors, ...branchCursors].flatMap((each) => [...each.keys()])))
      if (!this.marks.has(key) && !this.#unjournaled.has(key)) await this.forget(key);
  }

  /** The key under which a channel knows a file that the journal has missed, as in a power cut. Each is given out once. */
  claimKey(isOfFile: (mark: Mark) => boolean): string | undefined {
    if (this.#unjournaled.size === 0) return undefined;
    const [key] = [...this.#unjournaled].find(([, mark]) => isOfFile(mark)) ?? [];
    if (key !== undefined) this.#unjournaled.delete(key);
    return key;
  }

  /** For `Output.put`: `markAfter` gives the mark that follows the first `count` events. */
  progress(
    key: string,
    markAfter: (count: number) => Mark | null,
    { onSafe, isBefore }: MarkWatch<Mark> = {},
  ): Progress<Cursor<Mark>> {
    return {
      isBefore: (count, value) => {
        const [epoch, , stored] = stampedIn<Mark>(value);
        const mark = epoch === this.#epoch && isBefore ? markAfter(count) : null;
        return mark !== null && (isBefore?.(mark, stored) ?? false);
      },
      cursorAfter: (count) => {
        const mark = markAfter(count);
        return { key, value: mark === null ? null : [this.#epoch, ++this.#issued, mark] };
      },
      onSafe: ({ value }) => {
        this.#safe = value?.[1] ?? this.#safe;
        this.set(key, value?.[2] ?? null);
        onSafe?.();
      },
    };
  }

  /** Drops a mark once everything before it is safe. */
  forget(key: string): Promise<void> {
    return this.#context.output.put(
      EMPTY_BATCH,
      this.progress(key, () => null),
    );
  }

  /** Records a mark that waits for no events. */
  set(key: string, mark: Mark | null): void {
    this.#apply(key, mark);
    this.revision++;
    if (this.#unwritten.size === 0) setImmediate(() => this.#tryFlush());
    this.#unwritten.set(key, mark);
  }

  async sync(): Promise<void> {
    this.#flush();
    await this.#file.sync();
  }

  close(): void {
    // An append may find room where a compaction does not.
    this.#tryFlush();
    this.#isClosed = true;
    try {
      this.#compactIfThereIsRoom();
    } finally {
      this.#file.close();
    }
  }

  #apply(key: string, mark: Mark | null): void {
    if (mark === null) this.marks.delete(key);
    else this.marks.set(key, mark);
  }

  #tryFlush(): void {
    try {
      if (!this.#isClosed) this.#flush();
    } catch (error) {
      this.#complain(error);
    }
  }

  #complain(error: unknown): void {
    this.#context.log.sparingly('error', 'journal', `Positions cannot be saved in ${this.#path}: ${messageOf(error)}`);
  }

  /** One line holds all changes up to a sequence number, so that they count together or not at all. */
  #flush(): void {
    const changes = this.#unwritten;
    const added = Math.max(0, this.marks.size - this.#writtenCount);
    this.#unwritten = new Map();
    this.#writtenCount = this.marks.size;
    if (changes.size === 0) this.#file.append('');
    else this.#file.append(changeLine(this.#safe, changes), added / changes.size);
  }

  /** A full disk must not keep the agent from draining its channels. The journal as it stands is only out of date. */
  #compactIfThereIsRoom(): void {
    try {
      this.#file.compact();
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
      this.#complain(error);
    }
  }
}
