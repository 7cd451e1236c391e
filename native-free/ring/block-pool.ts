import { PAGE_BYTES } from './layout.ts';

const FREE = 0;

/**
 * Hands out runs of an arena's pages. Each page names the member that holds it, so a dead member's can be found.
 * Low runs are preferred, so that pages far beyond the largest backlog are never touched and so never resident.
 */
export class BlockPool {
  readonly #holders: Int32Array;
  /** While a backlog grows and this thread frees nothing, each search goes on where the last one ended. */
  #searchFrom = 0;

  constructor(pages: SharedArrayBuffer) {
    this.#holders = new Int32Array(pages);
  }

  static pagesFor(bytes: number): number {
    return Math.ceil(bytes / PAGE_BYTES);
  }

  /** The first page of a run below `pageLimit` that now belongs to `member`, or -1. */
  allocate(member: number, pageCount: number, pageLimit: number): number {
    const end = Math.min(pageLimit, this.#holders.length);
    let firstPage = this.#claimLowest(member, pageCount, this.#searchFrom, end);
    if (firstPage < 0 && this.#searchFrom > 0) firstPage = this.#claimLowest(member, pageCount, 0, end);
    this.#searchFrom = firstPage < 0 ? 0 : firstPage + pageCount;
    return firstPage;
  }

  #claimLowest(member: number, pageCount: number, from: number, end: number): number {
    const holders = this.#holders;
    let freeRun = 0;
    for (let page = from; page < end; page++) {
      // A plain read is only a hint; #claim decides.
      freeRun = holders[page] === FREE ? freeRun + 1 : 0;
      if (freeRun < pageCount) continue;
      if (this.#claim(member, page + 1 - pageCount, pageCount)) return page + 1 - pageCount;
      freeRun = 0;
    }
    return -1;
  }

  free(firstPage: number, pageCount: number): void {
    this.#searchFrom = 0;
    for (let page = firstPage; page < firstPage + pageCount; page++) Atomics.store(this.#holders, page, FREE);
  }

  /** Frees the pages of a member that is gone, except those `inUse`. Returns how many it still holds. */
  freeUnused(member: number, inUse: Uint8Array): number {
    let held = 0;
    for (let page = 0; page < this.#holders.length; page++) {
      if (Atomics.load(this.#holders, page) !== member + 1) continue;
      if (inUse[page]) held++;
      else this.free(page, 1);
    }
    return held;
  }

  get pageCount(): number {
    return this.#holders.length;
  }

  /** How many of the pages before `end` are held. */
  countHeld(end: number): number {
    return this.#holders.subarray(0, end).reduce((held, holder) => held + (holder === FREE ? 0 : 1), 0);
  }

  #claim(member: number, firstPage: number, pageCount: number): boolean {
    for (let claimed = 0; claimed < pageCount; claimed++) {
      if (Atomics.compareExchange(this.#holders, firstPage + claimed, FREE, member + 1) === FREE) continue;
      this.free(firstPage, claimed);
      return false;
    }
    return true;
  }
}
