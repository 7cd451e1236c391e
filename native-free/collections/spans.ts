// Items that are numbered through several parts, such as the events of a take through its batches.

export type Span<Part> = [part: Part, from: number, to: number];

/** Where the items `from` up to `to` lie. */
export function spansOf<Part>(parts: readonly Part[], sizeOf: (part: Part) => number, from: number, to: number) {
  const spans: Span<Part>[] = [];
  let end = 0;
  for (const part of parts) {
    const start = end;
    end += sizeOf(part);
    if (from < end && to > start) spans.push([part, Math.max(from, start) - start, Math.min(to, end) - start]);
  }
  return spans;
}

/**
 * What to send next when a server has refused these items as a whole. Halving finds one culprit among n items in about
 * 2 log n requests. There are no halves once it stands alone.
 */
export function halvesOf(from: number, to: number): [from: number, to: number][] {
  const middle = (from + to) >>> 1;
  return middle === from
    ? []
    : [
        [from, middle],
        [middle, to],
      ];
}
