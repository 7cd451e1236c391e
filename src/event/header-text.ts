import { type ByteWriter, writeDecimal } from '../../native-free/bytes/index.ts';
import type { Batch, Headers } from './batch.ts';
import { ABSENT, type Column, NumberColumn } from './columns.ts';
import { inHashMapOrder, type MapOrigin } from './header-order.ts';

/** Headers as Java prints a map: `{a=1, b=2}`. */
export function headerText(headers: Headers, origin: MapOrigin = 'new'): string {
  const names = Object.keys(headers).map((name) => ({ name }));
  const pairs = inHashMapOrder(names, names.length, origin).map(({ name }) => `${name}=${headers[name]}`);
  return `{${pairs.join(', ')}}`;
}

/** A range of the output that is repeated for each event. */
type Staged = readonly [start: number, end: number];

export function stage(output: ByteWriter, text: string): Staged {
  const start = output.length;
  output.text(text);
  return [start, output.length];
}

interface Part {
  readonly name: string;
  /** `, name=`, and the value too if there is no column. */
  readonly label: Staged;
  readonly column: Column | undefined;
  readonly fallback: string | undefined;
}

function isAbsentFrom(column: Column, index: number): boolean {
  return column instanceof NumberColumn ? Number.isNaN(column.values[index]) : column.codes[index] === ABSENT;
}

function writeValue(output: ByteWriter, column: Column, index: number): void {
  if (column instanceof NumberColumn) writeDecimal(output, column.values[index]);
  else output.bytes(column.data, column.offsets[column.codes[index]], column.offsets[column.codes[index] + 1]);
}

/** Stages what the events' headers have in common, and returns what writes one event's from that. */
export function headerWriter(batch: Batch, output: ByteWriter, origin: MapOrigin): (index: number) => void {
  const { shared, columns, overflow } = batch.headers;
  if (overflow) return (index) => output.text(`${headerText(batch.headersOf(index), origin)} `);
  if (columns.size === 0) {
    const [start, end] = stage(output, `${headerText(Object.fromEntries(shared), origin)} `);
    return () => output.repeat(start, end);
  }

  const parts = [...new Set([...shared.keys(), ...columns.keys()])].map((name): Part => {
    const [column, fallback] = [columns.get(name), shared.get(name)];
    return { name, column, fallback, label: stage(output, `, ${name}=${column ? '' : fallback}`) };
  });
  const optional = parts.flatMap(({ column, fallback }) => (column && fallback === undefined ? [column] : []));
  const ordersBySize: Part[][] = [];
  return (index) => {
    let size = parts.length;
    for (const column of optional) if (isAbsentFrom(column, index)) size--;
    ordersBySize[size] ??= inHashMapOrder(parts, size, origin);
    output.byte(0x7b);
    let commaBytes = 2;
    for (const { column, label, fallback } of ordersBySize[size]) {
      const isAbsent = column !== undefined && isAbsentFrom(column, index);
      if (isAbsent && fallback === undefined) continue;
      output.repeat(label[0] + commaBytes, label[1]);
      commaBytes = 0;
      if (isAbsent) output.text(fallback as string);
      else if (column) writeValue(output, column, index);
    }
    output.byte(0x7d);
    output.byte(0x20);
  };
}
