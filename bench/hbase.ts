// The survey's row for the hbase sink, on a fake of the REST gateway.
//   node dist/bench/hbase.js [--logs DIR]
import { counted } from './survey/destinations.ts';
import { printRows, type Row } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { testFile } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

const { FakeHBase } = await import(testFile('support/fakes/hbase.js'));

const row: Row = async (cell) => {
  const hbase = await new FakeHBase().up();
  const sink = { type: 'hbase', restUrl: hbase.url, table: 'logs', columnFamily: 'f', batchSize: cell.batchSize };
  // The serializer keeps its counter in a row of its own.
  const stored = (): number => hbase.rows.size - Number(hbase.rows.has('incRow'));
  return rateOf(flowOf(cell, { sink, destination: counted(stored) }), cell).finally(() => hbase.down());
};

await printRows({ 'hbase sink, on a fake': row }, { events: 300_000 });
