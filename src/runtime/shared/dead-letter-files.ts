// Letters go to the page cache at once, as their memory is valid only during the call. Syncs run in the background.

import { closeSync, fstatSync, fsync, ftruncateSync, mkdirSync, openSync, rmSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Repeater } from '../../../native-free/async/repeater.ts';
import { LINE_FEED } from '../../../native-free/bytes/index.ts';
import { attempt } from '../../../native-free/checks/attempt.ts';
import type { SealingKey } from '../../../native-free/codecs/sealing.ts';
import { syncDirectoryAsync } from '../../../native-free/files/durable-files.ts';
import type { ChannelNode, Launch } from '../../config/topology.ts';
import type { DeadLetter } from '../../contracts/context.ts';
import { HeldBackError } from '../../contracts/interceptor.ts';
import { messageOf } from '../../errors.ts';
import { SecretMask } from '../../observe/secrets.ts';
import { unclaimedBytesIn } from './dead-letter-directory.ts';
import {
  agentLetterDirectory,
  formatDeadLetter,
  type LetterOwner,
  letterKeyOf,
  newLetterFileName,
} from './dead-letter-format.ts';

const FILE_BYTES = 64 << 20;
const CHUNK_CHARACTERS = 256 << 10;

/** Letters could not be written or synced, as on a full disk. */
class DeadLetterError extends HeldBackError {
  override readonly code = 'ERR_MILLRACE_DEAD_LETTER';
}

/** The first `kept` letters are written. `error` says why no more are. */
export interface Written {
  readonly kept: number;
  readonly error?: DeadLetterError;
}

function* chunksOf(letters: Iterable<DeadLetter>, mask: SecretMask, key: SealingKey | undefined): Generator<Buffer> {
  const time = new Date().toISOString();
  let text = '';
  for (const { event, reason } of letters) {
    text += formatDeadLetter({ event, reason: mask.apply(reason) }, time, key);
    if (text.length < CHUNK_CHARACTERS) continue;
    yield Buffer.from(text);
    text = '';
  }
  if (text) yield Buffer.from(text);
}

export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(LINE_FEED); at >= 0; at = bytes.indexOf(LINE_FEED, at + 1)) count++;
  return count;
}

/** Writes one component's dead letters. */
export class DeadLetterFiles {
  readonly directory: string;
  #key: SealingKey | undefined;
  /** A reason may quote an address, or a server's answer. */
  readonly #mask: SecretMask;
  readonly #launch: Launch;
  readonly #maxBytes: number | undefined;
  /** Descriptors by inode. A replay may rename a file, so each write opens it by its name again. */
  readonly #unsyncedFiles = new Map<number, number>();
  readonly #unsyncedDirectories = new Set<string>();
  #syncs = new Repeater(() => this.#sync());
  #lastSync: Promise<void> | undefined;
  #path: string | undefined;

  constructor(owner: LetterOwner, component: string, channels: readonly ChannelNode[]) {
    this.#key = letterKeyOf(channels);
    this.directory = join(agentLetterDirectory(owner), encodeURIComponent(component));
    this.#launch = owner.launch;
    this.#maxBytes = owner.settings.deadLetterMaxBytes;
    this.#mask = new SecretMask(owner.settings.secrets);
  }

  /** For a reload that has changed the component's channels, and perhaps their encryption. */
  useKeyOf(channels: readonly ChannelNode[]): void {
    this.#key = letterKeyOf(channels);
    this.#path = undefined;
  }

  /** Writes all of them, or throws having written none. Only this heeds the limit, as its caller can try again. */
  writeAll(letters: Iterable<DeadLetter>): void {
    this.#assertWithinLimit();
    const { error } = this.#append(chunksOf(letters, this.#mask, this.#key), false);
    if (error) throw error;
  }

  writeWhatFits(letters: Iterable<DeadLetter>): Written {
    return this.#append(chunksOf(letters, this.#mask, this.#key), true);
  }

  /** The same for any amount: the thread does other work in between, and what counts as kept is synced. */
  async keepWhatFits(letters: Iterable<DeadLetter>, onSynced?: (count: number) => void): Promise<Written> {
    let [kept, unsynced] = [0, 0];
    let error: DeadLetterError | undefined;
    const sync = async (): Promise<void> => {
      await this.synced();
      onSynced?.(unsynced);
      [kept, unsynced] = [kept + unsynced, 0];
    };
    try {
      for (const chunk of chunksOf(letters, this.#mask, this.#key)) {
        const written = this.#append([chunk], true);
        unsynced += written.kept;
        error = written.error;
        if (error) break;
        await (this.#path ? nextTurn() : sync());
      }
      await sync();
    } catch (cause) {
      error = this.#failure(cause);
    }
    return { kept, error };
  }

  /** Undefined if all that was written is synced. A failed sync is remembered until someone has asked. */
  synced(): Promise<void> | undefined {
    const syncs = this.#syncs;
    return this.#lastSync?.catch((cause) => {
      if (syncs === this.#syncs) {
        this.#syncs = new Repeater(() => this.#sync());
        this.#path = undefined;
        this.#requestSync();
      }
      throw this.#failure(cause);
    });
  }

  #assertWithinLimit(): void {
    if (this.#maxBytes === undefined) return;
    if ((attempt(() => unclaimedBytesIn(dirname(this.directory))) ?? 0) < this.#maxBytes) return;
    throw this.#failure(`they have reached deadLetterMaxBytes (${this.#maxBytes}); replay or remove some`);
  }

  #append(chunks: Iterable<Buffer>, keepsPart: boolean): Written {
    let fd: number | undefined;
    let [kept, keptBytes] = [0, 0];
    const path = this.#path ?? join(this.directory, newLetterFileName(this.#launch));
    this.#path = undefined;
    try {
      fd = this.#open(path);
      let size = fstatSync(fd).size;
      keptBytes = size;
      for (const chunk of chunks) {
        for (let rest = chunk; rest.length > 0; ) {
          const written = rest.subarray(0, writeSync(fd, rest));
          const lines = keepsPart ? countLines(written) : 0;
          if (lines > 0) [kept, keptBytes] = [kept + lines, size + written.lastIndexOf(LINE_FEED) + 1];
          size += written.length;
          rest = rest.subarray(written.length);
        }
      }
      if (size < FILE_BYTES) this.#path = path;
      return { kept };
    } catch (cause) {
      if (fd !== undefined) cutBack(path, fd, keptBytes);
      return { kept, error: this.#failure(cause) };
    } finally {
      if (fd !== undefined) this.#syncAndClose(fd);
    }
  }

  #open(path: string): number {
    const firstMade = mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    for (let made = this.directory; firstMade && made.length >= firstMade.length; made = dirname(made))
      this.#unsyncedDirectories.add(dirname(made));
    const fd = openSync(path, 'a', 0o600);
    if (fstatSync(fd).size === 0) this.#unsyncedDirectories.add(this.directory);
    return fd;
  }

  #syncAndClose(fd: number): void {
    const { ino } = fstatSync(fd);
    if (this.#unsyncedFiles.has(ino)) closeSync(fd);
    else this.#unsyncedFiles.set(ino, fd);
    this.#requestSync();
  }

  #requestSync(): void {
    const sync = this.#syncs.request();
    this.#lastSync = sync;
    const forget = (): void => {
      if (this.#lastSync === sync) this.#lastSync = undefined;
    };
    sync.then(forget, () => {});
  }

  async #sync(): Promise<void> {
    const [files, directories] = [[...this.#unsyncedFiles.values()], [...this.#unsyncedDirectories]];
    this.#unsyncedFiles.clear();
    this.#unsyncedDirectories.clear();
    const syncFile = (fd: number): Promise<void> => promisify(fsync)(fd).finally(() => closeSync(fd));
    await Promise.all([...files.map(syncFile), ...directories.map(syncDirectoryAsync)]);
  }

  #failure(cause: unknown): DeadLetterError {
    if (cause instanceof DeadLetterError) return cause;
    return new DeadLetterError(`dead letters cannot be written to ${this.directory}: ${messageOf(cause)}`, { cause });
  }
}

/** Takes back the end of a write that failed. */
function cutBack(path: string, fd: number, bytes: number): void {
  // If this fails, nothing more is appended to the file, and a replay sets half a line aside.
  attempt(() => (bytes === 0 ? rmSync(path) : ftruncateSync(fd, bytes)));
}
