// A lock that the kernel holds, so that it ends with its process and counts across containers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';

const LOCK_FILE = 'millrace.lock';
/** On macOS, `open` takes the lock itself. */
const O_EXLOCK = 0x20;

export class DirectoryInUseError extends Error {
  constructor(directory: string) {
    super(`${directory} is locked: it is in use by another agent, channel or command`);
  }
}

const NOT_FOUND = 127;
/** Some file systems cannot lock a directory; there the file must do. */
const LOCK_BOTH = 'flock -n 3 && { flock -n 4 || [ $? -ne 1 ]; }';

/** Node has no flock call. A lock that a child takes on a descriptor of ours stays with the descriptor. */
async function flock(descriptors: readonly number[]): Promise<boolean> {
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  const child = spawn('sh', ['-c', LOCK_BOTH], { stdio: ['ignore', 'ignore', 'ignore', ...descriptors], env });
  const [status] = await once(child, 'exit').catch((error) => {
    throw new Error(`locking a directory needs sh (${error.message})`);
  });
  if (status === NOT_FOUND) throw new Error('locking a directory needs the flock program of util-linux or BusyBox');
  if (status !== 0 && status !== 1) throw new Error(`the file system refuses locks (flock ended with ${status})`);
  return status === 0;
}

/**
 * Locks directories until `release`, or until the thread ends. The lock is on a file, which network file systems need,
 * and on the directory itself, so that removing that file lets nobody in.
 */
export class DirectoryLocks {
  readonly #held = new Map<string, number[]>();
  readonly #onlyWhereUsed: boolean;

  /** With `onlyWhereUsed`, a directory that nobody has ever locked is left as it is. */
  constructor({ onlyWhereUsed = false } = {}) {
    this.#onlyWhereUsed = onlyWhereUsed;
  }

  async acquire(directories: readonly string[]): Promise<void> {
    const wanted = [...new Set(directories)].filter((directory) => !this.#held.has(directory));
    const outcomes = await Promise.allSettled(wanted.map((directory) => this.#lock(directory)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  release(): void {
    for (const fd of [...this.#held.values()].flat()) closeSync(fd);
    this.#held.clear();
  }

  async #lock(directory: string): Promise<void> {
    if (this.#onlyWhereUsed && !existsSync(join(directory, LOCK_FILE))) return;
    const locksOnOpen = process.platform === 'darwin';
    const locking = locksOnOpen ? O_EXLOCK | constants.O_NONBLOCK : 0;
    const descriptors: number[] = [];
    this.#held.set(directory, descriptors);
    try {
      descriptors.push(openSync(join(directory, LOCK_FILE), constants.O_RDWR | constants.O_CREAT | locking, 0o600));
      descriptors.push(openSync(directory, constants.O_RDONLY | locking));
      if (locksOnOpen || (await flock(descriptors))) return;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
    }
    throw new DirectoryInUseError(directory);
  }
}
