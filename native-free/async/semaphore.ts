import { Queue } from '../collections/queue.ts';

/** Lets a fixed number of callers in at a time, in the order of asking. */
export class Semaphore {
  readonly #waiting = new Queue<() => void>();

  constructor(private free: number) {}

  async take(): Promise<void> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  giveBack(): void {
    const next = this.#waiting.shift();
    if (next) next();
    else this.free++;
  }
}
