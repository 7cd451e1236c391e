import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';

/** Hints that a file has changed (`isRename` if it came or went). Hints can be missed, so callers also poll. */
export class DirectoryWatcher {
  readonly #watchers = new Map<string, FSWatcher>();

  constructor(private readonly onChange: (path: string, isRename: boolean) => void) {}

  /** Watches exactly these directories from now on. */
  follow(directories: ReadonlySet<string>): void {
    for (const directory of this.#watchers.keys()) if (!directories.has(directory)) this.#drop(directory);
    // Whatever changed between the caller's listing and now has sent no hint.
    for (const directory of directories) if (this.add(directory)) this.onChange(directory, true);
  }

  /** True if a watch has begun. A caller that lists the directory only after this needs no second look. */
  add(directory: string): boolean {
    if (this.#watchers.has(directory)) return false;
    try {
      const watcher = watch(directory, (type, name) => this.onChange(join(directory, name ?? ''), type === 'rename'));
      this.#watchers.set(
        directory,
        watcher.on('error', () => this.#drop(directory)),
      );
      return true;
    } catch {
      // Polling covers a directory that is missing, or beyond the system's limit of watches.
      return false;
    }
  }

  close(): void {
    this.follow(new Set());
  }

  #drop(directory: string): void {
    this.#watchers.get(directory)?.close();
    this.#watchers.delete(directory);
  }
}
