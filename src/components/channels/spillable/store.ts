// All events are in memory, or all on the disk: a spill moves what memory holds there first, and memory is used again
// only when the disk is empty. That keeps the order, also across a restart.
import { monotonicMs } from '../../../../native-free/async/clock.ts';
import { Doorbell } from '../../../../native-free/async/doorbell.ts';
import { Queue } from '../../../../native-free/collections/queue.ts';
import type { FileStoreSettings } from '../../../config/file-store-settings.ts';
import {
  type ChannelContext,
  type ChannelStore,
  type Commit,
  type DeliveredRange,
  type StoredPut,
  UNSTORED_COUNTER,
} from '../../../contracts/channel.ts';
import { FileStore, type Put } from '../../../engines/file-store/store.ts';
import { messageOf } from '../../../errors.ts';
import { type Batch, cloneBatch, EMPTY_BATCH } from '../../../event/index.ts';
import type { Counter } from '../../../observe/meter.ts';

/** A source that can read again waits until its put is safe. If no sink has delivered it by then, it is spilled. */
const UNSAFE_MS = 500;

/** About what a put costs in memory beside its encoded batch. */
const HELD_OVERHEAD_BYTES = 1024;

const costOf = ({ encoded }: StoredPut): number => encoded.length + HELD_OVERHEAD_BYTES;

export interface MemoryLimits {
  readonly memoryCapacity: number;
  readonly byteLimit: number;
  readonly overflowSeconds: number;
}

/** A put in memory, or one that sinks got from there and have not finished with. */
interface Held {
  /** Negative, unlike the file store's. */
  readonly receipt: number;
  readonly count: number;
  readonly costBytes: number;
  batch: Batch;
  delivered: number;
  isFed: boolean;
  /** Set while its source waits to hear that it is safe. Until then it counts as being in the ring. */
  onSafe: (() => void) | undefined;
  place: 'memory' | 'spilling' | 'spilled' | { readonly first: number };
}

const asPut = (batch: Batch): Put => ({ source: '', cursor: undefined, isReplayable: false, batch });

export class SpillableStore implements ChannelStore {
  readonly #held = new Map<number, Held>();
  readonly #feedBell: Doorbell;
  readonly #roomBell: Doorbell;
  readonly #unstored: Counter;
  #file!: FileStore;
  #unfed = new Queue<Held>();
  #lastReceipt = 0;
  #memory = { events: 0, bytes: 0, costBytes: 0, acknowledged: 0 };
  #disk = { size: 0, refusing: false, appending: 0, spilling: 0 };
  #lastAdmission: Promise<unknown> = Promise.resolve();
  #lastSpill: Promise<void> = Promise.resolve();
  #rescuing: Promise<void> | undefined;

  constructor(
    private readonly limits: MemoryLimits,
    private readonly context: ChannelContext,
  ) {
    this.#unstored = context.meter.counter(UNSTORED_COUNTER);
    this.#feedBell = new Doorbell(context.stopping);
    this.#roomBell = new Doorbell(context.stopping);
  }

  async open(settings: FileStoreSettings): Promise<void> {
    const report = (size: number, refusing: boolean): void => {
      Object.assign(this.#disk, { size, refusing });
      this.#report();
    };
    this.#file = await FileStore.open(settings, { ...this.context, report });
    this.#report();
  }

  async append(puts: readonly StoredPut[]): Promise<void> {
    const safe: (Promise<unknown> | undefined)[] = [];
    this.#lastAdmission = this.#lastAdmission.then(async () => {
      for (const [index, put] of puts.entries()) {
        if (put.batch.count === 0) continue;
        if (this.#isInMemory && !this.#fits(put)) await this.#awaitRoom(put);
        if (this.#isInMemory && this.#fits(put) && !this.context.stopping.aborted) safe.push(this.#hold(put));
        else return void safe.push(this.#overflow(puts.slice(index)));
      }
      this.#report();
    });
    await this.#lastAdmission;
    await Promise.all(safe).catch(this.#fail);
  }

  async commit(commits: readonly Commit[]): Promise<void> {
    const onDisk = commits.flatMap(({ ranges }) =>
      ranges.flatMap((range) => ((range[0] as number) < 0 ? this.#deliver(range) : [range])),
    );
    this.#report();
    this.#roomBell.ring();
    await this.#commitOnDisk(onDisk).catch(this.#fail);
  }

  async run(): Promise<void> {
    await Promise.all([this.#file.run(), this.#feed()]).catch(this.#fail);
    this.#spill();
  }

  async close(): Promise<void> {
    this.#spill();
    // Closing writes what there is space for, and rejects the rest.
    await this.#file.close().finally(async () => {
      await this.#lastSpill;
      await this.#rescue('no room to spill at shutdown');
    });
  }

  /** The thread ends with the failure, and its memory with it. */
  readonly #fail = async (error: unknown): Promise<never> => {
    await this.#rescue(`the channel's disk failed: ${messageOf(error)}`);
    throw error;
  };

  /** Keeps the events that are neither on the disk nor to be had from their source again. No more are taken in. */
  #rescue(reason: string): Promise<void> {
    if (!this.#rescuing) {
      const isOnlyInMemory = ({ place, onSafe }: Held): boolean =>
        (place === 'memory' || place === 'spilling') && !onSafe;
      const unstored = [...this.#held.values()].filter(isOnlyInMemory);
      const batches = unstored.map(({ batch, delivered }) => batch.slice(delivered));
      this.#rescuing = this.context.rescue(batches, reason).then(() => {
        this.#unstored.set(0);
        this.#report();
      });
    }
    return this.#rescuing;
  }

  get #isInMemory(): boolean {
    return !this.#rescuing && this.#disk.appending === 0 && this.#file.isEmpty;
  }

  #fits(put: StoredPut): boolean {
    const { events, bytes, costBytes } = this.#memory;
    return (
      events + put.batch.count <= this.limits.memoryCapacity &&
      bytes + put.batch.bodyBytes <= this.limits.byteLimit &&
      costBytes + costOf(put) <= this.context.memoryLimit()
    );
  }

  #report(): void {
    const { size, refusing, spilling } = this.#disk;
    const unstored = this.#rescuing ? 0 : spilling + this.#memory.acknowledged;
    // While a rescue is under way, its events still count as being only in memory.
    if (!this.#rescuing) this.#unstored.set(unstored);
    // A full disk does not keep puts out of memory.
    const hasMemory = this.#file !== undefined && this.#isInMemory && !this.context.stopping.aborted;
    this.context.report(size + unstored, refusing && !hasMemory);
  }

  async #awaitRoom(put: StoredPut): Promise<void> {
    const deadlineMs = monotonicMs() + this.limits.overflowSeconds * 1000;
    const mayCome = (): boolean => this.#memory.events > 0 && this.context.hasSinks && !this.context.stopping.aborted;
    while (!this.#fits(put) && mayCome() && monotonicMs() < deadlineMs) {
      await this.#roomBell.wait(deadlineMs - monotonicMs());
    }
  }

  #hold(put: StoredPut): Promise<void> | undefined {
    const { batch, isReplayable } = put;
    const held: Held = {
      receipt: --this.#lastReceipt,
      count: batch.count,
      costBytes: costOf(put),
      batch: isReplayable ? batch : cloneBatch(batch),
      delivered: 0,
      isFed: false,
      onSafe: undefined,
      place: 'memory',
    };
    this.#held.set(held.receipt, held);
    this.#unfed.push(held);
    this.#memory.events += batch.count;
    this.#memory.bytes += batch.bodyBytes;
    this.#memory.costBytes += held.costBytes;
    if (!isReplayable) this.#memory.acknowledged += batch.count;
    this.#feedBell.ring();
    if (!isReplayable) return undefined;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.#spill(), UNSAFE_MS);
      held.onSafe = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async #feed(): Promise<void> {
    const { hasSinks, stopping, tryFeed } = this.context;
    while (hasSinks && !stopping.aborted && !this.#rescuing) {
      const held = this.#unfed.peek();
      const room = held && tryFeed(held.batch, held.receipt);
      if (held && !room) {
        held.isFed = true;
        this.#unfed.shift();
      } else await (room ?? this.#feedBell.wait());
    }
  }

  /** Returns the same range as the file store knows it, if it does. */
  #deliver([receipt, from, to]: DeliveredRange): DeliveredRange[] {
    const held = this.#held.get(receipt as number);
    if (!held) return [];
    if (held.place === 'memory') {
      this.#memory.events -= to - held.delivered;
      this.#memory.bytes -= held.batch.slice(held.delivered, to).bodyBytes;
      if (!held.onSafe) this.#memory.acknowledged -= to - held.delivered;
      if (to === held.count) {
        this.#memory.costBytes -= held.costBytes;
        held.onSafe?.();
      }
    }
    held.delivered = to;
    if (to === held.count) this.#held.delete(held.receipt);
    return typeof held.place === 'object' ? [[held.place.first, from, to]] : [];
  }

  async #commitOnDisk(ranges: DeliveredRange[]): Promise<void> {
    if (ranges.length > 0) await this.#file.commit([{ sink: '', cursor: undefined, ranges }]);
  }

  #overflow(puts: readonly StoredPut[]): Promise<void> {
    this.#spill();
    const batches = puts.map(({ batch }) => batch).filter(({ count }) => count > 0);
    for (const { count } of batches) this.context.meter.counter('SpilledEventCount').add(count);
    return this.#appending(this.#file.append(batches.map(asPut)));
  }

  async #appending<T>(append: Promise<T>): Promise<T> {
    this.#disk.appending++;
    this.#report();
    const result = await append;
    this.#disk.appending--;
    this.#report();
    return result;
  }

  /** If it fails, so does the file store's `run`. */
  #spill(): void {
    if (this.#memory.events > 0) this.#lastSpill = this.#moveToDisk().catch(() => {});
  }

  async #moveToDisk(): Promise<void> {
    const moving = [...this.#held.values()];
    const rests = moving.map(({ batch, delivered }) => batch.slice(delivered));
    const fedCount = rests.reduce((sum, { count }, index) => sum + (moving[index].isFed ? count : 0), 0);
    for (const held of moving) held.place = 'spilling';
    this.context.meter.counter('SpilledEventCount').add(this.#memory.events);
    this.#disk.spilling = this.#memory.acknowledged;
    this.#memory = { events: 0, bytes: 0, costBytes: 0, acknowledged: 0 };
    this.#unfed = new Queue();
    this.#roomBell.ring();
    const onStored = (index: number): void => {
      moving[index].place = 'spilled';
    };
    const ends = await this.#appending(this.#file.adopt(rests.map(asPut), fedCount, onStored));
    this.#disk.spilling = 0;
    const deliveredMeanwhile = moving.flatMap((held, index): DeliveredRange[] => {
      const first = ends[index].next - held.count;
      const from = held.count - rests[index].count;
      Object.assign(held, { place: { first }, batch: EMPTY_BATCH });
      held.onSafe?.();
      if (!held.isFed) this.#held.delete(held.receipt);
      return from < held.delivered ? [[first, from, held.delivered]] : [];
    });
    this.#report();
    await this.#commitOnDisk(deliveredMeanwhile);
  }
}
