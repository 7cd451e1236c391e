import { unlinkSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { makeDirectorySynced, syncDirectoryAsync } from '../../../native-free/durable-files.ts';
import type { FileEncoder, Serializer } from '../../component/serializer.ts';
import type { SinkContext } from '../../component/sink.ts';
import type { Take } from '../../component/take.ts';
import { messageOf } from '../../errors.ts';
import { OutputFile } from './output-file.ts';

interface Current {
  readonly file: OutputFile;
  readonly encoder: FileEncoder;
  /** Up to here its takes have been delivered. */
  deliveredBytes: number;
  /** Resolves when the takes written so far are delivered or have failed. */
  settled: Promise<unknown>;
}

/**
 * The files of a file_roll sink; each is created by the first event after a roll. Behind a durable channel the
 * channel knows of a file before its first byte is written, and forgets it only when all of its takes are committed.
 */
export class RollingFile {
  readonly #directory: string;
  readonly #names: Iterator<string, never>;
  readonly #serializer: Serializer;
  readonly #context: SinkContext;
  #current: Current | undefined;
  #lastStep: Promise<unknown> = Promise.resolve();
  /** Set from a failure until the runner knows of it. No take may be delivered ahead of one that failed. */
  #failure: { error: unknown } | undefined;

  constructor(directory: string, names: Iterator<string, never>, serializer: Serializer, context: SinkContext) {
    this.#directory = directory;
    this.#names = names;
    this.#serializer = serializer;
    this.#context = context;
  }

  /** The next take is written while this one is synced. */
  async append(take: Take): Promise<void> {
    try {
      const { delivered } = await this.#inTurn(() => this.#write(take));
      await delivered;
    } catch (error) {
      await this.#inTurn(() => this.#abandon());
      throw error;
    }
  }

  roll(): Promise<void> {
    return this.#inTurn(async () => {
      const current = this.#current;
      await current?.settled;
      if (!current || this.#failure) return;
      const { file, encoder } = current;
      const { durable, committed, saveCursor } = this.#context;
      this.#current = undefined;
      try {
        if (durable) await committed().then(() => saveCursor(null));
        const ending = encoder.finish?.() ?? [];
        file.write(ending);
        if (durable && ending.length > 0) await file.sync();
      } finally {
        file.close();
      }
    });
  }

  #inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#lastStep.then(step);
    this.#lastStep = result.catch(() => {});
    return result;
  }

  readonly #fail = (error: unknown): never => {
    this.#failure ??= { error };
    throw error;
  };

  async #write(take: Take): Promise<{ delivered: Promise<void> }> {
    if (this.#failure) throw this.#failure.error;
    try {
      const current = this.#current ?? (await this.#start());
      const { file, encoder } = current;
      file.write(await encoder.encode(take.batches));
      const { bytes } = file;
      if (this.#context.durable) take.cursor = file.cursor;
      const delivered = (this.#context.durable ? file.sync() : Promise.resolve()).then(() => {
        current.deliveredBytes = bytes;
      }, this.#fail);
      current.settled = delivered.catch(() => {});
      return { delivered };
    } catch (error) {
      return this.#fail(error);
    }
  }

  async #start(): Promise<Current> {
    const { durable, committed, saveCursor } = this.#context;
    makeDirectorySynced(this.#directory);
    const encoder = this.#serializer.startFile();
    const file = OutputFile.create(this.#directory, this.#names);
    const current = { file, encoder, deliveredBytes: 0, settled: Promise.resolve() };
    this.#current = current;
    if (durable)
      await Promise.all([syncDirectoryAsync(this.#directory), committed().then(() => saveCursor(file.cursor))]);
    return current;
  }

  /** Cuts off what a failure left, since those events will come again. */
  async #abandon(): Promise<void> {
    const current = this.#current;
    this.#current = undefined;
    if (current) {
      const { file } = current;
      await current.settled;
      try {
        if (current.deliveredBytes === 0) unlinkSync(file.path);
        else file.truncate(current.deliveredBytes);
      } catch (error) {
        this.#context.log.sparingly(
          'warn',
          'cut',
          `${file.path} may end in events that come again: ${messageOf(error)}`,
        );
      } finally {
        file.close();
      }
      if (this.#context.durable) await this.#context.committed().then(() => this.#context.saveCursor(null));
    }
    const failure = this.#failure;
    void nextTurn().then(() => {
      if (this.#failure === failure) this.#failure = undefined;
    });
  }
}
