import { constants, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { attempt } from '../checks/attempt.ts';

/** The pause after a scan, for each millisecond that it took. */
const PAUSE_PER_SCAN_MS = 20;
/** A look may have been long only because the machine stalled. */
const MAX_PAUSE_MS = 10_000;

/** Finds the files below a directory that a process on this machine has open for writing. */
export class OpenWriters {
  #paths = new Set<string>();
  #scannedAt = Number.NEGATIVE_INFINITY;
  #nextScanAt = 0;

  /** `directory` is a real path, without links. */
  constructor(private readonly directory: string) {}

  get msUntilNextLook(): number {
    return this.#nextScanAt - Date.now();
  }

  /** False once a look at or after the time `since` has found no writer. */
  mayBeWriting(realPath: string, since: number): boolean {
    const isCleared = (): boolean => this.#scannedAt >= since && !this.#paths.has(realPath);
    if (!isCleared() && Date.now() >= this.#nextScanAt) this.#scan();
    return !isCleared();
  }

  #scan(): void {
    this.#scannedAt = Date.now();
    this.#paths = new Set();
    for (const pid of attempt(() => readdirSync('/proc'))?.filter((name) => /^\d+$/.test(name)) ?? []) {
      for (const fd of attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
        const link = `/proc/${pid}/fd/${fd}`;
        const path = attempt(() => readlinkSync(link));
        // The link's own permission bits show how the file was opened.
        if (path?.startsWith(this.directory) && (attempt(() => lstatSync(link).mode) ?? 0) & constants.S_IWUSR)
          this.#paths.add(path);
      }
    }
    this.#nextScanAt = Date.now() + Math.min(MAX_PAUSE_MS, (Date.now() - this.#scannedAt) * PAUSE_PER_SCAN_MS);
  }
}
