// Turns staged events into a Parquet file, a row group on each helper thread.

import { Semaphore } from '../../../native-free/async/semaphore.ts';
import { release, transferable } from '../../../native-free/bytes/release.ts';
import { runOnHelper } from '../../../native-free/limits/helper-threads.ts';
import type { ParquetCodec } from '../../formats/parquet/codecs.ts';
import { ParquetFile } from '../../formats/parquet/file.ts';
import type { Table } from '../../formats/parquet/json/schema.ts';
import type { RowGroup } from '../../formats/parquet/row-group.ts';
import { maxConversions } from './limits.ts';
import type { Piece } from './pieces.ts';
import { type RowGroupJob, type RowGroupResult, toRowGroup } from './row-group-job.ts';
import type { TableHistory } from './table-history.ts';

const JOB = new URL('./row-group-job.js', import.meta.url).href;
/** Below this, handing the events over costs more than it saves. */
const MIN_POOLED_BYTES = 64 << 10;

/** Two keep up with the sink's thread, and each takes about 40 MiB. */
const lanes = (): number => Math.min(2, maxConversions());

export interface Conversion {
  /** The events from the start, a row group's worth at a time. Each piece is used up. */
  pieces(): AsyncIterator<Piece>;
  /** Throws away what was written so far. */
  restart(): Promise<void>;
  write(chunks: readonly Uint8Array[]): Promise<void>;
}

interface Encoded {
  readonly group: RowGroup | undefined;
  readonly table: Table;
}

function run(job: RowGroupJob): Promise<RowGroupResult> {
  const { staged } = job;
  if (staged.length < MIN_POOLED_BYTES) return toRowGroup(job);
  return runOnHelper(JOB, job, staged instanceof Uint8Array ? transferable(staged) : []);
}

export class Converter {
  /** Files wait for their turn where they are staged, not in memory. */
  readonly #files = new Semaphore(lanes());
  readonly #pieces = new Semaphore(lanes());

  constructor(
    private readonly history: TableHistory,
    private readonly codec: ParquetCodec,
  ) {}

  async convert(conversion: Conversion): Promise<void> {
    await this.#files.take();
    try {
      do await conversion.restart();
      while (!(await this.#attempt(conversion)));
    } finally {
      this.#files.giveBack();
    }
  }

  /**
   * False if a later row group needed columns that those written before it lack. The remaining events are looked at
   * all the same, so that the second attempt has every column.
   */
  async #attempt({ pieces, write }: Conversion): Promise<boolean> {
    const file = new ParquetFile();
    const source = pieces();
    const latest = { table: await this.history.current() };
    const running: Promise<Encoded>[] = [];
    const tables = new Set<Table>();
    const writeOldest = async (): Promise<void> => {
      const { group, table } = await (running.shift() as Promise<Encoded>);
      if (!group) return;
      if (tables.add(table).size === 1) await write(file.add(group));
      release(group.bytes);
    };
    for (let isFirst = true; ; isFirst = false) {
      await this.#pieces.take();
      const reading = source.next();
      const encoding = reading.then(({ value }) => value && this.#encode(value, latest));
      encoding.finally(() => this.#pieces.giveBack()).catch(() => {});
      if ((await reading).done) break;
      running.push(encoding);
      // The first events of a table decide its types, whichever thread is faster.
      const isLearning = isFirst && latest.table.fields.length === 0;
      if (isLearning || running.length > lanes() + 1) await writeOldest();
    }
    while (running.length > 0) await writeOldest();
    if (tables.size === 0) throw new Error('its staged events are gone');
    if (tables.size === 1) await write(file.finish());
    return tables.size === 1;
  }

  async #encode(piece: Piece, latest: { table: Table }): Promise<Encoded> {
    for (let staged = piece; ; ) {
      const { table } = latest;
      const result = await run({ staged, table, codec: this.codec });
      if ('group' in result) return { group: result.group, table };
      staged = result.staged;
      latest.table = await this.history.after(table, result.findings);
    }
  }
}
