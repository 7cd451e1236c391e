// The types of Parquet's columns, with the numbers that parquet.thrift gives them.
import * as layout from '../../../native-free/kernels/assembly/column-layout.ts';
import type { Struct } from './thrift-struct.ts';

export const PHYSICAL = {
  boolean: 0,
  int32: layout.PHYSICAL_INT32,
  int64: layout.PHYSICAL_INT64,
  float: layout.PHYSICAL_FLOAT,
  double: layout.PHYSICAL_DOUBLE,
  bytes: layout.PHYSICAL_BYTES,
  fixed: 7,
} as const;
export const REPETITION = { required: 0, optional: 1, repeated: 2 } as const;
export type Repetition = keyof typeof REPETITION;

export interface ColumnType {
  /** A group has none. */
  readonly physical?: number;
  readonly fixedBytes?: number;
  /** The older name of the logical type, which some readers still need. */
  readonly converted?: number;
  readonly logical?: Struct;
  readonly precision?: number;
  readonly scale?: number;
}

export const STRUCT: ColumnType = {};
export const MAP: ColumnType = { converted: 1, logical: { 2: {} } };
export const LIST: ColumnType = { converted: 3, logical: { 3: {} } };

function timestamp(isUtc: boolean, unit: number, converted?: number): ColumnType {
  return { physical: PHYSICAL.int64, converted, logical: { 8: { 1: isUtc, 2: { [unit]: {} } } } };
}

/** By Avro's names, where it has one. */
export const SCALARS = {
  boolean: { physical: PHYSICAL.boolean },
  int: { physical: PHYSICAL.int32 },
  long: { physical: PHYSICAL.int64 },
  float: { physical: PHYSICAL.float },
  double: { physical: PHYSICAL.double },
  bytes: { physical: PHYSICAL.bytes },
  string: { physical: PHYSICAL.bytes, converted: 0, logical: { 1: {} } },
  enum: { physical: PHYSICAL.bytes, converted: 4, logical: { 4: {} } },
  date: { physical: PHYSICAL.int32, converted: 6, logical: { 6: {} } },
  'timestamp-millis': timestamp(true, 1, 9),
  'timestamp-micros': timestamp(true, 2, 10),
  'timestamp-nanos': timestamp(true, 3),
  'local-timestamp-millis': timestamp(false, 1),
  'local-timestamp-micros': timestamp(false, 2),
  'local-timestamp-nanos': timestamp(false, 3),
} satisfies Record<string, ColumnType>;

export type Scalar = keyof typeof SCALARS;

export function decimal(precision: number, scale: number): ColumnType {
  return { physical: PHYSICAL.bytes, converted: 5, logical: { 5: { 1: scale, 2: precision } }, precision, scale };
}
