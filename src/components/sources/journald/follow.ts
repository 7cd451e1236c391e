// A running journald source.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { addAbortSignal } from 'node:stream';
import { promisify } from 'node:util';
import type { Source, SourceContext } from '../../../contracts/source.ts';
import { CursorJournal } from '../../../engines/cursors/cursor-journal.ts';
import { tryLock } from '../../../engines/cursors/journal-claim.ts';
import { messageOf, systemCodeOf } from '../../../errors.ts';
import { type JournalEntry, JournalExportError, JournalExportReader, textOf } from '../../../formats/journal-export.ts';
import { CURSOR, type Position, Selection } from './selection.ts';
import type { JournaldSettings } from './settings.ts';

const KEY = 'journal';
const RESTART_MS = 1000;
const FINISHED = 'ended with status 0';

function isPosition(value: unknown): boolean {
  const { cursor, since } = value as { cursor?: unknown; since?: unknown };
  return typeof cursor === 'string' || Number.isFinite(since);
}

class Follower {
  readonly #selection: Selection;
  /** How far it has read, which is ahead of how far it is safe. */
  #position: Position;

  constructor(
    private readonly settings: JournaldSettings,
    private readonly positions: CursorJournal<Position>,
    private readonly context: SourceContext,
  ) {
    this.#selection = new Selection(settings);
    // The time of the first start is kept, so that a stop before the first entry leaves no gap.
    this.#position = positions.marks.get(KEY) ?? { since: settings.skipToEnd && !positions.isDamaged ? Date.now() : 0 };
    positions.marks.set(KEY, this.#position);
  }

  async run(): Promise<void> {
    const { log, meter, sleep, stopping } = this.context;
    // Since systemd 250, --follow leaves out earlier boots. So a run without it catches up first.
    for (let follows = false; !stopping.aborted; ) {
      const outcome: string = await this.#runOnce(follows).catch((error) => {
        if (error instanceof JournalExportError) return error.message;
        if (systemCodeOf(error) || stopping.aborted) return `cannot be run: ${messageOf(error)}`;
        throw error;
      });
      if (stopping.aborted) return;
      follows = !follows && outcome === FINISHED;
      if (follows) continue;
      meter.counter('EventReadFail').add();
      log.sparingly('error', outcome, `${this.settings.program} ${outcome}. It is started again.`);
      await sleep(RESTART_MS);
    }
  }

  /** If the agent is killed, journalctl sees its output close and ends. */
  async #runOnce(follows: boolean): Promise<string> {
    const { launch, log, meter, stopping } = this.context;
    const child = spawn(this.settings.program, this.#selection.argumentsFrom(this.#position, follows), {
      stdio: ['ignore', 'pipe', 'pipe'],
      env: launch.env,
      // A Ctrl-C is for the agent.
      detached: true,
    });
    const exited = new Promise<string>((resolve) =>
      child.on('close', (code, signal) => resolve(`ended with ${signal ?? `status ${code}`}`)),
    );
    await once(child, 'spawn');
    createInterface({ input: child.stderr }).on('line', (line) => log.sparingly('warn', line, `journalctl: ${line}`));
    const reader = new JournalExportReader((name) => {
      meter.counter('CutFieldCount').add();
      log.sparingly('warn', 'cut', `An entry's field ${name} is too long, and is cut.`);
    });
    const shipped = 'cursor' in this.#position ? this.#position.cursor : undefined;
    const isWanted = (entry: JournalEntry): boolean =>
      ![undefined, shipped].includes(textOf(entry, CURSOR)) && this.#selection.includes(entry);
    try {
      for await (const chunk of addAbortSignal(stopping, child.stdout)) {
        meter.enter('working');
        await this.#put(reader.push(chunk).filter(isWanted));
        meter.enter('starved');
      }
      return await exited;
    } finally {
      child.kill('SIGKILL');
    }
  }

  async #put(entries: readonly JournalEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const positionAfter = (count: number): Position => ({ cursor: textOf(entries[count - 1], CURSOR) as string });
    const progress = this.positions.progress(KEY, positionAfter, { isBefore });
    await this.context.output.put(this.#selection.batchOf(entries), progress);
    this.#position = positionAfter(entries.length);
  }
}

/** A cursor has the id of a series of entries, `s`, and a number in that series, `i`. */
function isBefore(...positions: Position[]): boolean {
  const [own, other] = positions.map((each) => /^s=(\w+);i=([\da-f]+);/.exec('cursor' in each ? each.cursor : ''));
  return own !== null && own[1] === other?.[1] && BigInt(`0x${own[2]}`) <= BigInt(`0x${other[2]}`);
}

export async function follow(settings: JournaldSettings, context: SourceContext): Promise<Source> {
  const { program, positionFile } = settings;
  await promisify(execFile)(program, ['--version'], { env: context.launch.env }).catch((error) => {
    throw new Error(`${program} cannot be run: ${messageOf(error)}`);
  });
  const lock = await tryLock(`${positionFile}.lock`, context);
  if (!lock) throw new Error(`another source is using ${positionFile}. Give each a positionFile of its own`);
  try {
    const positions = new CursorJournal<Position>(positionFile, context, isPosition);
    if (positions.isDamaged)
      context.log.warn(`${positionFile} is damaged. Reading goes on from what is left, and may repeat entries.`);
    const follower = new Follower(settings, positions, context);
    positions.open();
    return {
      run: () => follower.run(),
      close() {
        try {
          positions.close();
        } finally {
          lock.release();
        }
      },
    };
  } catch (error) {
    lock.release();
    throw error;
  }
}
