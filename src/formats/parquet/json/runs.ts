// The quick way into the columns: a kernel takes a run of events, as long as they are plain objects that fit.
import * as kinds from '../../../../native-free/kernels/assembly/column-layout.ts';
import {
  type ColumnNode,
  type Entries,
  MAX_RUN_BYTES,
  MemberColumns,
} from '../../../../native-free/kernels/member-columns.ts';
import type { Batch } from '../../../event/index.ts';
import type { Column } from '../column.ts';
import { type ColumnType, SCALARS, type Scalar } from '../types.ts';
import { exactDouble } from './numbers.ts';
import type { Member, Target } from './targets.ts';
import { timestampOf } from './times.ts';

/** Fewer are not worth starting the kernel for, unless they are long. */
const FEWEST_EVENTS = 4;
const FEWEST_BYTES = 4 << 10;
/** A run that ends sooner than this has gained little. */
const MIN_RUN = 32;
const MAX_RUN = 8192;

const NOTHING = { count: 0, bytes: 0 };

type Reading = Pick<ColumnNode, 'kind' | 'digits' | 'takesCounts'>;

const KERNEL_SCALARS = new Map<ColumnType, Reading>([
  [SCALARS.string, { kind: kinds.STRING }],
  [SCALARS.long, { kind: kinds.LONG }],
  [SCALARS.double, { kind: kinds.DOUBLE }],
  [SCALARS.boolean, { kind: kinds.BOOLEAN }],
]);
for (const [name, type] of Object.entries(SCALARS)) {
  const time = timestampOf(name as Scalar);
  if (time)
    KERNEL_SCALARS.set(type, { kind: time.hasZone ? kinds.TIMESTAMP : kinds.LOCAL_TIMESTAMP, digits: time.digits });
}

/** Reads a value that the kernel has only located. Tells whether all of it is now in the member's columns. */
export type ValueReader = (member: Member, start: number, end: number, owner: number) => boolean;

function filling(column: Column, reading: Reading, children: readonly ColumnNode[]): ColumnNode {
  return { ...reading, children, earlier: column, add: (entries) => column.addAll(entries) };
}

export class Runs {
  readonly #root: Column;
  readonly #kernel: MemberColumns | undefined;
  /** Where the first located value of this run starts that does not fit. */
  #misfitAt = 0;
  /** The length of the next run, which follows that of the last: what lies after a misfit is read in vain. */
  #length = MIN_RUN;
  /** How many events go the slow way now, and how many will if the next run is short too. */
  #pause = 0;
  #nextPause = 1;

  /** With `isGiven`, a time may be a number. */
  constructor(
    root: Target,
    private readonly isGiven: boolean,
    private readonly read: ValueReader,
  ) {
    const tree = this.#nodeOf(root);
    this.#root = root.column;
    this.#kernel = tree && new MemberColumns(tree, exactDouble);
  }

  /** Adds events from `from` on, which must be UTF-8, and returns how many. With none, the caller adds the next one. */
  add(batch: Batch, from: number): number {
    if (!this.#kernel || this.#pause-- > 0) return 0;
    const count = Math.min(this.#length, batch.countWithin(from, MAX_RUN_BYTES));
    const bytes = batch.offsets[from + count] - batch.offsets[from];
    if (bytes > MAX_RUN_BYTES || (count < FEWEST_EVENTS && bytes < FEWEST_BYTES)) return 0;
    const taken = this.#fill(this.#kernel, batch.data, batch.offsets.subarray(from, from + count + 1));
    const isWhole = taken === count;
    this.#length = Math.min(MAX_RUN, Math.max(MIN_RUN, 2 * (isWhole ? this.#length : taken)));
    this.#nextPause = isWhole || taken >= MIN_RUN ? 1 : Math.min(MAX_RUN, 2 * this.#nextPause);
    this.#pause = isWhole ? 0 : this.#nextPause;
    return taken;
  }

  #fill(kernel: MemberColumns, data: Buffer, offsets: Uint32Array): number {
    const firstRow = this.#root.count;
    this.#misfitAt = data.length;
    let taken = kernel.fill(data, offsets);
    // With the row that the kernel has begun, so that cutting it off reaches its values.
    this.#root.addRows(taken + 1);
    while (offsets[taken] > this.#misfitAt) taken--;
    this.#root.truncate(firstRow + taken);
    return taken;
  }

  /** Undefined if the kernel cannot read such values. */
  #nodeOf({ kind, column, members, item }: Target): ColumnNode | undefined {
    if (members) {
      const children = members.all().map((member) => this.#memberNodeOf(member));
      return children.length > 0 ? filling(column, { kind: kinds.OBJECT }, children) : undefined;
    }
    const element = kind === 'list' && this.#nodeOf(item as Target);
    if (element)
      return filling(column, { kind: kinds.LIST }, [filling(column.children[0], { kind: kinds.OBJECT }, [element])]);
    const scalar = KERNEL_SCALARS.get(column.type);
    return scalar && filling(column, { ...scalar, takesCounts: this.isGiven }, []);
  }

  #memberNodeOf(member: Member): ColumnNode {
    const key = member.bytes;
    const children = member.targets.flatMap((target) => this.#nodeOf(target) ?? []);
    const lists = children.filter(({ kind }) => kind === kinds.LIST);
    // The kernel cannot take back the items of a list, to try the next one.
    if (children.length < member.targets.length || lists.length > 1)
      return {
        key,
        kind: kinds.LOCATED,
        children: [],
        earlier: NOTHING,
        add: (entries) => this.#readLocated(member, entries),
      };
    return children.length === 1
      ? { ...children[0], key }
      : { key, kind: kinds.CHOICE, children, earlier: NOTHING, add() {} };
  }

  #readLocated(member: Member, { owners, values }: Entries): void {
    const bounds = new Uint32Array(values.buffer, values.byteOffset, 2 * owners.length);
    for (let entry = 0; entry < owners.length && bounds[2 * entry] < this.#misfitAt; entry++)
      if (!this.read(member, bounds[2 * entry], bounds[2 * entry + 1], owners[entry]))
        this.#misfitAt = bounds[2 * entry];
  }
}
