// What a row of the survey is given for one run.
import { execFileSync } from 'node:child_process';
import { createReadStream, existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { prepareInput } from '../../src/workloads/options.ts';
import type { Setup } from '../../src/workloads/workload.ts';

export interface Cell extends Setup {
  /** How many lines the input has, and about how long they are. Each starts with its number, from 0. */
  readonly events: number;
  readonly lineBytes: number;
  readonly isTuned: boolean;
  /** Calls `prepare` in the first run on this input. Later runs get its result, and links to the files it left in `dir`. */
  once<T>(prepare: () => T | Promise<T>): Promise<T>;
}

/** Moves the whole input and resolves to events a second. Rejects unless the output is right. */
export type Row = (cell: Cell) => Promise<number>;

/** Lines of this length are left as they are; it is their mean. */
export const ORDINARY_BYTES = 147;
export const TUNED_BATCH = 10_000;
const DEFAULT_BATCH = 100;
const CAPACITY = 1_000_000;

/** The runs of one row on one input. They have the same directory, so what was prepared for one suits them all. */
export class Trial {
  readonly #home: string;
  #prepared: unknown;

  constructor(
    private readonly row: Row,
    private readonly root: string,
    private readonly shape: Pick<Cell, 'events' | 'lineBytes'> & { readonly logs: string | undefined },
  ) {
    this.#home = mkdtempSync(join(root, 'trial-'));
  }

  get events(): number {
    return this.shape.events;
  }

  async run(isTuned: boolean): Promise<number> {
    const [dir, kept] = [join(this.#home, 'run'), join(this.#home, 'kept')];
    const outputDir = join(dir, 'out');
    const once = async <T>(prepare: () => T | Promise<T>): Promise<T> => {
      if (existsSync(kept)) execFileSync('cp', ['-alT', kept, dir]);
      else {
        this.#prepared = await prepare();
        execFileSync('cp', ['-alT', dir, kept]);
      }
      return this.#prepared as T;
    };
    const { events, lineBytes } = this.shape;
    const sizes = { isTuned, batchSize: isTuned ? TUNED_BATCH : DEFAULT_BATCH, capacity: CAPACITY };
    const input = await this.#input();
    mkdirSync(outputDir, { recursive: true });
    try {
      return await this.row({ events, lineBytes, ...sizes, input, dir, outputDir, once });
    } finally {
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  remove(): void {
    rmSync(this.#home, { recursive: true, force: true });
  }

  /** Rows share their inputs. */
  async #input(): Promise<string> {
    const { events, lineBytes, logs } = this.shape;
    const dir = join(this.root, `${events}x${lineBytes}`);
    const path = join(dir, 'input.log');
    if (mkdirSync(dir, { recursive: true })) {
      const length = lineBytes === ORDINARY_BYTES ? undefined : `${lineBytes}`;
      return prepareInput({ events: `${events}`, 'line-bytes': length, logs }, dir);
    }
    // Brings it back into the page cache.
    if (!existsSync(join(this.#home, 'kept')))
      await finished(createReadStream(path, { highWaterMark: 1 << 20 }).resume());
    return path;
  }
}
