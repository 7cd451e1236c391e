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

/** Node has no flock call. A lock that a child takes on a descriptor of ours stays with the descriptor. */
async function flock(fd: number): Promise<boolean> {
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  const child = spawn('flock', ['-n', '3'], { stdio: ['ignore', 'ignore', 'ignore', fd], env });
  const [status] = await once(child, 'exit').catch((error) => {
    throw new Error(`locking a directory needs the flock program of util-linux or BusyBox (${error.message})`);
  });
  if (status !== 0 && status !== 1) throw new Error(`the file system refuses locks (flock ended with ${status})`);
  return status === 0;
}

/** Locks directories until `release`, or until the thread ends. */
export class DirectoryLocks {
  readonly #held = new Map<string, number>();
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
    for (const fd of this.#held.values()) closeSync(fd);
    this.#held.clear();
  }

  async #lock(directory: string): Promise<void> {
    if (this.#onlyWhereUsed && !existsSync(join(directory, LOCK_FILE))) return;
    const locksOnOpen = process.platform === 'darwin';
    const flags = constants.O_RDWR | constants.O_CREAT | (locksOnOpen ? O_EXLOCK | constants.O_NONBLOCK : 0);
    try {
      const fd = openSync(join(directory, LOCK_FILE), flags, 0o600);
      this.#held.set(directory, fd);
      if (locksOnOpen || (await flock(fd))) return;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
    }
    throw new DirectoryInUseError(directory);
  }
}
