import { CARRIAGE_RETURN, withRoom } from './bytes.ts';

/** Strings of this size stay in the young generation, where dropping them is free. */
const WINDOW_BYTES = 64 << 10;

/** Finds line feeds. `indexOf` on a one-byte string is twice as fast as on a Buffer and four times a loop. */
export class LineScanner {
  /** After `scan`: line `i` is `offsets[i]` up to `offsets[i + 1]`, with its line feed. */
  offsets: Uint32Array = new Uint32Array(4096);
  /** After `scan`: false if no line ends in CRLF. Noting it here, with the bytes in the cache, saves a pass. */
  mayHaveReturns = false;

  /** Returns the number of complete lines in `bytes[start, end)`. */
  scan(bytes: Buffer, start = 0, end = bytes.length): number {
    let offsets = this.offsets;
    let count = 0;
    let sawReturn = false;
    offsets[0] = start;
    for (let base = start; base < end; base += WINDOW_BYTES) {
      const text = bytes.toString('latin1', base, Math.min(end, base + WINDOW_BYTES));
      for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
        if (++count === offsets.length) offsets = withRoom(offsets, count + 1);
        offsets[count] = base + at + 1;
        if (base + at > 0 && bytes[base + at - 1] === CARRIAGE_RETURN) sawReturn = true;
      }
    }
    this.offsets = offsets;
    this.mayHaveReturns = sawReturn;
    return count;
  }
}
