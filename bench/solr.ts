// The survey's row for the Solr sink with the example morphline, on Solr.
//   node dist/bench/solr.js [--logs DIR]
import { setTimeout as sleep } from 'node:timers/promises';
import { assertCount, counted } from './survey/destinations.ts';
import { printRows, type Row } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { testFile, withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

const ADDED = 'solr.core.logs:UPDATE.updateHandler.cumulativeAdds:count';

await withServer('solr', async ({ SOLR_URL }) => {
  const post = (path: string, message: unknown): Promise<Response> =>
    fetch(`${SOLR_URL}/logs/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(message),
    });
  const added = async (): Promise<number> => {
    // Asking costs the server too.
    await sleep(50);
    const answer = await (await fetch(`${SOLR_URL}/admin/metrics?key=${ADDED}`)).json();
    return (answer as { metrics: Record<string, number> }).metrics[ADDED];
  };

  const row: Row = async (cell) => {
    const sink = {
      type: 'morphline_solr',
      morphlineFile: testFile('../conf/morphlines/logs.hocon'),
      'morphlineVariable.SOLR_LOCATOR.solrUrl': `${SOLR_URL}/logs`,
      batchSize: cell.batchSize,
    };
    await post('update?commit=true', { delete: { query: '*:*' } });
    const before = await added();
    const rate = await rateOf(flowOf(cell, { sink, destination: counted(async () => (await added()) - before) }), cell);
    await post('update?commit=true', {});
    const found = await (await post('select', { query: '*:*', limit: 0 })).json();
    assertCount((found as { response: { numFound: number } }).response.numFound, cell.events);
    return rate;
  };

  const fields = [
    { name: 'message', type: 'text_general' },
    { name: 'level', type: 'string' },
  ];
  await post('schema', { 'add-field': fields });
  // The server is slow until Java has compiled it.
  for (let round = 0; round < 30; round++)
    await post('update', Array(1000).fill({ message: 'one line of some words' }));
  await printRows({ 'solr sink, on Solr': row }, { events: 300_000 });
});
