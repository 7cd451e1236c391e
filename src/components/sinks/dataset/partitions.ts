// Kite's partition strategies, from the expression in a descriptor to a record's directories.

import avro from 'avsc';
import { compileDatePattern } from '../../../../native-free/text/date-pattern/index.ts';
import { javaHashCode } from '../../../../native-free/text/java-hash-code.ts';

type Value = string | number | bigint | boolean;
type Argument = string | number;

const CALL = /(\w+)\(((?:"[^"]*"|[^")])*)\)/g;
const CALENDAR = new Map(Object.entries({ year: 'yyyy', month: 'MM', day: 'dd', hour: 'HH', minute: 'mm' }));

/** As Java's `hashCode` has it, because readers find a value's bucket by that. */
function hashCode(value: Value): number {
  if (typeof value === 'number') return value;
  if (typeof value === 'boolean') return value ? 1231 : 1237;
  if (typeof value === 'bigint') return Number(BigInt.asIntN(32, value ^ (value >> 32n)));
  return javaHashCode(value);
}

function dated(pattern: string, finestMs: number): (value: Value) => string {
  const dates = compileDatePattern(pattern, { dialect: 'java', timeZone: 'UTC' });
  let last = { step: Number.NaN, text: '' };
  return (value) => {
    const ms = new Date(Number(value)).getTime();
    if (Number.isNaN(ms)) throw new Error(`${value} is no time in milliseconds`);
    if (Math.floor(ms / finestMs) !== last.step) last = { step: Math.floor(ms / finestMs), text: dates.format(ms) };
    return last.text;
  };
}

/** A partition function, and the Avro types that it takes. */
function functionOf(kind: string, options: readonly Argument[]): [types: string[], apply: (value: Value) => Value] {
  const [option] = options;
  const size = Number(option);
  if (CALENDAR.has(kind)) return [['long'], dated(CALENDAR.get(kind) as string, 60_000)];
  if (kind === 'dateFormat') return [['long'], dated(String(option), 1)];
  if (kind === 'identity') return [['string', 'int', 'long', 'boolean', 'enum'], (value) => value];
  if (kind === 'hash' && size > 0)
    return [['string', 'int', 'long', 'boolean'], (value) => (hashCode(value) & 0x7fffffff) % size];
  if (kind === 'fixedSizeRange' && size > 0) {
    const step = BigInt(size);
    return [['long', 'int'], (value) => BigInt(value) - (((BigInt(value) % step) + step) % step)];
  }
  if (kind !== 'range') throw new Error(`the partition function ${kind}(${options}) is not known`);
  const boundOf = (value: Value): Value => {
    const bound = options.find((upper) => value <= upper);
    if (bound === undefined) throw new Error(`${value} lies beyond the last range`);
    return bound;
  };
  return [[typeof option === 'string' ? 'string' : 'int'], boundOf];
}

/** Reads a field, which may be nested, as in `a.b`, and may be optional. */
function readerOf(schema: avro.Type, source: string, types: readonly string[]): (record: unknown) => Value {
  let type: avro.Type | undefined = schema;
  const steps = source.split('.').map((name) => {
    type = type instanceof avro.types.RecordType ? type.field(name)?.type : undefined;
    const branches = (type as { types?: avro.Type[] } | undefined)?.types?.filter(
      ({ typeName }) => typeName !== 'null',
    );
    if (branches?.length === 1) type = branches[0];
    return { name, branch: branches && type?.branchName };
  });
  if (!types.includes(type?.typeName.replace('abstract:', '') ?? '')) {
    throw new Error(`the partition source ${source} must be a field of type ${types.join(' or ')}`);
  }
  return (record) => {
    let value = record;
    for (const { name, branch } of steps) {
      value = (value as Record<string, unknown>)[name];
      if (value === null) throw new Error(`the partition source ${source} is null`);
      if (branch) value = (value as Record<string, unknown>)[branch];
    }
    return value as Value;
  };
}

/** As Java's URLEncoder. */
function encoded(value: Value): string {
  const text = String(value);
  return /^[\w.*-]*$/.test(text) ? text : new URLSearchParams({ '': text }).toString().slice(1);
}

/** The function gives text such as `year=2024/month=05/`, and throws if the record has no partition. */
export function partitioner(
  expression: string,
  schema: avro.Type,
  provided: ReadonlyMap<string, string>,
): (record: unknown) => string {
  if (/[^\s,[\]]/.test(expression.replace(CALL, ''))) throw new Error(`${expression} is no partition expression`);
  const levels = [...expression.matchAll(CALL)].map(([, kind, list]): ((record: unknown) => string) => {
    const args: Argument[] = [...list.matchAll(/"([^"]*)"|-?\d+/g)].map(([number, text]) => text ?? Number(number));
    const source = String(args.shift());
    if (kind === 'provided') {
      const value = provided.get(source);
      if (value === undefined) throw new Error(`the partition ${source} needs a value, as in view:...?${source}=VALUE`);
      return () => `${source}=${encoded(value)}/`;
    }
    // Early versions of Kite wrote no name.
    const name = typeof args[0] === 'string' ? args.shift() : `${source}_${kind === 'hash' ? 'hash' : 'copy'}`;
    const [types, apply] = functionOf(kind, args);
    const read = readerOf(schema, source, types);
    return (record) => `${name}=${encoded(apply(read(record)))}/`;
  });
  return (record) => levels.reduce((path, level) => path + level(record), '');
}
