/** Runs `write` one call at a time, each with everything that was added while the call before it ran. */
export class GroupCommit<T> {
  readonly #write: (items: T[]) => Promise<void>;
  #last: Promise<void> = Promise.resolve();
  #waiting: T[] | undefined;

  constructor(write: (items: T[]) => Promise<void>) {
    this.#write = write;
  }

  /** Resolves when the item is written. After one failure every call fails. */
  add(item: T): Promise<void> {
    if (!this.#waiting) {
      const items: T[] = [];
      this.#waiting = items;
      this.#last = this.#last.then(() => {
        this.#waiting = undefined;
        return this.#write(items);
      });
    }
    this.#waiting.push(item);
    return this.#last;
  }
}
