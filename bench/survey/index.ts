// `npm run survey -- [PATTERN] [flags]`: every row that needs no server. results.md explains the flags.
import { UserError } from '../../src/errors.ts';
import { WORKLOADS } from '../../src/workloads/index.ts';
import { countOf } from '../../src/workloads/options.ts';
import { ADDITIONS } from './additions.ts';
import { flags, positionals, printRows, type Row } from './grid.ts';
import { configTest, INTERFACES } from './interfaces.ts';
import { COLUMNS } from './medians.ts';
import { rateOf, rowOf } from './rates.ts';
import { PAGE_COLUMNS, recordedSizes, rewritePage } from './results-page.ts';
import { VARIATIONS } from './variations.ts';

const RUN_SECONDS = 0.1;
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
const times = countOf('times', flags.times);
if (flags.write && (positionals.length > 0 || flags.new || flags.tuned || times > 1))
  throw new UserError('--write measures the whole table, and takes no pattern, --new, --tuned or --times.');

const startMs = performance.now();
const sizes = flags.seconds ? undefined : recordedSizes(times);
const columns = flags.tuned ? COLUMNS : PAGE_COLUMNS;
const table = await printRows(rows, { seconds: RUN_SECONDS * times, columns, sizesOf: (name) => sizes?.get(name) });
if (flags.write) rewritePage(table, { ...flags, minutes: (performance.now() - startMs) / 60_000 });
