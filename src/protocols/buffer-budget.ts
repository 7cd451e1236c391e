/** Something that holds part of a request in memory. */
export interface Holder {
  /** Gives that memory up, and tells the sender. */
  refuse(reason: string): void;
}

/** Bounds the memory of a source's unfinished requests. The largest goes first, so that small senders carry on. */
export class BufferBudget {
  readonly #limit: number;
  readonly #held = new Map<Holder, number>();
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Notes how much `holder` holds now; 0 forgets it. */
  hold(holder: Holder, bytes: number): void {
    this.#total += bytes - (this.#held.get(holder) ?? 0);
    if (bytes > 0) this.#held.set(holder, bytes);
    else this.#held.delete(holder);
    while (this.#total > this.#limit) {
      const [largest] = [...this.#held].reduce((most, entry) => (entry[1] > most[1] ? entry : most));
      this.#total -= this.#held.get(largest) as number;
      this.#held.delete(largest);
      largest.refuse(`unfinished requests exceed max-buffered-bytes (${this.#limit}).`);
    }
  }
}
