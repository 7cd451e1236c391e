// Puts events into the columns of a table, straight from their bytes.
import { isUtf8 } from 'node:buffer';
import { ByteWriter } from '../../../../native-free/bytes/index.ts';
import type { Batch } from '../../../event/index.ts';
import type { Column } from '../column.ts';
import { CLOSE_LIST, CLOSE_OBJECT, COMMA, Cursor, INVALID, MISFIT, OPEN_LIST, OPEN_OBJECT } from './cursor.ts';
import { emptyShape, type Findings, observe } from './inference.ts';
import { Runs } from './runs.ts';
import type { Extra, Table } from './schema.ts';
import { readString } from './strings.ts';
import { type Member, type Members, objectTarget, type Target } from './targets.ts';

const LETTER_N = 0x6e;
const NO_TARGETS: readonly Target[] = [];

const noFindings = (): Findings => ({ shape: emptyShape(), extras: new Set(), events: 0 });

export class Rows {
  readonly root: Column;
  /** What the table would need for the events that it could not take in full. The caller may replace it. */
  findings: Findings = noFindings();
  readonly #table: Table;
  readonly #members: Members;
  readonly #runs: Runs;
  readonly #extras = new Map<Extra | undefined, Column>();
  readonly #cursor = new Cursor();
  /** The members of the event that are not in the columns in full. */
  readonly #rest = new ByteWriter();
  #hasLeftOut = false;

  constructor(table: Table) {
    const target = objectTarget('event', table.fields, table.isGiven);
    const { column, members } = target;
    this.#table = table;
    this.root = column;
    this.#members = members as Members;
    this.#runs = new Runs(target, table.isGiven, ({ targets }, start, end, owner) => {
      this.#cursor.end = end;
      this.#hasLeftOut = false;
      return this.#member(targets, start, owner) === end && !this.#hasLeftOut;
    });
    for (const [at, { extra }] of table.fields.entries()) this.#extras.set(extra, column.children[at]);
  }

  reset(): void {
    this.root.truncate(0);
    this.findings = noFindings();
  }

  add(batch: Batch): void {
    const isAllText = isUtf8(batch.lines());
    this.#cursor.open(batch.data);
    for (let index = 0; index < batch.count; ) {
      const taken = isAllText ? this.#runs.add(batch, index) : 0;
      if (taken === 0) this.#addOne(batch, index, isAllText || isUtf8(batch.body(index)));
      index += taken || 1;
    }
  }

  #addOne(batch: Batch, index: number, isText: boolean): void {
    const { data, offsets } = batch;
    const cursor = this.#cursor;
    let start = offsets[index];
    cursor.end = offsets[index + 1] - 1;
    if (data[start] === 0xef && data[start + 1] === 0xbb && data[start + 2] === 0xbf) start += 3;
    start = cursor.skipSpace(start);
    const row = this.root.add(0);
    this.#rest.length = 0;
    const end = isText && data[start] === OPEN_OBJECT ? this.#object(this.#members, start, row, true) : INVALID;
    if (end < 0 || cursor.skipSpace(end) !== cursor.end) {
      this.root.truncate(row);
      this.#addOther(batch, index, this.root.add(0), isText);
    } else if (this.#rest.length > 0) {
      this.#rest.byte(CLOSE_OBJECT);
      this.#extra('_rest')?.addBytes(row, this.#rest.view());
      if (!this.#table.isGiven) observe(cursor, start, this.findings.shape);
      this.findings.events++;
    }
  }

  #extra(extra: Extra): Column | undefined {
    const column = this.#extras.get(extra);
    if (!column) this.findings.extras.add(extra);
    return column;
  }

  #addOther(batch: Batch, index: number, row: number, isText: boolean): void {
    this.#extra(isText ? 'body' : 'body_bytes')?.addBytes(row, batch.body(index));
    const map = this.#extra('headers');
    if (!map) return;
    const [pairs] = map.children;
    const owner = map.add(row);
    for (const [name, value] of Object.entries(batch.headersOf(index))) {
      const pair = pairs.add(owner);
      pairs.children[0].addBytes(pair, Buffer.from(name));
      pairs.children[1].addBytes(pair, Buffer.from(value));
    }
  }

  /** Fills what it can. Where a member is left out, the whole top-level member around it is kept as text. */
  #object(members: Members, start: number, owner: number, isTop: boolean): number {
    const cursor = this.#cursor;
    const { data } = cursor;
    let previous = members.start;
    let at = cursor.skipSpace(start + 1);
    while (data[at] !== CLOSE_OBJECT) {
      let member: Member | undefined = previous.next;
      let keyEnd = at + member.size;
      if (!member.isAt(cursor, at)) {
        keyEnd = cursor.skipString(at);
        if (keyEnd < 0) return INVALID;
        member = members.find(cursor, at, keyEnd);
        if (member) previous.next = member;
      }
      if (member) previous = member;
      const valueAt = cursor.skipColon(keyEnd);
      if (valueAt < 0) return INVALID;
      if (isTop) this.#hasLeftOut = false;
      const end = this.#member(member ? member.targets : NO_TARGETS, valueAt, owner);
      if (end < 0) return INVALID;
      if (isTop && this.#hasLeftOut) {
        this.#rest.byte(this.#rest.length === 0 ? OPEN_OBJECT : COMMA);
        this.#rest.bytes(data, at, end);
      }
      at = cursor.skipComma(end, CLOSE_OBJECT);
      if (at < 0) return INVALID;
    }
    return at + 1;
  }

  #member(targets: readonly Target[], start: number, owner: number): number {
    for (let index = 0; index < targets.length; index++) {
      // The key has occurred before in this object.
      if (targets[index].column.has(owner)) break;
      const end = this.#value(targets[index], start, owner);
      if (end !== MISFIT) return end;
    }
    if (this.#cursor.data[start] !== LETTER_N) this.#hasLeftOut = true;
    return this.#cursor.skipValue(start);
  }

  #value({ kind, column, read, members, item }: Target, start: number, owner: number): number {
    const cursor = this.#cursor;
    const first = cursor.data[start];
    if (first === LETTER_N) return cursor.skipWord(start, 'null');
    if (read) return read(cursor, start, column, owner);
    if (first !== (kind === 'list' ? OPEN_LIST : OPEN_OBJECT)) return MISFIT;
    const entry = column.add(owner);
    if (members) return this.#object(members, start, entry, false);
    const end = this.#items(column.children[0], item as Target, start, entry, kind === 'map');
    if (end === MISFIT) column.truncate(entry);
    return end;
  }

  /** A list or a map fits only if each of its items does. */
  #items(repeated: Column, item: Target, start: number, owner: number, hasKeys: boolean): number {
    const cursor = this.#cursor;
    const close = hasKeys ? CLOSE_OBJECT : CLOSE_LIST;
    let at = cursor.skipSpace(start + 1);
    while (at >= 0 && cursor.data[at] !== close) {
      const entry = repeated.add(owner);
      if (hasKeys) {
        at = readString(cursor, at, repeated.children[0], entry);
        if (at >= 0) at = cursor.skipColon(at);
      }
      if (at >= 0) at = cursor.skipComma(this.#value(item, at, entry), close);
    }
    return at < 0 ? at : at + 1;
  }
}
