/** The numbers `from` up to, and without, `to`. */
export type Range = readonly [from: number, to: number];

/** A set of whole numbers as sorted ranges that do not touch. */
export class RangeSet {
  size = 0;
  readonly #ranges: Range[] = [];

  constructor(ranges: Iterable<Range> = []) {
    for (const [from, to] of ranges) this.add(from, to);
  }

  add(from: number, to: number): void {
    if (from >= to) return;
    const start = this.#firstReaching(from);
    let merged: Range = [from, to];
    let end = start;
    for (; end < this.#ranges.length && this.#ranges[end][0] <= to; end++) {
      const [otherFrom, otherTo] = this.#ranges[end];
      merged = [Math.min(merged[0], otherFrom), Math.max(merged[1], otherTo)];
      this.size -= otherTo - otherFrom;
    }
    this.#ranges.splice(start, end - start, merged);
    this.size += merged[1] - merged[0];
  }

  /** The lowest number from `from` on that is not in the set. */
  firstAbsent(from: number): number {
    const range = this.#ranges[this.#firstReaching(from)];
    return range && range[0] <= from ? range[1] : from;
  }

  /** The parts of a range that are not in the set. */
  gaps(from: number, to: number): Range[] {
    const gaps: Range[] = [];
    for (let start = this.firstAbsent(from); start < to; ) {
      const end = Math.min(to, this.#ranges[this.#firstReaching(start + 1)]?.[0] ?? to);
      gaps.push([start, end]);
      start = this.firstAbsent(end);
    }
    return gaps;
  }

  toArray(): Range[] {
    return [...this.#ranges];
  }

  #firstReaching(number: number): number {
    let low = 0;
    for (let high = this.#ranges.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.#ranges[middle][1] < number) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function lengthOf(ranges: readonly Range[]): number {
  return ranges.reduce((length, [from, to]) => length + to - from, 0);
}
