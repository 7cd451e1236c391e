// The bucket sink for a store whose objects cannot grow. A file's events stay in the channel, as takes that are not
// finished, until the file rolls. Then they are encoded and uploaded in one go.
import { existsSync } from 'node:fs';
import { Doorbell } from '../../../native-free/async/doorbell.ts';
import { Serial } from '../../../native-free/async/serial.ts';
import { ByteWriter } from '../../../native-free/bytes/index.ts';
import { isRefusal, type ObjectStore } from '../../clients/file-systems/file-system.ts';
import type { Holding, Sink, SinkContext, Urgency } from '../../contracts/sink.ts';
import type { Take } from '../../contracts/take.ts';
import { messageOf } from '../../errors.ts';
import type { Packable } from '../../event/index.ts';
import type { Counter } from '../../observe/meter.ts';
import { type BucketOptions, journalOf } from './bucket-sink.ts';
import { type LastRun, readCursor } from './cursor.ts';
import { type FileName, nameFile, nextFileNumber } from './names.ts';
import { OpenFiles } from './open-files.ts';
import { type Bucket, type Parcel, reject, settle } from './parcels.ts';
import { BucketPathChecker } from './path-checker.ts';
import { Filling, MAX_BUSY_FILES, takeLimitsOf } from './rolling.ts';
import { divideUnstored } from './stored-events.ts';
import { type Portion, Uploader } from './uploader.ts';

/** Events whose upload has failed have waited for their file's end once already. */
const RETRY_ROLL_MS = 100;

interface Delivery {
  readonly take: Take;
  readonly number: number;
  /** They never reject. */
  readonly uploads: Promise<void>[];
  readonly uploaded: Parcel[][];
  failure?: unknown;
}

interface Draft {
  readonly key: string;
  readonly text: string;
  readonly name: FileName;
  readonly filling: Filling;
  readonly portions: (Portion & { readonly delivery: Delivery; done(): void })[];
}

/** Earlier releases kept an open file as pieces in the store. Returns a function that waits until those are finished. */
async function finishPieces(options: BucketOptions, context: SinkContext, last: LastRun | undefined) {
  if (!last && !existsSync(options.stateDir)) return async () => {};
  const journal = journalOf(options, context);
  const files = new OpenFiles(options, journal, context, async () => {});
  await files.takeOver(last);
  return () => files.closeAll().then(() => journal.close());
}

export class ObjectSink implements Sink, Holding {
  readonly holding: Holding = this;
  readonly maxBytes: number;
  readonly maxEvents: number | undefined;
  readonly #pathChecker: BucketPathChecker;
  /** From the least recently used on. */
  readonly #drafts = new Map<string, Draft>();
  /** From the oldest on. */
  readonly #deliveries = new Set<Delivery>();
  /** By bucket: why its last upload failed, and the last take that was under way then. Those do not try again. */
  readonly #failures = new Map<string, { error: Error; lastTake: number }>();
  readonly #steps = new Serial();
  readonly #uploadEnded = new Doorbell();
  readonly #held: Counter;
  #takes = 0;
  #uploads = 0;
  /** The release that waits for its turn. */
  #urgency: Urgency | undefined;

  static async open(store: ObjectStore, options: BucketOptions, context: SinkContext): Promise<ObjectSink> {
    const { last, uploads, stored } = readCursor(context.cursor);
    const uploader = new Uploader(store, options, context, stored, uploads);
    return new ObjectSink(options, context, uploader, await finishPieces(options, context, last));
  }

  private constructor(
    private readonly options: BucketOptions,
    private readonly context: SinkContext,
    private readonly uploader: Uploader,
    private readonly piecesFinished: () => Promise<void>,
  ) {
    this.#held = context.meter.counter('HeldEventCount');
    this.#held.set(0);
    this.#pathChecker = new BucketPathChecker(options.fs, options.naming);
    [this.maxEvents, this.maxBytes] = takeLimitsOf(options.rolling);
  }

  get pipelineDepth(): number {
    return this.#uploads < MAX_BUSY_FILES ? Number.POSITIVE_INFINITY : 1;
  }

  get isBusy(): boolean {
    return this.#uploads > 0;
  }

  async deliver(take: Take): Promise<void> {
    const delivery: Delivery = { take, number: ++this.#takes, uploads: [], uploaded: [] };
    this.#deliveries.add(delivery);
    this.#held.add(take.count);
    const dispatch = this.#steps.run(async () => {
      await this.uploader.settleDoubts();
      const buckets = divideUnstored(take, this.options.partition, this.uploader.stored, new ByteWriter(0));
      for (const [key, bucket] of buckets) await this.#dispatch(delivery, key, bucket);
    });
    await dispatch.catch((error) => this.#fail(delivery, error));
    await Promise.all(delivery.uploads);
    this.#deliveries.delete(delivery);
    this.#held.add(-take.count);
    if (!delivery.failure) return;
    settle(take, delivery.uploaded.flat());
    throw delivery.failure;
  }

  release(urgency: Urgency): void {
    const isQueued = this.#urgency !== undefined;
    if (this.#urgency !== 'all') this.#urgency = urgency;
    if (isQueued) return;
    void this.#steps.run(async () => {
      const drafts = this.#urgency === 'all' ? [...this.#drafts.values()] : this.#oldestDrafts();
      this.#urgency = undefined;
      for (const draft of drafts) {
        await this.#room();
        this.#roll(draft);
      }
    });
  }

  cursorAtCommit(takes: readonly Take[]): Packable | undefined {
    this.uploader.stored.forget(takes);
    return this.context.durable ? this.uploader.cursor : undefined;
  }

  /** A take that is still open by now has run out of time, and stays in the channel. */
  async close(): Promise<void> {
    const { fs, closeTimeoutMs } = this.options;
    const deadline = setTimeout(() => fs.close(), this.#deliveries.size > 0 ? 0 : closeTimeoutMs);
    await this.piecesFinished();
    clearTimeout(deadline);
    fs.close();
  }

  /** Those that began in the older half of the takes. None if the oldest take waits only for uploads. */
  #oldestDrafts(): Draft[] {
    const [oldest] = this.#deliveries;
    const drafts = [...this.#drafts.values()];
    if (!drafts.some(({ portions }) => portions[0].delivery === oldest)) return [];
    return drafts.filter(({ portions }) => 2 * portions[0].delivery.number <= oldest.number + this.#takes);
  }

  async #dispatch(delivery: Delivery, key: string, { text, parcels }: Bucket): Promise<void> {
    const { take } = delivery;
    while (parcels.length > 0) {
      if (!this.#drafts.has(key)) {
        const objection = await this.#pathChecker.objectionTo(text);
        if (objection) return reject(take, parcels, objection);
        await this.#room();
        const failure = this.#failures.get(key);
        if (failure && delivery.number <= failure.lastTake) return this.#fail(delivery, failure.error);
      }
      const draft = this.#drafts.get(key) ?? this.#begin(key, text);
      this.#drafts.delete(key);
      this.#drafts.set(key, draft);
      const admitted = draft.filling.admit(parcels);
      delivery.uploads.push(new Promise((done) => draft.portions.push({ take, parcels: admitted, delivery, done })));
      if (draft.filling.isFull) this.#roll(draft);
    }
  }

  #begin(key: string, text: string): Draft {
    const { fs, naming, rolling, maxOpenFiles } = this.options;
    if (this.#drafts.size >= maxOpenFiles) this.#roll(this.#drafts.values().next().value as Draft);
    this.context.meter.counter('ConnectionCreatedCount').add();
    const limits = this.#failures.has(key) ? { ...rolling, intervalMs: RETRY_ROLL_MS } : rolling;
    const filling = new Filling(limits, () => void this.#steps.run(() => this.#room().then(() => this.#roll(draft))));
    const draft: Draft = { key, text, name: nameFile(text, naming, fs, nextFileNumber()), filling, portions: [] };
    return draft;
  }

  /** Only for one step at a time. */
  async #room(): Promise<void> {
    while (this.#uploads >= MAX_BUSY_FILES) await this.#uploadEnded.wait();
  }

  #roll(draft: Draft): void {
    if (this.#drafts.get(draft.key) !== draft) return;
    this.#drafts.delete(draft.key);
    draft.filling.end();
    this.#uploads++;
    void this.#upload(draft).then(() => {
      this.#uploads--;
      this.#uploadEnded.ring();
      for (const { done } of draft.portions) done();
    });
  }

  async #upload({ key, text, name, portions }: Draft): Promise<void> {
    try {
      await this.uploader.upload(name, portions);
      for (const { delivery, parcels } of portions) delivery.uploaded.push(parcels);
      this.#pathChecker.noteWritten(text);
    } catch (cause) {
      this.context.meter.counter('ConnectionFailedCount').add();
      const objection = isRefusal(cause) && (await this.#pathChecker.objectionAfter(cause, text));
      if (!objection) {
        const error = new Error(`${this.options.fs.uri}${name.stem}.* cannot be written: ${messageOf(cause)}`);
        this.#failures.set(key, { error, lastTake: this.#takes });
        for (const { delivery } of portions) this.#fail(delivery, error);
        return;
      }
      for (const { take, parcels } of portions) reject(take, parcels, objection);
    }
    this.#failures.delete(key);
  }

  /** The take can be tried again only when its other files have ended. */
  #fail(delivery: Delivery, error: unknown): void {
    delivery.failure ??= error;
    this.release('all');
  }
}
