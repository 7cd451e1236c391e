// All of the channel's SQL. Every write may be repeated, since a lost connection can hide whether it took effect.

import { isDeepStrictEqual } from 'node:util';
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { chunksOf } from '../../../../native-free/collections/lists.ts';
import { unknownFormat } from '../../../../native-free/files/unknown-format.ts';
import { type Run, runsAtOpening } from '../../../../native-free/segment-log/runs.ts';
import { pack, unpack } from '../../../event/index.ts';
import type { Database, Row, SqlValue } from './database.ts';

const FORMAT = 1;
const ROWS_PER_STATEMENT = 500;
/** The holder of the cursor in which the channel's runs are kept. */
const RUNS = 'runs';

export interface BatchRow {
  /** Within a run, the number that follows those of its events. */
  readonly id: number;
  readonly events: number;
  /** How many of its first events the sinks have delivered. */
  readonly delivered: number;
  /** As `withChecksum` writes it. */
  readonly batch: Uint8Array;
}

export interface CursorRow {
  /** `source NAME` or `sink NAME`. */
  readonly holder: string;
  readonly name: string;
  /** Packed; undefined forgets it. */
  readonly value: Uint8Array | undefined;
}

export interface Contents {
  readonly events: number;
  readonly lastId: number;
  readonly cursors: readonly CursorRow[];
  readonly runs: readonly Run[];
}

/** The tables are not as this store left them, so trying again cannot help. */
export class ConflictError extends Error {}

export function assertKnownFormat(format: unknown): void {
  if (Number(format) > FORMAT) throw unknownFormat("the channel's database", Number(format));
}

/**
 * The last run has the name of the channel's last owner. Otherwise release 0.2.0 has used the channel since, and the runs
 * are dropped, because the ids of its rows are not numbers of events.
 */
function storedRuns(cursors: readonly CursorRow[], owner: unknown): Run[] {
  const { value } = cursors.find(({ holder }) => holder === RUNS) ?? {};
  const runs = value && attempt(() => unpack<Run[]>(value));
  return Array.isArray(runs) && runs.at(-1)?.[1] === owner ? runs : [];
}

/** One channel's rows. */
export class Tables {
  constructor(
    readonly database: Database,
    private readonly channel: string,
  ) {}

  async create(): Promise<void> {
    const blob = this.database.blobType;
    for (const table of [
      'millrace_channel (channel TEXT PRIMARY KEY, format INTEGER NOT NULL, owner TEXT NOT NULL)',
      `millrace_batch (channel TEXT, id BIGINT, events INTEGER NOT NULL, batch ${blob} NOT NULL, PRIMARY KEY (channel, id))`,
      'millrace_delivery (channel TEXT, id BIGINT, delivered INTEGER NOT NULL, PRIMARY KEY (channel, id))',
      `millrace_cursor (channel TEXT, holder TEXT, name TEXT, value ${blob} NOT NULL, PRIMARY KEY (channel, holder, name))`,
    ]) {
      const create = (): Promise<unknown> => this.database.query(`CREATE TABLE IF NOT EXISTS ${table}`);
      // Of two channels that create a table at the same moment, PostgreSQL fails one.
      await create().catch(create);
    }
    if (this.database.tuning) await this.database.query(this.database.tuning);
  }

  /** Marks the channel as `owner`'s and sums it up. */
  async claim(owner: string): Promise<Contents> {
    const [{ format = FORMAT, owner: former } = {}] = await this.#query(
      'SELECT format, owner FROM millrace_channel WHERE channel = $1',
    );
    assertKnownFormat(format);
    await this.#assertIndexIsWhole();
    const [{ events, first, last }] = await this.#query(
      `SELECT sum(events - coalesce(delivered, 0)) AS events, min(id - events) AS first, max(id) AS last
       FROM millrace_batch LEFT JOIN millrace_delivery USING (channel, id) WHERE channel = $1`,
    );
    const rows = await this.#query('SELECT holder, name, value FROM millrace_cursor WHERE channel = $1');
    const cursors = rows as unknown as CursorRow[];
    const lastId = Number(last);
    const stored = storedRuns(cursors, former);
    const runs = runsAtOpening(stored, Math.max(Number(first), stored[0]?.[0] ?? lastId), lastId, owner);
    await this.#transaction([{ holder: RUNS, name: '', value: pack(runs) }], async () => {
      await this.#query(
        'INSERT INTO millrace_channel VALUES ($1, $2, $3) ON CONFLICT (channel) DO UPDATE SET owner = excluded.owner',
        FORMAT,
        owner,
      );
    });
    return { events: Number(events), lastId, cursors: cursors.filter(({ holder }) => holder !== RUNS), runs };
  }

  async assertOwner(owner: string): Promise<void> {
    const [row] = await this.#query('SELECT owner FROM millrace_channel WHERE channel = $1');
    if (row?.owner !== owner)
      throw new ConflictError('another agent has used the channel since the connection was lost');
  }

  append(batches: readonly BatchRow[], cursors: readonly CursorRow[]): Promise<void> {
    return this.#transaction(cursors, async () => {
      for (const group of chunksOf(batches, ROWS_PER_STATEMENT)) {
        const rows = group.map((_, at) => `($1, $${3 * at + 2}, $${3 * at + 3}, $${3 * at + 4})`);
        const values = group.flatMap(({ id, events, batch }) => [id, events, batch]);
        await this.#query(`INSERT INTO millrace_batch VALUES ${rows.join()} ON CONFLICT DO NOTHING`, ...values);
      }
    });
  }

  /** A partial delivery has a row of its own, because SQLite would write a changed batch again in full. */
  deliver(progress: readonly Omit<BatchRow, 'batch'>[], cursors: readonly CursorRow[]): Promise<void> {
    return this.#transaction(cursors, async () => {
      for (const { id, delivered } of progress.filter((row) => row.delivered < row.events)) {
        await this.#query(
          'INSERT INTO millrace_delivery VALUES ($1, $2, $3) ON CONFLICT (channel, id) DO UPDATE SET delivered = excluded.delivered',
          id,
          delivered,
        );
      }
      const spent = progress.filter((row) => row.delivered === row.events).map(({ id }) => id);
      for (const ids of chunksOf(spent, ROWS_PER_STATEMENT)) {
        for (const table of ['millrace_batch', 'millrace_delivery']) {
          await this.#query(
            `DELETE FROM ${table} WHERE channel = $1 AND id IN (${ids.map((_, at) => `$${at + 2}`)})`,
            ...ids,
          );
        }
      }
    });
  }

  /** The next batches after `afterId`, up to `lastId` and about `maxBytes`. */
  async read(afterId: number, lastId: number, maxBytes: number): Promise<BatchRow[]> {
    const range = 'WHERE channel = $1 AND id > $2 AND id <= $3 ORDER BY id';
    const sizes = `SELECT id, length(batch) AS bytes FROM millrace_batch ${range} LIMIT ${ROWS_PER_STATEMENT}`;
    let [upToId, room] = [afterId, maxBytes];
    for (const { id, bytes } of await this.#query(sizes, afterId, lastId)) {
      if (room > 0) upToId = Number(id);
      room -= Number(bytes);
    }
    const rows = await this.#query(
      `SELECT id, events, delivered, batch FROM millrace_batch LEFT JOIN millrace_delivery USING (channel, id) ${range}`,
      afterId,
      upToId,
    );
    return rows.map((row) => ({
      ...(row as unknown as BatchRow),
      id: Number(row.id),
      delivered: Number(row.delivered),
    }));
  }

  /** A garbled index hides rows without any error. */
  async #assertIndexIsWhole(): Promise<void> {
    if (!this.database.onDamage) return;
    const summary = 'SELECT total(channel = $1) AS count, total(id) AS ids, total(rowid) AS rows FROM millrace_batch';
    const [indexed] = await this.#query(`${summary} WHERE channel = $1`);
    const [stored] = await this.#query(`${summary} NOT INDEXED WHERE channel = $1`);
    if (!isDeepStrictEqual(indexed, stored)) throw this.database.onDamage('its index does not match its rows');
  }

  /** After a failure the connection is closed, which rolls back. */
  async #transaction(cursors: readonly CursorRow[], write: () => Promise<void>): Promise<void> {
    await this.database.query('BEGIN');
    await write();
    for (const { holder, name, value } of cursors) {
      const upsert = `INSERT INTO millrace_cursor VALUES ($1, $2, $3, $4)
        ON CONFLICT (channel, holder, name) DO UPDATE SET value = excluded.value`;
      if (value) await this.#query(upsert, holder, name, value);
      else
        await this.#query('DELETE FROM millrace_cursor WHERE channel = $1 AND holder = $2 AND name = $3', holder, name);
    }
    await this.database.commit();
  }

  #query(sql: string, ...values: SqlValue[]): Promise<readonly Row[]> {
    return this.database.query(sql, [this.channel, ...values]);
  }
}
