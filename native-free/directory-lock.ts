import { closeSync, constants, existsSync } from 'node:fs';
import { join } from 'node:path';
import { lockFile } from './file-lock.ts';

const LOCK_FILE = 'millrace.lock';

export class DirectoryInUseError extends Error {
  constructor(directory: string) {
    super(`${directory} is locked: it is in use by another agent, channel or command`);
  }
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
    const descriptors: number[] = [];
    this.#held.set(directory, descriptors);
    const hold = (fd: number | undefined): boolean => fd !== undefined && descriptors.push(fd) > 0;
    const [onFile, onDirectory] = await Promise.allSettled([
      lockFile(join(directory, LOCK_FILE)).then(hold),
      lockFile(directory, constants.O_RDONLY).then(hold),
    ]);
    if (onFile.status === 'rejected') throw onFile.reason;
    // Some file systems cannot lock a directory; there the file must do.
    if (!onFile.value || (onDirectory.status === 'fulfilled' && !onDirectory.value))
      throw new DirectoryInUseError(directory);
  }
}
