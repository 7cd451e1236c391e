// The smallest and the largest value of a column, by which readers skip a row group.
import { characterBoundary, viewOf } from '../../../native-free/bytes/index.ts';
import { workspaceFor } from '../../../native-free/kernels/workspace.ts';
import { type ColumnType, PHYSICAL } from './types.ts';

/** Longer values are cut, which keeps the footer small. */
const MAX_BOUND_BYTES = 64;

export interface Bounds {
  readonly min?: Uint8Array;
  readonly max?: Uint8Array;
}

/** Copies of the least and the greatest of some values in the plain encoding. Undefined if they have no order. */
export type Extremes = readonly [least: Uint8Array, greatest: Uint8Array] | undefined;

/** There must be a value. Booleans have a byte each. */
export function extremesOf({ physical = 0, fixedBytes, precision }: ColumnType, values: Uint8Array): Extremes {
  // Decimals are ordered as signed numbers.
  if (precision !== undefined) return undefined;
  if (physical === PHYSICAL.boolean)
    return [Uint8Array.of(values.includes(0) ? 0 : 1), Uint8Array.of(values.includes(1) ? 1 : 0)];
  const bytes = fixedBytes ?? (physical === PHYSICAL.int64 || physical === PHYSICAL.double ? 8 : 4);
  const space = workspaceFor(values.length + 8);
  const start = space.place(values);
  const found = space.reserve(8);
  if (!space.kernels.findExtremes(start, start + values.length, physical, bytes, found)) return undefined;
  const valueAt = (at: number): Uint8Array => {
    const length = physical === PHYSICAL.bytes ? viewOf(values).getUint32(at, true) : 0;
    return new Uint8Array(values.subarray(at, at + bytes + length));
  };
  const [least, greatest] = space.words(found, 2);
  return [valueAt(least), valueAt(greatest)];
}

/** A short text that is not below `text`, made by raising a character that stays ASCII. */
function upperBound(text: Uint8Array): Uint8Array | undefined {
  if (text.length <= MAX_BOUND_BYTES) return text.slice();
  const bound = text.slice(0, text.subarray(0, MAX_BOUND_BYTES).findLastIndex((byte) => byte < 0x7f) + 1);
  if (bound.length === 0) return undefined;
  bound[bound.length - 1]++;
  return bound;
}

/** From the extremes of each page that has values. */
export function boundsOf(type: ColumnType, pages: readonly Extremes[]): Bounds {
  if (pages.includes(undefined)) return {};
  const extremes = pages.length > 1 ? extremesOf(type, Buffer.concat(pages.flat() as Uint8Array[])) : pages[0];
  if (!extremes) return {};
  const [min, max] = extremes;
  if (type.physical === PHYSICAL.bytes) {
    const [text, bound] = [min.subarray(4), upperBound(max.subarray(4))];
    return bound ? { min: text.slice(0, characterBoundary(text, MAX_BOUND_BYTES)), max: bound } : {};
  }
  if (type.physical === PHYSICAL.float || type.physical === PHYSICAL.double) {
    // The two zeros are equal above, but some readers tell them apart.
    const sign = min.length - 1;
    const isZero = (bytes: Uint8Array): boolean => bytes.every((byte, at) => (at === sign ? byte & 0x7f : byte) === 0);
    if (isZero(min)) min[sign] = 0x80;
    if (isZero(max)) max[sign] = 0;
  }
  return { min, max };
}
