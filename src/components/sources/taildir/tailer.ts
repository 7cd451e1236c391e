import { monotonicMs } from '../../../../native-free/async/clock.ts';
import { Doorbell } from '../../../../native-free/async/doorbell.ts';
import type { SourceContext } from '../../../contracts/source.ts';
import { ArchiveError } from '../../../engines/file-reading/archives.ts';
import { DirectoryWatcher } from '../../../engines/file-reading/directory-watcher.ts';
import { codeOf, messageOf, systemCodeOf } from '../../../errors.ts';
import { Descriptors } from './descriptors.ts';
import { MovedMeanwhile } from './found-file.ts';
import type { Generation } from './generation.ts';
import { LONGEST_POLL_MS, type Positions } from './positions.ts';
import { TurnReader, type TurnSettings } from './read-turns.ts';
import { Tracker, type TrackerSettings } from './tracker.ts';

const ERROR_RETRY_MS = 2000;
/** Without a pause, a program that logs line by line would cause a read and a put for each. */
const GATHER_MS = 1;
/** Directories are listed at least this often, and less often the longer it takes, so that idling stays cheap. */
const POLL_MS = { least: 500, most: LONGEST_POLL_MS, perScanMs: 500 };
const SCAN_MS_PER_FILE = 0.005;
const HINTED_SCAN_PAUSE_PER_MS = 10;
/** After a scan under which files moved. */
const RESCAN_MS = 20;

export interface TailSettings extends TrackerSettings, TurnSettings {}

/** Gives the generations that have changed their turns, and keeps looking for changes even while the channel is full. */
export class Tailer {
  /** Resolves when the files that were there at the start are known. */
  readonly firstScan: Promise<void>;
  readonly #positions: Positions;
  readonly #context: SourceContext;
  readonly #descriptors = new Descriptors();
  readonly #tracker: Tracker;
  readonly #turnReader: TurnReader;
  readonly #work: Doorbell;
  readonly #scanHint: Doorbell;
  /** Archives are read one at a time, as each that is begun holds buffers. */
  #unpacking: Generation | undefined;
  readonly #watcher = new DirectoryWatcher((path, isRename) => {
    const generation = this.#tracker.generations.named(path);
    // Only a scan can tell what the first bytes of a file are: new lines, or a copy of others.
    const isReadable = generation && !generation.isUndecided && !generation.isArchive && !generation.mark.skipped;
    if (isRename && !generation) this.#tracker.hinted.add(path);
    if (isRename || (generation ? !isReadable : !this.#knowsFiles)) this.#scanHint.ring();
    if (isReadable) this.#schedule(generation, 0);
  });

  constructor(settings: TailSettings, positions: Positions, context: SourceContext) {
    this.#positions = positions;
    this.#context = context;
    this.#tracker = new Tracker(settings, positions, this.#descriptors, context);
    this.#turnReader = new TurnReader(settings, this.#tracker, positions, context);
    this.#work = new Doorbell(context.stopping);
    this.#scanHint = new Doorbell(context.stopping);
    this.firstScan = this.#scan();
  }

  async run(): Promise<void> {
    await this.firstScan;
    await this.#positions.journal.forgetStrays();
    // Neither loop may outlive the other, or it would go on with descriptors that `close` has given back.
    const loops = [this.#readFiles(), this.#scanDirectories()];
    await Promise.race(loops).finally(() => {
      this.#hasEnded = true;
      this.#work.ring();
      this.#scanHint.ring();
    });
    await Promise.all(loops);
  }

  #hasEnded = false;
  #knowsFiles = false;

  get #isRunning(): boolean {
    return !this.#hasEnded && !this.#context.stopping.aborted;
  }

  /** Writes down what has been seen of the files. */
  remember(): void {
    this.#tracker.generations.remember();
  }

  close(): void {
    this.#watcher.close();
    this.#tracker.close();
    this.#descriptors.closeAll();
  }

  async #scan(): Promise<void> {
    const directories = await this.#tracker.scan((directory) => this.#isRunning && this.#watcher.add(directory));
    this.#knowsFiles = true;
    if (this.#isRunning) this.#watcher.follow(directories);
    if (this.#tracker.due.size + this.#tracker.generations.forgotten.length > 0) this.#work.ring();
  }

  async #scanDirectories(): Promise<void> {
    // The first scan reads from each file, so its time says little about the next.
    let tookMs = this.#tracker.generations.all.size * SCAN_MS_PER_FILE;
    for (let costMs = tookMs; this.#isRunning; ) {
      const pollMs = Math.min(POLL_MS.most, Math.max(POLL_MS.least, costMs * POLL_MS.perScanMs));
      await this.#scanHint.wait(this.#tracker.isOutOfDate ? RESCAN_MS : this.#tracker.isBusy ? POLL_MS.least : pollMs);
      if (!this.#isRunning) return;
      const startMs = monotonicMs();
      await this.#scan();
      const previousMs = tookMs;
      tookMs = monotonicMs() - startMs;
      // One scan that the machine held up must not put off the next for long.
      costMs = Math.min(previousMs, tookMs);
      if (tookMs > 2) await this.#context.sleep(Math.min(POLL_MS.least, tookMs * HINTED_SCAN_PAUSE_PER_MS));
    }
  }

  async #readFiles(): Promise<void> {
    const { meter } = this.#context;
    const { due, generations } = this.#tracker;
    const dropForgotten = async (): Promise<void> => {
      for (const key of generations.forgotten.splice(0)) await this.#positions.journal.forget(key);
    };
    while (this.#isRunning) {
      meter.enter('working');
      // A set's iterator also visits what is added meanwhile.
      for (const generation of due) {
        if (!this.#isRunning) return;
        due.delete(generation);
        await this.#serveInOrder(generation);
        if (generations.forgotten.length > 0) await dropForgotten();
      }
      await dropForgotten();
      meter.enter('starved');
      await this.#context.sleep(GATHER_MS);
      if (due.size === 0) await this.#work.wait();
    }
  }

  /** A generation gives its turn to an older one that has a backlog, and waits for one that a scan is looking for. */
  async #serveInOrder(generation: Generation): Promise<void> {
    const { due } = this.#tracker;
    const isAwaited = ({ status, isDrained, mark }: Generation): boolean =>
      status === 'sought' && !isDrained && !mark.skipped;
    // A scan queues what it has found only at its end, and turns go on meanwhile.
    const hasBacklog = (other: Generation): boolean =>
      due.has(other) || (other.isHeld && other.hasUnread && !other.hasPaused);
    let next = generation.lineage.generations.find(
      (other) => other === generation || hasBacklog(other) || isAwaited(other),
    );
    // The scan that settles it queues the whole lineage again.
    if (!next || isAwaited(next)) return;
    if (next.isArchive && this.#unpacking && due.has(this.#unpacking)) next = this.#unpacking;
    due.delete(next);
    if (next !== generation) due.add(generation);
    if (next.isHeld && !next.mark.skipped) await this.#serve(next);
    else if (next.mark.gone) await this.#turnReader.shipHeld(next);
  }

  async #serve(generation: Generation): Promise<void> {
    if (generation.isArchive) this.#unpacking = generation;
    try {
      const outcome = await this.#descriptors.use(generation, (file) => this.#turnReader.take(generation, file));
      if (outcome === 'gone') return this.#seek(generation);
      generation.hasPaused = outcome === 'waits' || outcome === 'drained' || outcome.againInMs > 0;
      if (outcome === 'drained') {
        generation.isDrained = true;
        this.#tracker.generations.evict(generation);
        return this.#scanHint.ring();
      }
      if (outcome !== 'waits') this.#schedule(generation, outcome.againInMs);
      if (generation.isArchive && !generation.hasUnread) this.#descriptors.close(generation);
    } catch (error) {
      if (error instanceof MovedMeanwhile) return this.#seek(generation);
      if (!systemCodeOf(error) && !(error instanceof ArchiveError)) throw error;
      if (generation.status !== 'deleted') this.#descriptors.close(generation);
      generation.hasPaused = true;
      this.#schedule(generation, ERROR_RETRY_MS);
      this.#context.meter.counter('EventReadFail').add();
      const message = `${generation.location} cannot be read: ${messageOf(error)}`;
      this.#context.log.sparingly('warn', `${codeOf(error)}`, message);
    }
  }

  #seek(generation: Generation): void {
    if (generation.isHeld) generation.become('sought');
    this.#scanHint.ring();
  }

  #schedule(generation: Generation, delayMs: number): void {
    if (delayMs > 0) {
      clearTimeout(generation.retry);
      generation.retry = setTimeout(() => this.#schedule(generation, 0), delayMs);
      return;
    }
    this.#tracker.due.add(generation);
    this.#work.ring();
  }
}
