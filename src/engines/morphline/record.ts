import type { Batch } from '../../event/index.ts';

/** Each field's values. A list is never empty and never changed, so a copy of the map is a copy of the record. */
export type MorphlineRecord = Map<string, readonly unknown[]>;

export const BODY = '_attachment_body';
export const MIME_TYPE = '_attachment_mimetype';
export const CHARSET = '_attachment_charset';
export const ATTACHMENT_FIELDS: readonly string[] = [BODY, MIME_TYPE, CHARSET, '_attachment_name'];

const NONE: readonly unknown[] = [];

export function valuesOf(record: MorphlineRecord, field: string): readonly unknown[] {
  return record.get(field) ?? NONE;
}

export function addValues(record: MorphlineRecord, field: string, values: readonly unknown[]): void {
  if (values.length > 0) record.set(field, record.get(field)?.concat(values) ?? values);
}

/** V8's own way to copy a map is several times slower. */
export function copyOf(record: MorphlineRecord, without: readonly unknown[] = NONE): MorphlineRecord {
  const copy: MorphlineRecord = new Map();
  for (const [field, values] of record) if (!without.includes(field)) copy.set(field, values);
  return copy;
}

export function recordOf(batch: Batch, index: number): MorphlineRecord {
  const record: MorphlineRecord = new Map();
  const { shared, columns, overflow } = batch.headers;
  if (shared.size > 0 || columns.size > 0 || overflow) {
    for (const [name, value] of Object.entries(batch.headersOf(index))) record.set(name, [value]);
  }
  const body = batch.body(index);
  if (body.length > 0) addValues(record, BODY, [body]);
  return record;
}
