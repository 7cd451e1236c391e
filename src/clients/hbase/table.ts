// One column family of a table, written through HBase's own RPC.
import { backOffMs } from '../../../native-free/async/back-off.ts';
import { groupBy } from '../../../native-free/collections/lists.ts';
import type { Context } from '../../contracts/context.ts';
import { messageOf } from '../../errors.ts';
import type { Key, Row } from './cells.ts';
import type { Cluster } from './cluster.ts';
import { isTransient, RemoteError, UnavailableError } from './errors.ts';
import { decode } from './messages.ts';
import { multiRequest } from './multi-request.ts';
import { type Region, type RegionMap, Regions } from './regions.ts';

/** A move or a split is usually over by then. What takes longer is reported, so that another sink can take over. */
const RETRY_FOR_MS = 3000;

export interface TableSettings {
  readonly table: string;
  readonly family: string;
  readonly usesLog: boolean;
}

export class Table {
  readonly family: Buffer;
  readonly #regions: Regions;

  constructor(
    readonly cluster: Cluster,
    private readonly settings: TableSettings,
    private readonly context: Pick<Context, 'sleep' | 'stopping'>,
  ) {
    this.family = Buffer.from(settings.family);
    this.#regions = new Regions(cluster, settings.table);
  }

  /** Writes to all region servers at once, and marks each row that is stored, also if it then fails. */
  put(rows: readonly Row[]): Promise<void> {
    return this.#retrying(async (map) => {
      const open = rows.filter(({ isStored }) => !isStored);
      const byRegion = groupBy(open, ({ key }) => map.find(key));
      const byServer = groupBy(byRegion, ([region]) => region?.server);
      const outcomes = await Promise.allSettled(
        Array.from(byServer, ([server, parts]) =>
          server ? this.#putOn(server, parts as [Region, Row[]][]) : Promise.reject(this.#unassigned()),
        ),
      );
      const errors = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : []));
      if (errors.length > 0) throw errors.find((error) => !isTransient(error)) ?? errors[0];
    });
  }

  /** Runs `work` on the region of a row, and again if the region has moved. */
  atRegionOf<T>(key: Key, work: (region: Region) => Promise<T>): Promise<T> {
    return this.#retrying((map) => {
      const region = map.find(key);
      if (!region) throw this.#unassigned();
      return work(region);
    });
  }

  async #retrying<T>(work: (map: RegionMap) => Promise<T>): Promise<T> {
    const deadlineMs = performance.now() + RETRY_FOR_MS;
    for (let failures = 1; ; failures++) {
      try {
        return await this.#regions.use(work);
      } catch (error) {
        if (!isTransient(error) || this.context.stopping.aborted) throw error;
        if (performance.now() < deadlineMs) await this.context.sleep(backOffMs(failures, 10, 500));
        else if (!(error instanceof RemoteError && error.kind === 'moved')) throw error;
        else
          throw new Error(
            `A region of ${this.settings.table} is not served. Is the table disabled? ${messageOf(error)}`,
          );
      }
    }
  }

  #unassigned(): Error {
    return new UnavailableError(`A region of ${this.settings.table} has no server at present.`);
  }

  async #putOn(server: string, parts: readonly [Region, Row[]][]): Promise<void> {
    const { response } = await this.cluster.call(server, multiRequest(parts, this.family, this.settings.usesLog));
    const { regions } = decode('MultiResponse', response);
    let failure: Error | undefined;
    parts.forEach(([, rows], at) => {
      const { exception, rows: outcomes = [] } = regions[at] ?? {};
      if (exception) failure ??= new RemoteError(exception);
      for (const outcome of exception ? [] : outcomes) {
        if (outcome.exception) failure ??= new RemoteError(outcome.exception);
        else if (rows[outcome.index]) rows[outcome.index].isStored = true;
      }
    });
    if (failure) throw failure;
    if (parts.some(([, rows]) => rows.some(({ isStored }) => !isStored)))
      throw new Error(`The region server ${server} did not answer for every row.`);
  }
}
