// Line `i` is `data + offsets[i]` up to `data + offsets[i + 1]`, with its line feed.
import { CARRIAGE_RETURN, copy, LINE_FEED, setWord, wideMatchesAt, wordAt } from './bytes';

/** Writes where each line ends, as an offset from `data`, and returns how many there are. */
export function findLineEnds(data: usize, start: usize, end: usize, ends: usize): usize {
  const lineFeeds = i8x16.splat(LINE_FEED);
  let next = ends;
  for (let offset = start; offset < end; offset += 64) {
    let found = inline.always(wideMatchesAt(data + offset, lineFeeds));
    if (end - offset < 64) found &= ((<u64>1) << (end - offset)) - 1;
    // The first is written whether it is there or not, as a branch would be mispredicted at most lines.
    do {
      store<u32>(next, <u32>(offset + 1) + <u32>ctz(found));
      next += (<usize>(found !== 0)) << 2;
      found &= found - 1;
    } while (found);
  }
  return (next - ends) >> 2;
}

/** Whether a carriage return stands before any of these ends. */
export function hasReturns(data: usize, ends: usize, count: usize): bool {
  for (let line: usize = 0; line < count; line++) {
    if (load<u8>(data + wordAt(ends, line) - 2) === CARRIAGE_RETURN) return true;
  }
  return false;
}

/** Copies the lines to `out`, each without a carriage return at its end. `offsets` then count from `out`. */
export function removeReturns(data: usize, offsets: usize, count: usize, out: usize): void {
  let start = wordAt(offsets, 0);
  let at = out;
  setWord(offsets, 0, 0);
  for (let line: usize = 1; line <= count; line++) {
    const end = wordAt(offsets, line);
    const hasReturn = end - start > 1 && load<u8>(data + end - 2) === CARRIAGE_RETURN;
    at = inline.always(copy(at, data + start, end - start - <usize>hasReturn));
    store<u8>(at - 1, LINE_FEED);
    setWord(offsets, line, at - out);
    start = end;
  }
}

/** Copies the lines at `indices` to `out`, and replaces each index with the end of its line there plus `base`. */
export function gatherLines(data: usize, offsets: usize, indices: usize, count: usize, out: usize, base: usize): void {
  let at = out;
  for (let place: usize = 0; place < count; place++) {
    const line = wordAt(indices, place);
    const start = wordAt(offsets, line);
    at = inline.always(copy(at, data + start, wordAt(offsets, line + 1) - start));
    setWord(indices, place, at - out + base);
  }
}

/** The first character of `width` bytes, 2 or 4, that equals `wanted`. Without one, the result is `end` or beyond. */
export function findWide(start: usize, end: usize, wanted: i32, width: i32): usize {
  const all = width === 2 ? i16x8.splat(i16(wanted)) : i32x4.splat(wanted);
  for (let at = start; at < end; at += 16) {
    const characters = v128.load(at);
    const found = i8x16.bitmask(width === 2 ? i16x8.eq(characters, all) : i32x4.eq(characters, all));
    if (found) return at + ctz(found);
  }
  return end;
}
