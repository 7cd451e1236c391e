// Puts JSON objects, one a line, into a tree of columns. It stops at the first line that is unusual.
import * as layout from './assembly/column-layout.ts';
import { workspaceFor } from './workspace.ts';

const { NODE_WORDS } = layout;
const NODE_BYTES = 4 * NODE_WORDS;
const KEY_HEAD_BYTES = 16;
export const MAX_RUN_BYTES: number = 512 << 10;
/** For the columns of a run. They take about as much as its text, and if they outgrow this, the run ends early. */
const ROOM_BYTES = 8 << 20;

/** Valid until the next job of a kernel. */
export interface Entries {
  /** For each, the entry of the parent that it belongs to. */
  readonly owners: Uint32Array;
  /** Where each one's value ends in the whole column. */
  readonly ends: Uint32Array;
  /** In Parquet's plain encoding, with a byte for a boolean. A located value has two words: its start and end. */
  readonly values: Buffer;
}

export interface ColumnNode {
  /** Of a member: as JSON, with its quotes. */
  readonly key?: Uint8Array;
  /** See assembly/column-layout.ts. */
  readonly kind: number;
  /** Of a timestamp. */
  readonly digits?: number;
  readonly takesCounts?: boolean;
  /** An object needs at least one. */
  readonly children: readonly ColumnNode[];
  /** What the column holds already. */
  readonly earlier: { readonly count: number; readonly bytes: number };
  add(entries: Entries): void;
}

export class MemberColumns {
  /** Each level after the one above it, so that the children of a node are neighbours. */
  readonly #nodes: ColumnNode[];
  /** The nodes, and then their keys. */
  readonly #tree: Uint32Array;

  /** `doubleOf` reads a number with an exponent or many digits, and gives NaN if it does not fit. */
  constructor(
    root: ColumnNode,
    private readonly doubleOf: (text: string) => number,
  ) {
    const nodes = [root];
    for (const { children } of nodes) for (const child of children) nodes.push(child);
    const keys = nodes.map(({ key = Buffer.alloc(0) }) => Buffer.concat([key, Buffer.from(':')]));
    const bytes = Buffer.concat([Buffer.alloc(nodes.length * NODE_BYTES), ...keys]);
    this.#nodes = nodes;
    this.#tree = new Uint32Array(Math.ceil(bytes.length / 4));
    const treeBytes = Buffer.from(this.#tree.buffer).fill(bytes, 0, bytes.length);
    let keyAt = nodes.length * NODE_BYTES;
    let childAt = NODE_BYTES;
    for (const [at, { kind, digits = 0, takesCounts = false, children }] of nodes.entries()) {
      const words = this.#tree.subarray(at * NODE_WORDS);
      const headBytes = keys[at].copy(treeBytes, at * NODE_BYTES + 4 * layout.KEY_HEAD, 0, KEY_HEAD_BYTES);
      const maskAt = at * NODE_BYTES + 4 * layout.KEY_MASK;
      treeBytes.fill(0xff, maskAt, maskAt + headBytes);
      words[layout.KEY] = keyAt;
      words[layout.KEY_BYTES] = keys[at].length;
      words[layout.KIND] = kind;
      words[layout.DIGITS] = digits;
      words[layout.TAKES_COUNTS] = Number(takesCounts);
      words[layout.CHILDREN] = words[layout.OPENING] = childAt;
      for (let child = 0; child < children.length; child++) {
        const next = childAt + ((child + 1) % children.length) * NODE_BYTES;
        this.#tree[childAt / 4 + child * NODE_WORDS + layout.NEXT] = next;
      }
      childAt += children.length * NODE_BYTES;
      words[layout.CHILDREN_END] = childAt;
      keyAt += keys[at].length;
    }
  }

  /** Returns how many lines it has taken. The columns may get entries of the line after those. The root gets none. */
  fill(data: Buffer, offsets: Uint32Array): number {
    const nodes = this.#nodes;
    const tree = this.#tree;
    for (let at = 0; at < nodes.length; at++) {
      tree[at * NODE_WORDS + layout.EARLIER_ENTRIES] = nodes[at].earlier.count;
      tree[at * NODE_WORDS + layout.EARLIER_BYTES] = nodes[at].earlier.bytes;
    }
    const count = offsets.length - 1;
    const space = workspaceFor(offsets[count] - offsets[0] + offsets.byteLength + tree.byteLength + ROOM_BYTES);
    const lines = space.place(data, offsets[0], offsets[count]);
    const root = space.copy(tree);
    space.callbacks = { unusualDouble: (start, end) => this.doubleOf(space.bytes.toString('latin1', start, end)) };
    const taken = space.kernels.fillColumns(
      lines,
      space.copy(offsets),
      count,
      root,
      space.reserve(ROOM_BYTES),
      ROOM_BYTES,
    );
    const results = space.words(root, nodes.length * NODE_WORDS);
    for (let at = 1; at < nodes.length; at++) {
      const node = at * NODE_WORDS;
      const entries = results[node + layout.COUNT];
      const bytes = results[node + layout.VALUES_END] - results[node + layout.VALUES];
      tree[node + layout.LIKELY_ENTRIES] = entries + (entries >> 2);
      tree[node + layout.LIKELY_BYTES] = bytes + (bytes >> 2);
      if (entries === 0) continue;
      nodes[at].add({
        owners: space.words(results[node + layout.OWNERS], entries),
        ends: space.words(results[node + layout.ENDS], entries),
        values: space.view(results[node + layout.VALUES], bytes),
      });
    }
    return taken;
  }
}
