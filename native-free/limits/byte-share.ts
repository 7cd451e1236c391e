import { type Budget, Share } from './budget.ts';

export const MIB: number = 1 << 20;

/** A holder's part of a budget of MiB. It joins only while it holds a whole one, so small amounts cost no time. */
export class ByteShare {
  readonly #budget: Budget;
  readonly #leastBytes: number;
  #share: Share | undefined;

  /** To this holder, the budget is at least `leastBytes`. */
  constructor(budget: Budget, leastBytes = 0) {
    this.#budget = budget;
    this.#leastBytes = leastBytes;
  }

  get isOverdrawn(): boolean {
    return this.#share !== undefined && this.#share.spare < 0;
  }

  /** Holds `bytes` from now on, if the budget has room for that. */
  tryResize(bytes: number): boolean {
    const more = this.#joinFor(bytes);
    if (more > 0) return (this.#share as Share).take(more);
    this.#share?.giveBack(-more);
    return true;
  }

  resizeAnyway(bytes: number): void {
    const more = this.#joinFor(bytes);
    this.#share?.takeAnyway(more);
  }

  /** Returns how many more MiB that is than it holds. */
  #joinFor(bytes: number): number {
    if (bytes >= MIB) {
      this.#share ??= new Share(this.#budget, Math.ceil(this.#leastBytes / MIB));
      return Math.floor(bytes / MIB) - this.#share.held;
    }
    this.#share?.close();
    this.#share = undefined;
    return 0;
  }
}
