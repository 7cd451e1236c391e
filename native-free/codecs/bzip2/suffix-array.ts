/** The suffixes of `text` in order, by induced sorting (SA-IS): linear time, however much the text repeats itself. */
export function suffixArray(text: Int32Array, alphabetSize: number): Int32Array {
  const { length } = text;
  const suffixes = new Int32Array(length);
  if (length < 2) return suffixes;

  /** Whether a suffix is smaller than the next. A valley is a rising one after a falling one. */
  const rises = new Uint8Array(length);
  for (let at = length - 2; at >= 0; at--) {
    rises[at] = text[at] === text[at + 1] ? rises[at + 1] : Number(text[at] < text[at + 1]);
  }
  const isValley = (at: number): boolean => at > 0 && rises[at] > rises[at - 1];
  const bucketStarts = new Int32Array(alphabetSize + 1);
  for (let at = 0; at < length; at++) bucketStarts[text[at] + 1]++;
  for (let symbol = 0; symbol < alphabetSize; symbol++) bucketStarts[symbol + 1] += bucketStarts[symbol];

  const room = new Int32Array(length >> 1);
  let count = 0;
  for (let at = 1; at < length; at++) if (isValley(at)) room[count++] = at;
  const valleys = room.subarray(0, count);
  induce(text, rises, bucketStarts, valleys, suffixes);

  // That has sorted the stretches from one valley to the next. Their ranks make a shorter text with the same order.
  const sameStretch = (first: number, second: number): boolean => {
    for (let step = 0; Math.max(first, second) + step < length; step++) {
      if (text[first + step] !== text[second + step] || rises[first + step] !== rises[second + step]) return false;
      if (step > 0 && isValley(first + step)) return true;
    }
    return false;
  };
  const rankByHalfPosition = new Int32Array((length >> 1) + 1);
  const sorted = new Int32Array(count);
  let rank = -1;
  for (let at = 0, found = 0; at < length; at++) {
    const suffix = suffixes[at];
    if (!isValley(suffix)) continue;
    if (found === 0 || !sameStretch(sorted[found - 1], suffix)) rank++;
    rankByHalfPosition[suffix >> 1] = rank;
    sorted[found++] = suffix;
  }
  if (rank + 1 < count) {
    for (let at = 0; at < count; at++) sorted[at] = rankByHalfPosition[valleys[at] >> 1];
    const order = suffixArray(sorted, rank + 1);
    for (let at = 0; at < count; at++) sorted[at] = valleys[order[at]];
  }
  induce(text, rises, bucketStarts, sorted, suffixes);
  return suffixes;
}

/** Places the valleys in their given order, the falling suffixes from those, and the rising ones from these. */
function induce(text: Int32Array, rises: Uint8Array, starts: Int32Array, valleys: Int32Array, suffixes: Int32Array) {
  const last = text.length - 1;
  suffixes.fill(0);
  let next = starts.slice(1);
  for (let at = valleys.length - 1; at >= 0; at--) suffixes[--next[text[valleys[at]]]] = valleys[at];
  next = starts.slice();
  suffixes[next[text[last]]++] = last;
  for (let at = 0; at <= last; at++) {
    const before = suffixes[at] - 1;
    if (before >= 0 && rises[before] === 0) suffixes[next[text[before]]++] = before;
  }
  next = starts.slice(1);
  for (let at = last; at >= 0; at--) {
    const before = suffixes[at] - 1;
    if (before >= 0 && rises[before] === 1) suffixes[--next[text[before]]] = before;
  }
}
