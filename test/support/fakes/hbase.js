// HBase's REST gateway with one table, after RowResource and ResourceBase in its source.
import assert from 'node:assert/strict';
import { assertKeysAmong, FakeServer, Reply } from './server.js';

/** Bytes are held as latin1. */
function decode(base64) {
  const bytes = Buffer.from(base64, 'base64');
  assert.equal(bytes.toString('base64'), base64);
  return bytes.toString('latin1');
}
const encode = (bytes) => Buffer.from(bytes, 'latin1').toString('base64');
const illegal = (why) => new Reply(400, `Bad request\r\njava.lang.IllegalArgumentException: ${why}\r\n`);
const missing = (what) => new Reply(404, `Not found\r\norg.apache.hadoop.hbase.${what}\r\n`);

export class FakeHBase extends FakeServer {
  table = 'logs';
  family = 'f';
  maxCellBytes = 10 << 20;
  /** Row key to column to value. */
  rows = new Map();

  column = (name) => [...this.rows.values()].flatMap((row) => row.get(name) ?? []);
  counter = (row = 'incRow', column = 'f:iCol') =>
    Number(Buffer.from(this.rows.get(row)?.get(column) ?? '\0'.repeat(8), 'latin1').readBigInt64BE());

  answer({ method, path, query, headers, body }) {
    const [, table, row, columns] = path.split('/');
    assert.ok(row && !['schema', 'scanner', 'regions', 'exists', 'multiget'].includes(row));
    assert.equal(headers.accept, 'application/json');
    if (table !== this.table) throw missing(`TableNotFoundException: ${table}`);
    if (method === 'GET') return this.#get(row, columns);
    assert.equal(method, 'PUT');
    assert.equal(headers['content-type'], 'application/json');
    const model = JSON.parse(body);
    assertKeysAmong(model, ['Row']);
    const rows = model.Row.map((each) => this.#readRow(each));
    if (query.has('check')) {
      assert.equal(query.get('check'), 'put');
      assert.equal(rows.length, 1);
      const [{ key, cells }] = rows;
      const [column, expected] = cells.pop();
      assert.ok(
        cells.some(([name]) => name === column),
        'The column to put and check do not match.',
      );
      if ((this.rows.get(key)?.get(column) ?? '') !== expected) return new Reply(304);
    }
    for (const { key, cells } of rows) this.rows.set(key, new Map([...(this.rows.get(key) ?? []), ...cells]));
    return new Reply(200);
  }

  #readRow(model) {
    assertKeysAmong(model, ['key', 'Cell']);
    const key = decode(model.key);
    if (key.length === 0 || key.length > 32767) throw illegal(`Row length ${key.length}`);
    if (model.Cell.length === 0) throw illegal('No columns to insert');
    const cells = model.Cell.map((cell) => {
      assertKeysAmong(cell, ['column', 'timestamp', '$']);
      const [column, value] = [decode(cell.column), decode(cell.$)];
      assert.match(column, /:/);
      if (!column.startsWith(`${this.family}:`)) throw missing('regionserver.NoSuchColumnFamilyException');
      if (value.length > this.maxCellBytes) throw illegal('KeyValue size too large');
      return [column, value];
    });
    return { key, cells };
  }

  #get(row, columns) {
    assert.doesNotMatch(row, /[,*]/, 'that would be a scan');
    const key = decodeURIComponent(row);
    const names = columns.split(',').map(decodeURIComponent);
    const cells = [...(this.rows.get(key) ?? [])].filter(([name]) => names.includes(name)).sort();
    if (cells.length === 0) return new Reply(404, 'Not found\r\n');
    const Cell = cells.map(([name, value]) => ({ column: encode(name), timestamp: Date.now(), $: encode(value) }));
    return new Reply(200, { Row: [{ key: encode(key), Cell }] });
  }
}
