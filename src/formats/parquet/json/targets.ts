// For each type of a table's schema, its column and the way in which a JSON value gets there.
import { Column, listColumn, mapColumn } from '../column.ts';
import { decimal, SCALARS, type Scalar, STRUCT } from '../types.ts';
import { type Cursor, MISFIT, QUOTE } from './cursor.ts';
import { readBoolean, readDecimal, readFloating, readInteger } from './numbers.ts';
import type { Field, Type } from './schema.ts';
import { readString } from './strings.ts';
import { readTime, timestampOf } from './times.ts';

/** Adds the value at `start` to the column and returns where it ends, or adds nothing and returns `MISFIT`. */
type ScalarReader = (cursor: Cursor, start: number, column: Column, owner: number) => number;

export interface Target {
  readonly kind: 'scalar' | 'object' | 'list' | 'map';
  readonly column: Column;
  readonly read: ScalarReader | undefined;
  /** Of an object. */
  readonly members: Members | undefined;
  /** Of a list or a map. */
  readonly item: Target | undefined;
}

/** A key of an object, with the columns that its values may go to. */
export class Member {
  /** With its quotes. */
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly size: number;
  readonly targets: Target[] = [];
  /** The key that came after this one last time, and most likely will again. */
  next: Member = this;

  constructor(key: string) {
    this.bytes = Buffer.from(JSON.stringify(key));
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
    this.size = this.bytes.length;
  }

  isAt({ data, view, end }: Cursor, start: number): boolean {
    const { size } = this;
    if (start + size > end) return false;
    let at = 0;
    for (; at + 4 <= size; at += 4) if (view.getInt32(start + at, true) !== this.view.getInt32(at, true)) return false;
    for (; at < size; at++) if (data[start + at] !== this.bytes[at]) return false;
    return true;
  }
}

function hashOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + bytes[at]) & 0x3fffffff;
  return hash;
}

export class Members {
  /** Stands before the first key. It has no column. */
  readonly start = new Member('\0');
  readonly #byKey = new Map<string, Member>();
  readonly #byHash = new Map<number, Member>();

  add(key: string, target: Target): void {
    const member = this.#byKey.get(key) ?? new Member(key);
    member.targets.push(target);
    this.#byKey.set(key, member);
    this.#byHash.set(hashOf(member.bytes, 0, member.size), member);
  }

  all(): Member[] {
    return [...this.#byKey.values()];
  }

  /** Makes a string only of a key that is unknown or written in an unusual way. */
  find(cursor: Cursor, start: number, end: number): Member | undefined {
    const member = this.#byHash.get(hashOf(cursor.data, start, end));
    return member?.isAt(cursor, start) ? member : this.#byKey.get(cursor.textOf(start, end));
  }
}

/** With `takesCounts`, a number in a column of times counts its unit from 1970, as in Avro. */
function readerOf(type: Scalar, takesCounts: boolean): ScalarReader {
  if (type === 'boolean') return readBoolean;
  if (type === 'int' || type === 'long') return readInteger;
  if (type === 'float' || type === 'double') return readFloating;
  if (type === 'string' || type === 'bytes' || type === 'enum') return readString;
  const timestamp = timestampOf(type);
  return (cursor, start, column, owner) => {
    if (cursor.data[start] !== QUOTE) return takesCounts ? readInteger(cursor, start, column, owner) : MISFIT;
    return readTime(cursor, start, column, owner, timestamp);
  };
}

const target = (kind: Target['kind'], column: Column, { read, members, item }: Partial<Target>): Target => ({
  kind,
  column,
  read,
  members,
  item,
});

export function objectTarget(name: string, fields: readonly Field[], isGiven: boolean): Target {
  const members = new Members();
  const columns = fields.map((field) => {
    const inner = targetOf(field.name, field.type, isGiven);
    if (field.key !== undefined) members.add(field.key, inner);
    return inner.column;
  });
  return target('object', new Column(name, 'optional', STRUCT, columns), { members });
}

export function targetOf(name: string, type: Type, isGiven: boolean): Target {
  if (typeof type === 'string')
    return target('scalar', new Column(name, 'optional', SCALARS[type]), { read: readerOf(type, isGiven) });
  if ('precision' in type)
    return target('scalar', new Column(name, 'optional', decimal(type.precision, type.scale)), { read: readDecimal });
  if ('fields' in type) return objectTarget(name, type.fields, isGiven);
  const item = 'items' in type ? targetOf('element', type.items, isGiven) : targetOf('value', type.values, isGiven);
  if ('items' in type) return target('list', listColumn(name, 'optional', item.column), { item });
  return target('map', mapColumn(name, 'optional', item.column), { item });
}
