import { randomUUID } from 'node:crypto';
import type { Context } from '../../component/context.ts';
import { messageOf } from '../../errors.ts';
import { type Location, openDatabase } from './database.ts';
import { ConflictError, type Contents, Tables } from './tables.ts';

const RETRY_MS = 500;

/** The channel's one connection. It runs one piece of work at a time, and connects again after a failure. */
export class Session {
  readonly #location: Location;
  readonly #context: Context;
  readonly #channel: string;
  readonly #owner = randomUUID();
  #tables: Tables | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(location: Location, context: Context) {
    this.#location = location;
    this.#context = context;
    this.#channel = `${context.launch.agentName}.${context.name}`;
  }

  open(createsSchema: boolean): Promise<Contents> {
    return this.#attempt(async (tables) => {
      if (createsSchema) await tables.create();
      return tables.claim(this.#owner);
    }, true);
  }

  /** Tries until it works, letting other work in between. Undefined if the channel was stopped first. */
  async persist<T>(work: (tables: Tables) => Promise<T>, onFailure?: () => void): Promise<{ result: T } | undefined> {
    const { log, stopping } = this.#context;
    do {
      try {
        return { result: await this.#attempt(work) };
      } catch (error) {
        if (error instanceof ConflictError) throw error;
        onFailure?.();
        const cause = messageOf(error);
        log.sparingly('error', cause, `The database failed and will be tried again: ${cause}`);
      }
      await this.#context.sleep(RETRY_MS);
    } while (!stopping.aborted);
    return undefined;
  }

  async close(): Promise<void> {
    const tables = this.#tables;
    this.#tables = undefined;
    await tables?.database.close();
  }

  #attempt<T>(work: (tables: Tables) => Promise<T>, isFirst = false): Promise<T> {
    const attempt = this.#last.then(async () => {
      if (!this.#tables) {
        this.#tables = new Tables(await openDatabase(this.#location, this.#channel), this.#channel);
        if (!isFirst) await this.#tables.assertOwner(this.#owner);
      }
      return work(this.#tables);
    });
    const recovered = attempt.catch(async (error) => {
      await this.close().catch(() => {});
      throw error;
    });
    this.#last = recovered.catch(() => {});
    return recovered;
  }
}
