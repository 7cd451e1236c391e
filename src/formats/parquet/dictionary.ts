// Finds the distinct values of a column, where there are few enough for a dictionary to pay.
import { workspaceFor } from '../../../native-free/kernels/workspace.ts';
import type { Column } from './column.ts';
import { bitsFor, packedRoom } from './packing.ts';

/** As in Java's writer, whose reader holds the dictionary of each column. */
const MAX_BYTES = 1 << 20;
const MAX_ENTRIES = 1 << 16;
/** If nearly all of so many values differ, the rest is not looked at. */
const PROBED = 4096;
const MAX_DISTINCT_OF_PROBED = PROBED - 96;

/** Its bytes are valid until the next job of a kernel. */
export interface Dictionary {
  readonly size: number;
  /** The distinct values, in the plain encoding. */
  readonly values: Buffer;
  /** For each entry of the column its place among those, as a page holds them: their width, and then runs. */
  readonly codes: Buffer;
}

/** Of the first `count` entries. Undefined if more than `limit` of them differ, or those take too much room. */
function distinctValues({ starts, values }: Column, count: number, limit: number): Dictionary | undefined {
  const bits = 33 - Math.clz32(limit);
  const distinctBytes = Math.min(MAX_BYTES, starts[count]);
  const sizes = [4 << bits, 4 * limit + 4, distinctBytes, 4 * count, 1 + packedRoom(count, bitsFor(limit))];
  const space = workspaceFor(sizes.reduce((total, bytes) => total + bytes, starts[count] + 4 * count));
  const source = space.place(values, 0, starts[count]);
  const bounds = space.copy(starts.subarray(0, count + 1));
  const [table, addresses, distinct, codes, packed] = sizes.map((bytes) => space.reserve(bytes));
  const { numberValues, packRuns } = space.kernels;
  const size = numberValues(
    source,
    bounds,
    count,
    limit,
    table,
    bits,
    addresses,
    distinct,
    distinct + distinctBytes,
    codes,
  );
  if (size === 0) return undefined;
  const width = Math.max(1, bitsFor(size - 1));
  space.bytes[packed] = width;
  return {
    size,
    values: space.view(distinct, space.words(addresses, size + 1)[size] - distinct),
    codes: space.view(packed, packRuns(codes, codes + 4 * count, 4, width, packed + 1) - packed),
  };
}

/** Not for booleans and fixed bytes. */
export function dictionaryOf(column: Column): Dictionary | undefined {
  const { count } = column;
  if (count < 2 || (count > PROBED && !distinctValues(column, PROBED, MAX_DISTINCT_OF_PROBED))) return undefined;
  return distinctValues(column, count, Math.min(MAX_ENTRIES, count >> 1));
}
