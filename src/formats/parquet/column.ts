// Rows on their way into a file: a tree of columns in the shape of its schema.
import { NO_BYTES, viewOf, withRoom } from '../../../native-free/bytes/index.ts';
import { release } from '../../../native-free/bytes/release.ts';
import type { Entries } from '../../../native-free/kernels/member-columns.ts';
import { type ColumnType, LIST, MAP, type Repetition, SCALARS, STRUCT } from './types.ts';

/**
 * A column has an entry for each value that is present, and nothing for a null, so a row costs only what it holds.
 * Each entry names the entry of the parent column that it belongs to. The root's entries are the rows.
 */
export class Column {
  count = 0;
  owners: Uint32Array = new Uint32Array(16);
  /** Where each value starts in `values`, and where the last one ends. */
  starts: Uint32Array = new Uint32Array(17);
  /** In Parquet's plain encoding, but with a byte for each boolean. */
  values: Buffer = NO_BYTES;
  view: DataView = viewOf(NO_BYTES);
  #capacity = 0;

  constructor(
    readonly name: string,
    readonly repetition: Repetition,
    readonly type: ColumnType,
    readonly children: readonly Column[] = [],
  ) {}

  get bytes(): number {
    return this.starts[this.count];
  }

  /** Makes room for a value of up to `bytes`, and returns where to write it. `add` then makes it count. */
  reserve(bytes: number): number {
    const at = this.starts[this.count];
    if (at + bytes > this.#capacity) this.#grow(at, bytes);
    return at;
  }

  /** Returns the number of the new entry. `end` is where its value ends; a group has none. */
  add(owner: number, end = 0): number {
    const entry = this.count++;
    if (entry === this.owners.length) this.#makeRoom(entry + 1);
    this.owners[entry] = owner;
    this.starts[entry + 1] = end;
    return entry;
  }

  addBytes(owner: number, bytes: Uint8Array): void {
    let at = this.reserve(bytes.length + 4);
    if (this.type.fixedBytes === undefined) at = this.values.writeUInt32LE(bytes.length, at);
    this.values.set(bytes, at);
    this.add(owner, at + bytes.length);
  }

  addAll({ owners, ends, values }: Entries): void {
    const at = this.reserve(values.length);
    this.values.set(values, at);
    this.#makeRoom(this.count + owners.length);
    this.owners.set(owners, this.count);
    this.starts.set(ends, this.count + 1);
    this.count += owners.length;
  }

  /** For the root, whose entries have neither an owner nor a value. */
  addRows(count: number): void {
    this.count += count;
    this.#makeRoom(this.count);
  }

  has(owner: number): boolean {
    return this.count > 0 && this.owners[this.count - 1] === owner;
  }

  /** Keeps the first `count` entries, and what belongs to them. */
  truncate(count: number): void {
    if (count === this.count) return;
    this.count = count;
    for (const child of this.children) {
      let kept = count === 0 ? 0 : child.count;
      while (kept > 0 && child.owners[kept - 1] >= count) kept--;
      child.truncate(kept);
    }
  }

  #makeRoom(entries: number): void {
    this.owners = withRoom(this.owners, entries);
    this.starts = withRoom(this.starts, this.owners.length + 1);
  }

  #grow(used: number, bytes: number): void {
    this.#capacity = Math.max(used + bytes, this.#capacity * 2);
    const larger = Buffer.allocUnsafeSlow(this.#capacity);
    this.values.copy(larger, 0, 0, used);
    release(this.values);
    this.values = larger;
    this.view = viewOf(larger);
  }
}

/** In the three levels that Parquet asks for. `element` must have that name. */
export function listColumn(name: string, repetition: Repetition, element: Column): Column {
  return new Column(name, repetition, LIST, [new Column('list', 'repeated', STRUCT, [element])]);
}

/** `value` must have that name. */
export function mapColumn(name: string, repetition: Repetition, value: Column): Column {
  const key = new Column('key', 'required', SCALARS.string);
  return new Column(name, repetition, MAP, [new Column('key_value', 'repeated', STRUCT, [key, value])]);
}
