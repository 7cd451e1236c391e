// A generation's turn: its next lines go into the channel.
import { isDeepStrictEqual } from 'node:util';
import { monotonicMs } from '../../../../native-free/async/clock.ts';
import { reportRunaway } from '../../../contracts/runaway.ts';
import type { SourceContext } from '../../../contracts/source.ts';
import { formatOfOpen, Unpacker } from '../../../engines/file-reading/archives.ts';
import { pathAsWritten } from '../../../engines/file-reading/written-path.ts';
import type { Batch } from '../../../event/index.ts';
import { ABSENT, NumberColumn, type TextColumn } from '../../../event/index.ts';
import { SPLIT_COUNTER } from '../../../event/lines.ts';
import { namesInPath } from '../../../formats/container-log/path-names.ts';
import { LONE_RETURNS } from '../../../formats/text/text-decoding.ts';
import { type Closing, ContainerEvents, LEAVE_OPEN } from './container-events.ts';
import { factsOfOpen, measureArchive } from './found-file.ts';
import type { Generation, OpenFile, TextState } from './generation.ts';
import { Handover, hasHeir } from './handover.ts';
import { amended, isBefore, type Mark } from './mark.ts';
import type { Multiline } from './multiline.ts';
import type { Positions } from './positions.ts';
import { type Ending, type Reading, TailReader, waitForZeros } from './reader.ts';
import type { Tracker } from './tracker.ts';

/** A busy file gives way to the others after this long. */
const TURN_MS = 250;
/** After this long without a change, a rotated or deleted file's last line counts as whole without its line feed. */
const FINISHED_MS = { rotated: 5000, deleted: 2000 };
/** How often two generations of a container's log look again while one waits for the other. */
const HANDOVER_POLL_MS = { heir: 20, giver: 1000 };

export interface TurnSettings {
  readonly fileHeader: boolean;
  readonly fileHeaderKey: string;
  readonly byteOffsetHeader: boolean;
  readonly batchSize: number;
  readonly maxBatchCount: number | undefined;
  readonly charset: string | undefined;
  readonly multiline: Multiline;
  readonly format: 'lines' | 'container';
  readonly partialTimeoutSeconds: number;
}

/** `gone`: the file no longer holds it. `drained`: its deleted file is read to the end. `waits`: for the file to change. */
export type Outcome = 'gone' | 'drained' | 'waits' | { readonly againInMs: number };
const AGAIN: Outcome = { againInMs: 0 };

export class TurnReader {
  readonly #reader: TailReader;
  readonly #handover: Handover;
  readonly #isContainer: boolean;
  /** How long a file must be quiet for its last record to be complete. */
  readonly #recordTimeoutMs: number;
  readonly #warnedOfReturns = new WeakSet<Generation>();

  constructor(
    private readonly settings: TurnSettings,
    private readonly tracker: Tracker,
    private readonly positions: Positions,
    private readonly context: SourceContext,
  ) {
    const { charset, format, partialTimeoutSeconds } = settings;
    const multiline = settings.multiline.presets && settings.multiline;
    const onRunaway = (): string => reportRunaway(context, settings.multiline.pattern, 'counts as not matching');
    this.#isContainer = format === 'container';
    const containers = this.#isContainer
      ? new ContainerEvents(partialTimeoutSeconds * 1000, multiline, onRunaway)
      : undefined;
    this.#reader = new TailReader(charset, multiline, onRunaway, containers);
    this.#handover = new Handover(positions, context.output);
    this.#recordTimeoutMs = (multiline?.timeoutSeconds || Number.POSITIVE_INFINITY) * 1000;
  }

  /** Ships the lines that a generation's mark holds, as their rest is not going to be read. */
  async shipHeld(generation: Generation): Promise<void> {
    await this.#handover.dropIfHandedOver(generation);
    if (!generation.mark.held) return;
    const reading = this.#reader.readHeld(generation.mark);
    await this.#put(generation, reading, reading.batch.count);
  }

  /** A scan can move the generation to another file during any wait; then it is no longer `open` as this one. */
  async take(generation: Generation, file: OpenFile): Promise<Outcome> {
    const { batchSize, maxBatchCount = Number.POSITIVE_INFINITY } = this.settings;
    if (this.#isContainer && !(await this.#handover.prepare(generation))) return { againInMs: HANDOVER_POLL_MS.heir };
    if (!this.#isContainer && generation.mark.held) await this.shipHeld(generation);
    if (generation.open !== file) return AGAIN;
    const obstacle = generation.isArchive ? await this.#openArchive(generation, file) : undefined;
    if (obstacle) return obstacle;
    const endsAtMs = monotonicMs() + TURN_MS;
    const handle = { fd: file.fd, unpacker: file.unpacker };
    for (let eventsLeft = batchSize * maxBatchCount; eventsLeft > 0 && monotonicMs() < endsAtMs; ) {
      if (this.context.stopping.aborted || generation.open !== file) break;
      const ending = this.#endingOf(generation);
      const [closing, quietMs] = [this.#closingOf(generation), generation.quietMs];
      const reading = await this.#reader.read(generation, handle, ending, closing);
      if (generation.open !== file) break;
      // This comes after the read, and so vouches that no truncation came before it.
      if (reading === 'replaced' || !(file.unpacker || generation.refresh(file.fd, factsOfOpen(file.fd))))
        return 'gone';
      // A line that is being finished right now must not be taken for abandoned.
      if (ending !== this.#endingOf(generation) || !isDeepStrictEqual(closing, this.#closingOf(generation))) continue;
      this.#reportText(generation, reading);
      if (reading === 'zeros') return { againInMs: waitForZeros(generation, generation.text as TextState) };
      if (reading === 'end') return this.#atEnd(generation, ending, quietMs);
      const count = Math.min(reading.batch.count, eventsLeft);
      await this.#put(generation, reading, count);
      eventsLeft -= count;
      // Whatever has been written since will be noticed, so no read is spent on finding the end.
      if (generation.status === 'held' && !generation.hasUnread && !file.unpacker) return 'waits';
    }
    return AGAIN;
  }

  #put(generation: Generation, reading: Reading, count: number): Promise<void> {
    const markAfter = (events: number): Mark => {
      const { mark } = generation;
      const pos = reading.offsetAfter(events);
      const held = reading.heldAfter ? reading.heldAfter(events) : mark.held;
      // The same object tells `remember` that the journal is up to date.
      if (pos === mark.pos) return held === mark.held ? mark : amended(mark, { held });
      return amended(mark, { pos, tail: reading.tailAfter(events), held, gone: undefined });
    };
    const { unread } = this.tracker.backlog;
    const end = reading.offsetAfter(count);
    unread.read(end - generation.mark.pos);
    // While the put waits for room, these lines are in hand whatever becomes of the file.
    generation.mark = markAfter(count);
    const batch = this.#withHeaders(generation, reading).slice(0, count);
    if (this.#isContainer) this.#reportMalformed(generation, batch);
    const fd = generation.isArchive ? undefined : generation.open?.fd;
    const reach = (events: number): Mark => {
      unread.holds(end - reading.offsetAfter(events));
      return markAfter(events);
    };
    const progress = this.positions.journal.progress(generation.key, reach, {
      isBefore: (mark, stored) => isBefore(mark as Mark, stored as Mark, fd),
    });
    return this.context.output.put(batch, progress);
  }

  /** An archive is unpacked once before it is read, because a checksum that shows damage comes at its end. */
  async #openArchive(generation: Generation, file: OpenFile): Promise<Outcome | undefined> {
    if (!generation.hasUnread) return generation.status === 'deleted' ? 'drained' : 'waits';
    if (file.unpacker) return undefined;
    const format = formatOfOpen(file.fd);
    const measure =
      format && (generation.archive ?? (await measureArchive(file.fd, format, [], this.context.stopping)));
    if (generation.open !== file) return AGAIN;
    if (!format || !measure || !generation.isUnchanged(factsOfOpen(file.fd))) return 'gone';
    const { size, end, damage } = measure;
    generation.archive = measure;
    if (damage && !damage.isCutShort) {
      this.tracker.losses.archive(generation.location, damage.message, 'is not read');
      generation.amend({ skipped: 'unreadable' });
      return 'waits';
    }
    generation.amend({ size, end });
    file.unpacker = new Unpacker(file.fd, format);
    return undefined;
  }

  /** How long its file must have been quiet for it to count as finished. */
  #finishedAfterMs({ status, mark, isArchive }: Generation): number {
    if (status === 'deleted') return FINISHED_MS.deleted;
    return mark.rotated || isArchive ? FINISHED_MS.rotated : Number.POSITIVE_INFINITY;
  }

  #endingOf(generation: Generation): Ending {
    const { mark, quietMs, lineage, archive } = generation;
    if (generation.isArchive) return archive?.damage ? 'record' : 'file';
    if (quietMs >= this.#finishedAfterMs(generation)) {
      // A file that has grown under its new name, and has no successor, was not rotated away.
      const wasRenamed = mark.at === undefined && !lineage.current && (mark.size ?? 0) > generation.movedAtSize;
      if (!wasRenamed) return 'file';
      this.tracker.generations.promote(generation);
    }
    return quietMs >= this.#recordTimeoutMs ? 'record' : 'open';
  }

  #closingOf(generation: Generation): Closing {
    if (!this.#isContainer) return LEAVE_OPEN;
    const holdsRest = !generation.isCurrent || generation.isArchive;
    const quietMs = holdsRest && hasHeir(generation) ? 0 : generation.quietMs;
    const endsLines = quietMs >= this.settings.partialTimeoutSeconds * 1000;
    return { endsLines, endsRecords: quietMs >= this.#recordTimeoutMs || (holdsRest && endsLines), holdsRest };
  }

  /** Decides when a generation that has nothing to give is next looked at, if no change comes first. */
  async #atEnd(generation: Generation, ending: Ending, quietAtReadMs: number): Promise<Outcome> {
    const { status, quietMs, hasUnread, archive, mark } = generation;
    const finishedAfterMs = this.#finishedAfterMs(generation);
    if (archive?.damage && quietMs >= finishedAfterMs) {
      this.tracker.losses.archive(generation.location, archive.damage.message, 'is read only in part');
      generation.forgetUnread();
      await this.shipHeld(generation);
    } else if (ending !== 'file' || (mark.held && status !== 'deleted')) {
      const deadlines = ending === 'file' ? [] : [finishedAfterMs];
      if (hasUnread && ending === 'open') deadlines.push(this.#recordTimeoutMs);
      if (hasUnread && this.#isContainer) {
        const timeouts = [this.#recordTimeoutMs, this.settings.partialTimeoutSeconds * 1000];
        deadlines.push(...timeouts.filter((ms) => ms > Math.min(quietMs, quietAtReadMs)));
        if (mark.held && !generation.isCurrent) deadlines.push(quietMs + HANDOVER_POLL_MS.giver);
      }
      const waitMs = Math.min(...deadlines);
      return Number.isFinite(waitMs) ? { againInMs: Math.max(1, waitMs - quietMs) } : 'waits';
    }
    return status === 'deleted' ? 'drained' : 'waits';
  }

  #withHeaders({ group, mark, lineage }: Generation, { batch, offsetAfter }: Reading): Batch {
    const { fileHeader, fileHeaderKey, byteOffsetHeader } = this.settings;
    if (!this.#isContainer && !fileHeader && !byteOffsetHeader && group.headers.size === 0) return batch;
    const shared = new Map([...(this.#isContainer ? namesInPath(lineage.origin) : []), ...group.headers]);
    if (fileHeader) shared.set(fileHeaderKey, pathAsWritten(mark.file, group.writtenRoot));
    const columns = new Map(batch.headers.columns);
    if (byteOffsetHeader) {
      const offsets = new Float64Array(batch.count);
      for (let index = 0; index < batch.count; index++) offsets[index] = offsetAfter(index);
      columns.set('byteoffset', new NumberColumn(offsets));
    }
    return batch.withHeaders({ shared, columns });
  }

  #reportMalformed({ location }: Generation, batch: Batch): void {
    const codes = (batch.column('stream') as TextColumn | undefined)?.codes;
    if (!codes?.includes(ABSENT)) return;
    this.context.meter.counter('MalformedLineCount').add(codes.filter((code) => code === ABSENT).length);
    const message = `${location} has lines in neither the CRI's format nor Docker's. They are shipped as they are.`;
    this.context.log.sparingly('warn', 'malformed', message);
  }

  #reportText(generation: Generation, reading: Reading | string): void {
    const { log, meter } = this.context;
    const { text, location } = generation;
    if (typeof reading !== 'string' && reading.isPiece) {
      meter.counter(SPLIT_COUNTER).add();
      log.sparingly('warn', 'split', `${location} has a line of over 16 MiB, which is split.`);
    }
    if (text?.hasLoneReturns && !this.#warnedOfReturns.has(generation)) {
      this.#warnedOfReturns.add(generation);
      log.sparingly(
        'warn',
        `returns ${location}`,
        `${location} ${LONE_RETURNS}. They wait for one, or for a rotation.`,
      );
    }
    if (text?.decoding?.hasMended) {
      text.decoding.hasMended = false;
      log.sparingly('warn', 'mended', `${location} has bytes that are not valid in its charset. They become U+FFFD.`);
    }
  }
}
