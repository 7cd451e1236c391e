// `npm run survey -- [PATTERN] [--new] [flags]`: every row that needs no server. grid.ts has the other flags.
import { WORKLOADS } from '../../src/workloads/index.ts';
import { ADDITIONS } from './additions.ts';
import { flags, printRows, type Row } from './grid.ts';
import { configTest, INTERFACES } from './interfaces.ts';
import { rateOf, rowOf } from './rates.ts';
import { VARIATIONS } from './variations.ts';

const RUN_SECONDS = 0.2;
/** The named workloads that are newer than 0.2.0. */
const NEW_WORKLOADS = /^(fields|grok|parquet|cri|docker|otlp|batched-http)/;
/** Their senders keep their place in the input, or their closed connections. */
const SENDS_ONCE = /^(syslog|avro-legacy)/;

const named = (isNew: boolean): Record<string, Row> =>
  Object.fromEntries(
    Object.entries(WORKLOADS)
      .filter(([name]) => NEW_WORKLOADS.test(name) === isNew)
      .map(([name, { prepare }]): [string, Row] => [
        name,
        SENDS_ONCE.test(name) ? async (cell) => rateOf(await prepare(cell), cell) : rowOf(prepare),
      ]),
  );

const newRows = { ...named(true), ...ADDITIONS, 'flume-ng test': configTest };
const rows = flags.new ? newRows : { ...newRows, ...named(false), ...VARIATIONS, ...INTERFACES };
await printRows(rows, { seconds: RUN_SECONDS });
