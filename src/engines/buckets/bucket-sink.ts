// A sink that spreads events over rolling files, one open for each bucket.

import { Repeater } from '../../../native-free/async/repeater.ts';
import { Serial } from '../../../native-free/async/serial.ts';
import { ByteWriter } from '../../../native-free/bytes/index.ts';
import { isRefusal } from '../../clients/file-systems/file-system.ts';
import type { Sink, SinkContext } from '../../contracts/sink.ts';
import type { Take } from '../../contracts/take.ts';
import { codeOf, messageOf } from '../../errors.ts';
import type { Batch, Packable } from '../../event/index.ts';
import type { Group } from '../escapes/index.ts';
import { readCursor, takesCursor } from './cursor.ts';
import { Journal } from './journal.ts';
import { type FileOptions, OpenFiles, type Slot } from './open-files.ts';
import { type Bucket, type Parcel, reject, settle } from './parcels.ts';
import { BucketPathChecker } from './path-checker.ts';
import { takeLimitsOf } from './rolling.ts';
import { divideUnstored, type StoredEvents } from './stored-events.ts';

export interface BucketOptions extends FileOptions {
  /** A group's text is its directories below `naming.directory`, and then the start of its files' names. */
  partition(batch: Batch): Group[];
  /** Where the record of open files is kept, and the path as typed, which tells this sink's from a namesake's. */
  readonly stateDir: string;
  readonly path: string;
  /** How long closing may take before what is left is given up. */
  readonly closeTimeoutMs: number;
}

/** A take on its way. */
interface Delivery {
  readonly take: Take;
  readonly number: number;
  /** They never reject. */
  readonly writes: Promise<void>[];
  readonly written: Parcel[][];
  /** By the bucket's key. */
  readonly failures: Map<string, Error>;
}

export function journalOf({ fs, naming, path, stateDir, search }: BucketOptions, context: SinkContext): Journal {
  const destination = { uri: fs.uri, path, directory: naming.directory, isSearchable: search !== undefined };
  return new Journal(stateDir, destination, context);
}

export class BucketSink implements Sink {
  readonly pipelineDepth = 3;
  readonly maxBytes: number;
  readonly maxEvents: number | undefined;
  readonly #journal: Journal;
  readonly #files: OpenFiles;
  readonly #pathChecker: BucketPathChecker;
  readonly #spareScratch: ByteWriter[] = [];
  #takes = 0;
  #endedTakes = 0;
  #lastDelivery: Promise<void> = Promise.resolve();
  readonly #dispatches = new Serial();

  /** What an earlier run has left open is closed in the background. */
  static async open(options: BucketOptions, context: SinkContext): Promise<BucketSink> {
    const { last, stored } = readCursor(context.cursor);
    const sink = new BucketSink(options, context, stored);
    await sink.#files.takeOver(last);
    // The channel must know of this run before it writes, but may be slow to start.
    if (context.durable) void sink.#dispatches.run(() => context.saveCursor(sink.#cursor));
    return sink;
  }

  private constructor(
    private readonly options: BucketOptions,
    private readonly context: SinkContext,
    private readonly stored: StoredEvents,
  ) {
    this.#journal = journalOf(options, context);
    const commits = new Repeater(() => this.#awaitCommits());
    this.#files = new OpenFiles(options, this.#journal, context, () => commits.request());
    this.#pathChecker = new BucketPathChecker(options.fs, options.naming);
    [this.maxEvents, this.maxBytes] = takeLimitsOf(options.rolling);
  }

  get run(): string {
    return this.#journal.run;
  }

  deliver(take: Take): Promise<void> {
    const delivered = this.#deliver(take, this.#lastDelivery);
    this.#lastDelivery = delivered;
    return delivered;
  }

  cursorAtCommit(takes: readonly Take[]): Packable | undefined {
    this.stored.forget(takes);
    return this.context.durable ? this.#cursor : undefined;
  }

  async close(): Promise<void> {
    const { fs, closeTimeoutMs } = this.options;
    const deadline = setTimeout(() => fs.close(), closeTimeoutMs);
    await this.#dispatches.finished;
    await this.#files.closeAll();
    clearTimeout(deadline);
    fs.close();
    this.#journal.close();
  }

  get #cursor(): Packable {
    return takesCursor({ run: this.#journal.run, takes: this.#endedTakes }, this.stored);
  }

  /** A file under its final name cannot be cut any more, so it gets that only when its events will not come again. */
  async #awaitCommits(): Promise<void> {
    if (!this.context.durable) return;
    await this.#lastDelivery.catch(() => {});
    await this.context.checkpoint(() => this.#cursor);
  }

  /** Recovery cuts off what later takes than the channel's cursor wrote, so the cursor must never step back. */
  async #deliver(take: Take, previous: Promise<void>): Promise<void> {
    const delivery: Delivery = { take, number: ++this.#takes, writes: [], written: [], failures: new Map() };
    const scratch = this.#spareScratch.pop() ?? new ByteWriter(0);
    const dispatch = this.#dispatches.run(async () => {
      for (const [key, bucket] of divideUnstored(take, this.options.partition, this.stored, scratch)) {
        await this.#dispatch(delivery, key, bucket).catch((error) => delivery.failures.set(key, error));
      }
    });
    await dispatch.catch((error) => delivery.failures.set('', error));
    await Promise.allSettled([previous, ...delivery.writes]);
    this.#spareScratch.push(scratch);
    this.#endedTakes = delivery.number;
    // The cursor now keeps these writes, so it must also name their events in case the take comes again.
    const isWhole = delivery.failures.size === 0 && take.deadLetters.length === 0;
    if (isWhole) this.stored.addTake(take);
    else this.stored.addParcels(take, delivery.written.flat());
    if (delivery.failures.size === 0) return;

    // Another sink of a group may deliver the rest, and the commit then carries no cursor of this one.
    if (this.context.durable) await this.context.saveCursor(this.#cursor);
    settle(take, delivery.written.flat());
    throw delivery.failures.values().next().value;
  }

  /** Hands one bucket's events to its files, rolling as they fill. */
  async #dispatch(delivery: Delivery, key: string, { text, parcels }: Bucket): Promise<void> {
    const files = this.#files;
    while (parcels.length > 0) {
      if (!files.has(key)) {
        const objection = await this.#pathChecker.objectionTo(text);
        if (objection) return reject(delivery.take, parcels, objection);
        await files.room();
      }
      if (delivery.failures.has(key)) return;
      const slot = files.use(key, text);
      delivery.writes.push(this.#write(delivery, slot, text, slot.filling.admit(parcels)));
      if (slot.filling.isFull) files.roll(slot);
    }
  }

  async #write(
    { take, number, written, failures }: Delivery,
    slot: Slot,
    text: string,
    parcels: Parcel[],
  ): Promise<void> {
    try {
      await slot.file.append(
        parcels.map(({ batch }) => batch),
        number,
      );
      written.push(parcels);
      this.#pathChecker.noteWritten(text);
    } catch (error) {
      this.#files.roll(slot);
      if (codeOf(error) === 'EMFILE') this.#files.rollOldest();
      const objection = isRefusal(error) && (await this.#pathChecker.objectionAfter(error, text));
      if (objection) return reject(take, parcels, objection);
      const { stem } = slot.file.record.name;
      failures.set(slot.key, new Error(`${this.options.fs.uri}${stem}.* cannot be written: ${messageOf(error)}`));
    }
  }
}
