import { totalBytes } from '../../../native-free/join-bytes.ts';
import { codeOf } from '../../errors.ts';
import type { Batch } from '../../event/batch.ts';
import { type FileSystem, isRefusal, type OutputFile } from '../fs/file-system.ts';
import type { FormatEncoder } from './format.ts';
import type { Journal, OpenFile } from './journal.ts';
import { cutFrom, START } from './marks.ts';
import type { FileName } from './names.ts';

/** One file from its creation to its close. One take is encoded while those before it are on their way. */
export class BucketFile {
  record: OpenFile;
  /** Rejects if the file cannot be created. */
  readonly opened: Promise<OutputFile>;
  readonly #encoder: FormatEncoder;
  readonly #journal: Journal;
  #lastTurn: Promise<unknown>;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #lastMark = START;
  #ackedLength = 0;

  constructor(fs: FileSystem, journal: Journal, encoder: FormatEncoder, nextName: () => FileName) {
    this.#encoder = encoder;
    this.#journal = journal;
    this.record = { name: nextName(), run: journal.run, marks: [START] };
    this.opened = this.#create(fs, nextName);
    this.#lastTurn = this.opened;
  }

  /** Once one call has failed, so do all later ones. */
  append(batches: readonly Batch[], take: number): Promise<void> {
    if (!this.#encoder.overlaps) return this.#write(take, () => this.#encoder.encode(batches));
    const encoding = this.#encoder.encode(batches);
    // The batches are in use until the encoding has ended, even if an earlier write has failed.
    const previous = this.#lastTurn;
    this.#lastTurn = Promise.allSettled([encoding, previous]).then(() => previous);
    return this.#write(take, () => encoding);
  }

  /** Resolves to the file's length, or undefined if it never came to be. If it fails, the record says how much of the file to keep. */
  async close(): Promise<number | undefined> {
    const output = await this.opened.catch((error) => {
      if (!isRefusal(error)) throw error;
    });
    if (!output) return undefined;
    const finishing = this.#write(undefined, () => this.#encoder.finish?.() ?? []);
    // A failure is dealt with below, once the writes under way have ended too.
    finishing.catch(() => {});
    await this.#lastTurn.catch(() => {});
    const outcomes = await Promise.allSettled([finishing, output.close(), this.#lastWrite]);
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (!failure) return this.#ackedLength;
    this.record.marks = cutFrom(this.record.marks, ([length]) => length > this.#ackedLength);
    this.#journal.put(this.record);
    throw failure.reason;
  }

  async #create(fs: FileSystem, nextName: () => FileName): Promise<OutputFile> {
    for (;;) {
      this.#journal.put(this.record);
      try {
        return await fs.create(this.record.name.inUsePath);
      } catch (error) {
        if (codeOf(error) !== 'EEXIST') throw error;
        // It is another writer's.
        this.#journal.forget(this.record);
        this.record = { ...this.record, name: nextName() };
      }
    }
  }

  /** Without a take, the bytes end the file. */
  #write(take: number | undefined, encode: () => Uint8Array[] | Promise<Uint8Array[]>): Promise<void> {
    const turn = this.#lastTurn.then(async () => {
      const output = await this.opened;
      const chunks = await encode();
      const length = this.#lastMark[0] + totalBytes(chunks);
      if (length === this.#lastMark[0]) return {};
      const ending = take === undefined ? undefined : this.#encoder.endingAfter?.(chunks);
      this.#lastMark = [length, take ?? this.#lastMark[1], ending ? Buffer.from(ending).toString('hex') : ''];
      this.#journal.mark(this.record, this.#lastMark);
      const written = output.write(chunks).then(() => {
        this.#ackedLength = length;
      });
      this.#lastWrite = written;
      return { written };
    });
    this.#lastTurn = turn;
    return turn.then(({ written }) => written);
  }
}
