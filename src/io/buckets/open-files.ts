// The file that is open for each bucket, and when it rolls.

import { MAX_TIMER_MS } from '../../../native-free/clock.ts';
import type { SinkContext } from '../../component/sink.ts';
import type { Batch } from '../../event/batch.ts';
import type { Counter } from '../../observe/meter.ts';
import type { FileSystem } from '../fs/file-system.ts';
import { BucketFile } from './bucket-file.ts';
import { type CloseRetries, Closer } from './closer.ts';
import type { FileFormat } from './format.ts';
import type { Journal, OpenFile } from './journal.ts';
import { type Naming, nameFile, nextFileNumber } from './names.ts';

/** Each is off at 0. */
export interface Rolling {
  readonly intervalMs: number;
  readonly idleMs: number;
  /** Of the bodies, before any encoding. */
  readonly bytes: number;
  readonly events: number;
}

export interface FileOptions {
  readonly fs: FileSystem;
  readonly format: FileFormat;
  readonly naming: Naming;
  readonly rolling: Rolling;
  readonly maxOpenFiles: number;
  readonly closeRetries: CloseRetries;
}

/** How many files are being created or closed at once. Each of those holds a socket and a DataNode's thread. */
export const MAX_BUSY_FILES = 64;

export interface Slot {
  readonly key: string;
  readonly file: BucketFile;
  readonly rollTimer: NodeJS.Timeout | undefined;
  readonly idleTimer: NodeJS.Timeout | undefined;
  bytes: number;
  events: number;
}

export class OpenFiles {
  readonly #options: FileOptions;
  readonly #journal: Journal;
  readonly #closer: Closer;
  readonly #beforePublishing: () => Promise<void>;
  readonly #created: Counter;
  /** From the least recently used on. */
  readonly #slots = new Map<string, Slot>();
  /** Work in the background, which never rejects. */
  readonly #jobs = new Set<Promise<void>>();
  #busy = 0;
  #onRoom: (() => void)[] = [];

  constructor(options: FileOptions, journal: Journal, context: SinkContext, beforePublishing: () => Promise<void>) {
    this.#beforePublishing = beforePublishing;
    this.#options = options;
    this.#journal = journal;
    this.#closer = new Closer(options.fs, journal, options.closeRetries, context);
    this.#created = context.meter.counter('ConnectionCreatedCount');
  }

  /** Undefined if another file may be opened at once. */
  room(): Promise<void> | undefined {
    return this.#busy < MAX_BUSY_FILES ? undefined : new Promise((resolve) => this.#onRoom.push(resolve));
  }

  has(key: string): boolean {
    return this.#slots.has(key);
  }

  /** The bucket's file, which is opened if need be. */
  use(key: string, text: string): Slot {
    const slot = this.#slots.get(key) ?? this.#open(key, text);
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    slot.idleTimer?.refresh();
    return slot;
  }

  /** Counts in as many events from `from` on as the file takes before it rolls, and returns where they end. */
  admit(slot: Slot, { offsets, count }: Batch, from: number): number {
    const { bytes, events } = this.#options.rolling;
    const bytesUpTo = (end: number): number => slot.bytes + offsets[end] - offsets[from] - (end - from);
    let to = events > 0 ? Math.min(count, from + events - slot.events) : count;
    if (bytes > 0 && bytesUpTo(to) >= bytes) for (to = from + 1; bytesUpTo(to) < bytes; ) to++;
    slot.bytes = bytesUpTo(to);
    slot.events += to - from;
    return to;
  }

  isFull(slot: Slot): boolean {
    const { bytes, events } = this.#options.rolling;
    return (bytes > 0 && slot.bytes >= bytes) || (events > 0 && slot.events >= events);
  }

  /** Closes the file after the writes it has been given, in the background. */
  roll(slot: Slot): void {
    if (this.#slots.get(slot.key) !== slot) return;
    this.#slots.delete(slot.key);
    clearTimeout(slot.rollTimer);
    clearTimeout(slot.idleTimer);
    const { file } = slot;
    const closer = this.#closer;
    const finish = async (): Promise<void> => {
      let length: number | undefined;
      try {
        length = await this.#whileBusy(file.close());
      } catch {
        return this.#whileBusy(closer.salvage(file.record));
      }
      if (length === undefined) return this.#journal.forget(file.record);
      await this.#beforePublishing();
      return this.#whileBusy(closer.publish(file.record, length));
    };
    this.#track(finish().catch((error) => closer.retry(file.record, error)));
  }

  /** For a file that an earlier run has left. */
  recover(file: OpenFile): void {
    const salvage = async (): Promise<void> => {
      while (this.#busy >= MAX_BUSY_FILES) await this.room();
      await this.#whileBusy(this.#closer.salvage(file));
    };
    this.#track(salvage().catch((error) => this.#closer.retry(file, error)));
  }

  async closeAll(): Promise<void> {
    for (const slot of [...this.#slots.values()]) {
      await this.room();
      this.roll(slot);
    }
    await Promise.all(this.#jobs);
  }

  #open(key: string, text: string): Slot {
    const { fs, format, naming, rolling, maxOpenFiles } = this.#options;
    if (this.#slots.size >= maxOpenFiles) this.roll(this.#slots.values().next().value as Slot);
    const file = new BucketFile(fs, this.#journal, format.startFile(), () =>
      nameFile(text, naming, fs, nextFileNumber()),
    );
    // The write that needs the file reports a failure.
    this.#whileBusy(file.opened).then(
      () => this.#created.add(),
      () => {},
    );
    const rollAfter = (ms: number) =>
      ms > 0 ? setTimeout(() => this.roll(slot), Math.min(ms, MAX_TIMER_MS)) : undefined;
    const timers = { rollTimer: rollAfter(rolling.intervalMs), idleTimer: rollAfter(rolling.idleMs) };
    const slot: Slot = { key, file, ...timers, bytes: 0, events: 0 };
    return slot;
  }

  #whileBusy<T>(work: Promise<T>): Promise<T> {
    this.#busy++;
    return work.finally(() => {
      if (--this.#busy < MAX_BUSY_FILES) for (const wake of this.#onRoom.splice(0)) wake();
    });
  }

  #track(job: Promise<void>): void {
    this.#jobs.add(job);
    void job.then(() => this.#jobs.delete(job));
  }
}
