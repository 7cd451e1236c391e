// The survey's row for the jdbc channel on PostgreSQL.
//   node dist/bench/jdbc.js [--logs DIR]
import { execFileSync } from 'node:child_process';
import { printRows } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

await withServer('postgres', ({ POSTGRES_URL }) => {
  const { host, username } = new URL(POSTGRES_URL);
  let serial = 0;
  return printRows({
    'jdbc channel, PostgreSQL'(cell) {
      const database = `bench_${serial++}`;
      execFileSync('psql', [POSTGRES_URL, '-c', `CREATE DATABASE ${database}`]);
      const channel = { type: 'jdbc', 'driver.url': `jdbc:postgresql://${host}/${database}?user=${username}` };
      return rateOf(flowOf(cell, { channel }), cell);
    },
  });
});
