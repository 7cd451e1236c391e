// A date or a time into a column, for events that are not part of a run.
import { ASIDE_ADDRESS, ASIDE_BYTES, ownWorkspace } from '../../../../native-free/kernels/workspace.ts';
import type { Column } from '../column.ts';
import type { Scalar } from '../types.ts';
import { type Cursor, MINUS, MISFIT } from './cursor.ts';

const FRACTION_DIGITS: Readonly<Record<string, number>> = { millis: 3, micros: 6, nanos: 9 };
const VALUE = ASIDE_ADDRESS;
const TEXT = ASIDE_ADDRESS + 8;
const MAX_TEXT_BYTES = ASIDE_BYTES / 2;

export interface Timestamp {
  /** Of a second's fraction. */
  readonly digits: number;
  readonly hasZone: boolean;
}

export function timestampOf(type: Scalar): Timestamp | undefined {
  const digits = FRACTION_DIGITS[type.slice(type.lastIndexOf('-') + 1)];
  return digits === undefined ? undefined : { digits, hasZone: !type.startsWith('local') };
}

/** Without `timestamp` it reads a date. */
export function readTime(cursor: Cursor, start: number, column: Column, owner: number, timestamp?: Timestamp): number {
  const end = cursor.data[start + 5] === MINUS ? cursor.skipString(start) : MISFIT;
  if (end < 0 || end - start > MAX_TEXT_BYTES) return MISFIT;
  const space = ownWorkspace();
  const text = space.placeAt(TEXT, cursor.data, start, end) + start;
  const { readDate, readTimestamp } = space.kernels;
  if (!(timestamp ? readTimestamp(text, VALUE, timestamp.digits, timestamp.hasZone) : readDate(text, VALUE)))
    return MISFIT;
  const at = column.reserve(8);
  column.view.setBigInt64(at, space.dataView.getBigInt64(VALUE));
  column.add(owner, at + (timestamp ? 8 : 4));
  return end;
}
