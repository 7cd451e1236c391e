// A job for a helper thread: staged events as one row group.
import { release, transferable } from '../../../native-free/bytes/release.ts';
import { loadCodec, type ParquetCodec } from '../../formats/parquet/codecs.ts';
import { emptyShape, type Findings, grow } from '../../formats/parquet/json/inference.ts';
import { Rows } from '../../formats/parquet/json/rows.ts';
import type { Table } from '../../formats/parquet/json/schema.ts';
import { encodeRowGroup, type RowGroup } from '../../formats/parquet/row-group.ts';
import { batchesOf, type Piece } from './pieces.ts';

/** New columns get their types from at least this many events, if the row group has them. */
const SAMPLE_EVENTS = 8192;
const OPENING_EVENTS = 64;

export interface RowGroupJob {
  /** It is used up. */
  readonly staged: Piece;
  readonly table: Table;
  readonly codec: ParquetCodec;
}

/** If the table lacks columns, the events come back for another attempt. A piece without events has no group. */
export type RowGroupResult =
  { readonly group: RowGroup | undefined } | { readonly findings: Findings; readonly staged: Piece };

/** The next job most likely has the same table, and reuses the memory of the columns. */
let last: { readonly text: string; readonly rows: Rows } | undefined;

function rowsFor(table: Table): Rows {
  const text = JSON.stringify(table);
  if (last?.text !== text) last = { text, rows: new Rows(table) };
  last.rows.reset();
  return last.rows;
}

/** What a new table needs. An event that fits the columns for the first few tells nothing new, and is quick to pass over. */
function firstFindings(table: Table, staged: Piece): Findings | undefined {
  let rows: Rows | undefined;
  for (const batch of batchesOf(staged)) {
    if (!rows) {
      const opening = new Rows(table);
      opening.add(batch.slice(0, Math.min(OPENING_EVENTS, batch.count)));
      rows = rowsFor(grow(table, opening.findings));
      rows.findings = opening.findings;
    }
    rows.add(batch);
    if (rows.findings.events >= SAMPLE_EVENTS) break;
  }
  return rows?.findings;
}

export async function toRowGroup({ staged, table, codec }: RowGroupJob): Promise<RowGroupResult> {
  const pageCodec = await loadCodec(codec);
  if (table.fields.length === 0) {
    const findings = firstFindings(table, staged);
    return findings ? { findings, staged } : { group: undefined };
  }
  const rows = rowsFor(table);
  for (const batch of batchesOf(staged)) {
    rows.add(batch);
    if (rows.findings.events < SAMPLE_EVENTS) continue;
    if (grow(table, rows.findings) !== table) break;
    rows.findings = { ...rows.findings, shape: emptyShape(), events: 0 };
  }
  if (grow(table, rows.findings) !== table) return { findings: rows.findings, staged };
  if (staged instanceof Uint8Array) release(staged);
  return { group: rows.root.count > 0 ? encodeRowGroup(rows.root, pageCodec) : undefined };
}

/** The result's memory moves to the caller. A copy would leave the original to the collector, which comes late. */
export default async function onHelper(job: RowGroupJob): Promise<unknown> {
  const { move, transferableSymbol, valueSymbol } = await import('piscina');
  const result = await toRowGroup(job);
  const bytes = 'group' in result ? result.group?.bytes : result.staged;
  const memory = bytes instanceof Uint8Array ? transferable(bytes) : [];
  return move({ [transferableSymbol]: memory, [valueSymbol]: result } as never);
}
