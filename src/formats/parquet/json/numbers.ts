// JSON numbers and booleans into a column. A number that the column would change does not fit.
import type { Column } from '../column.ts';
import { PHYSICAL } from '../types.ts';
import { type Cursor, DOT, isDigit, MINUS, MISFIT, ZERO } from './cursor.ts';

/** So many digits are exact in a double. */
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

export function readBoolean(cursor: Cursor, start: number, column: Column, owner: number): number {
  const isTrue = cursor.data[start] === 0x74;
  const end = cursor.skipWord(start, isTrue ? 'true' : 'false');
  if (end < 0) return MISFIT;
  const at = column.reserve(1);
  column.values[at] = Number(isTrue);
  column.add(owner, at + 1);
  return end;
}

/** For a safe integer. Tells whether the column, of 32 or 64 bits, holds it. */
function addInteger(column: Column, owner: number, value: number): boolean {
  const isLong = column.type.physical === PHYSICAL.int64;
  if (!isLong && (value | 0) !== value) return false;
  const at = column.reserve(8);
  column.view.setInt32(at, value, true);
  column.view.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
  column.add(owner, at + (isLong ? 8 : 4));
  return true;
}

function addBigInteger(column: Column, owner: number, value: bigint): boolean {
  if (column.type.physical !== PHYSICAL.int64) return addInteger(column, owner, Number(value));
  if (BigInt.asIntN(64, value) !== value) return false;
  const at = column.reserve(8);
  column.view.setBigInt64(at, value, true);
  column.add(owner, at + 8);
  return true;
}

/** The digits of a number without zeros at either end, and the power of ten of the last. */
function digitsOf(text: string): [digits: string, power: number] {
  const [mantissa, exponent = '0'] = text.toLowerCase().split('e');
  const [whole, fraction = ''] = mantissa.replace('-', '').split('.');
  const all = whole + fraction;
  let end = all.length;
  while (all[end - 1] === '0') end--;
  return [all.slice(0, end).replace(/^0+/, ''), Number(exponent) + whole.length - end];
}

/** The number times ten to the `scale`, if that is whole and has at most `precision` digits. */
function scaled(text: string, scale: number, precision: number): bigint | undefined {
  const [digits, power] = digitsOf(text);
  if (digits === '') return 0n;
  if (power + scale < 0 || digits.length + power + scale > precision) return undefined;
  return BigInt(`${text[0] === '-' ? '-' : ''}${digits}${'0'.repeat(power + scale)}`);
}

/** Also takes 2.0 and 2e3. */
export function readInteger(cursor: Cursor, start: number, column: Column, owner: number): number {
  const { data } = cursor;
  const first = data[start] === MINUS ? start + 1 : start;
  let at = first;
  let value = 0;
  for (let byte = data[at]; isDigit(byte); byte = data[++at]) value = value * 10 + (byte - ZERO);
  if (at === first || (data[first] === ZERO && at > first + 1)) return MISFIT;
  if (at - first <= EXACT_DIGITS && data[at] !== DOT && (data[at] | 0x20) !== 0x65)
    return addInteger(column, owner, first > start ? -value : value) ? at : MISFIT;
  const end = cursor.skipNumber(start);
  const whole = end < 0 ? undefined : scaled(data.toString('latin1', start, end), 0, 19);
  return whole !== undefined && addBigInteger(column, owner, whole) ? end : MISFIT;
}

/** NaN unless the double gives the same digits back. */
export function exactDouble(text: string): number {
  const value = Number(text);
  if (String(value) === text) return value;
  const [digits] = digitsOf(text);
  if (digits === '') return value;
  if (!Number.isFinite(value) || digits.length > 100) return Number.NaN;
  const isSame = digitsOf(String(value))[0] === digits || digitsOf(value.toPrecision(digits.length))[0] === digits;
  return isSame ? value : Number.NaN;
}

function doubleOf(data: Buffer, start: number, end: number): number {
  const first = data[start] === MINUS ? start + 1 : start;
  let value = 0;
  let decimals = 0;
  let at = first;
  for (const limit = Math.min(end, first + EXACT_DIGITS); at < limit; at++) {
    if (data[at] === DOT) decimals = end - at - 1;
    else if (isDigit(data[at])) value = value * 10 + (data[at] - ZERO);
    else break;
  }
  // Both are exact, so the division rounds correctly.
  if (at === end) return (first > start ? -value : value) / POWERS_OF_TEN[decimals];
  return exactDouble(data.toString('latin1', start, end));
}

/** A column of floats rounds, as whoever chose it expects. */
export function readFloating(cursor: Cursor, start: number, column: Column, owner: number): number {
  const end = cursor.skipNumber(start);
  if (end < 0) return MISFIT;
  const isDouble = column.type.physical === PHYSICAL.double;
  const value = doubleOf(cursor.data, start, end);
  if (!Number.isFinite(isDouble ? value : Math.fround(value))) return MISFIT;
  const at = column.reserve(8);
  if (isDouble) column.view.setFloat64(at, value, true);
  else column.view.setFloat32(at, value, true);
  column.add(owner, at + (isDouble ? 8 : 4));
  return end;
}

export function readDecimal(cursor: Cursor, start: number, column: Column, owner: number): number {
  const { precision = 0, scale = 0 } = column.type;
  const end = cursor.skipNumber(start);
  const value = end < 0 ? undefined : scaled(cursor.data.toString('latin1', start, end), scale, precision);
  if (value === undefined) return MISFIT;
  const bytes = Math.ceil((precision * Math.log2(10) + 1) / 8);
  const hex = BigInt.asUintN(bytes * 8, value).toString(16);
  column.addBytes(owner, Buffer.from(hex.padStart(bytes * 2, '0'), 'hex'));
  return end;
}
