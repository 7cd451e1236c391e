// Several batches as one, column by column.
import { ByteWriter, withRoom } from '../../native-free/bytes/index.ts';
import { Batch, EMPTY_BATCH } from './batch.ts';
import { batchOf, MAX_COLUMNS } from './builder.ts';
import { ABSENT, type Column, NumberColumn, TextColumn, textColumnOf } from './columns.ts';

function joinNumbers(columns: readonly NumberColumn[], count: number): NumberColumn {
  const values = new Float64Array(count);
  let at = 0;
  for (const column of columns) {
    values.set(column.values, at);
    at += column.values.length;
  }
  return new NumberColumn(values);
}

function joinTexts(columns: readonly TextColumn[], count: number): TextColumn {
  const codes = new Uint32Array(count);
  const offsets = new Uint32Array(columns.reduce((entries, { entryCount }) => entries + entryCount, 1));
  const data = Buffer.concat(
    columns.map(({ data, offsets: own, entryCount }) => data.subarray(own[0], own[entryCount])),
  );
  let index = 0;
  let entries = 0;
  for (const { codes: own, offsets: ownOffsets, entryCount } of columns) {
    for (let at = 0; at < own.length; at++) codes[index++] = own[at] === ABSENT ? ABSENT : own[at] + entries;
    const shift = offsets[entries] - ownOffsets[0];
    for (let code = 1; code <= entryCount; code++) offsets[++entries] = ownOffsets[code] + shift;
  }
  return new TextColumn(codes, offsets, data);
}

/** With `isShared`, the joined batch keeps the parts' shared value, so the column need not have it. */
function joinColumn(parts: readonly Batch[], name: string, isShared: boolean, count: number): Column {
  const columns = parts.map((part) => {
    const { columns, shared } = part.headers;
    const column = columns.get(name);
    if (column && (isShared || !shared.has(name))) return column;
    return textColumnOf(part.count, (index) => part.header(index, name));
  });
  if (columns.every((column) => column instanceof NumberColumn)) return joinNumbers(columns, count);
  const asText = (column: Column, at: number): TextColumn =>
    column instanceof TextColumn ? column : textColumnOf(parts[at].count, (index) => column.get(index));
  return joinTexts(columns.map(asText), count);
}

/** Whether each one's lines start where those of the one before end. */
function areAdjacent(parts: readonly Batch[]): boolean {
  return parts
    .slice(1)
    .every(({ data, offsets }, at) => data === parts[at].data && offsets[0] === parts[at].offsets.at(-1));
}

export class BatchJoiner {
  readonly #lines = new ByteWriter(0);
  #offsets: Uint32Array = new Uint32Array(0);

  /** The result is valid until the next call, and as long as the batches are. */
  join(batches: readonly Batch[]): Batch {
    const parts = batches.filter(({ count }) => count > 0);
    if (parts.length <= 1) return parts[0] ?? EMPTY_BATCH;
    const agreed = ([name, value]: [string, string]): boolean =>
      parts.every(({ headers }) => headers.shared.get(name) === value);
    const shared = new Map([...parts[0].headers.shared].filter(agreed));
    const names = new Set(
      parts.flatMap(({ headers }) => [
        ...[...headers.shared.keys()].filter((name) => !shared.has(name)),
        ...headers.columns.keys(),
      ]),
    );
    if (names.size > MAX_COLUMNS || parts.some(({ headers }) => headers.overflow))
      return batchOf(parts.flatMap((part) => [...part]));

    const count = parts.reduce((sum, part) => sum + part.count, 0);
    const columns = new Map([...names].map((name) => [name, joinColumn(parts, name, shared.has(name), count)]));
    const offsets = withRoom(this.#offsets, count + 1);
    this.#offsets = offsets;
    const staysInPlace = areAdjacent(parts);
    this.#lines.reset();
    offsets[0] = staysInPlace ? parts[0].offsets[0] : 0;
    let index = 0;
    for (const part of parts) {
      const shift = offsets[index] - part.offsets[0];
      for (let at = 1; at <= part.count; at++) offsets[++index] = part.offsets[at] + shift;
      if (!staysInPlace) this.#lines.bytes(part.lines());
    }
    return new Batch(staysInPlace ? parts[0].data : this.#lines.view(), offsets.subarray(0, count + 1), {
      shared,
      columns,
    });
  }
}
