// The survey's table, in thousands of events a second. Every program that prints one takes
// `[PATTERN] [--logs DIR] [--runs N] [--seconds S] [--verbose]`, and exits with 1 if a cell has failed.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { UserError } from '../../src/errors.ts';
import { countOf } from '../../src/workloads/options.ts';
import { inScratch } from '../../src/workloads/scratch.ts';
import { PEER_OPTIONS } from '../peers.ts';
import type { Row } from './cell.ts';
import { COLUMNS, type Figure, figuresOf, type Method } from './medians.ts';
import { LONGEST_MS } from './rates.ts';
import { headOf, lineOf, textOf } from './table.ts';

export type { Cell, Row } from './cell.ts';

export const { values: flags, positionals } = parseArgs({
  options: {
    logs: { type: 'string' },
    runs: { type: 'string', default: '3' },
    seconds: { type: 'string' },
    new: { type: 'boolean' },
    tuned: { type: 'boolean' },
    times: { type: 'string', default: '1' },
    write: { type: 'boolean' },
    verbose: { type: 'boolean' },
    ...PEER_OPTIONS,
  },
  allowPositionals: true,
});

function detailsOf(figure: Figure): string {
  if ('failure' in figure) return textOf(figure);
  return `${textOf(figure)} (${figure.events} in ${(figure.events / figure.rate).toFixed(2)} s)`;
}

type Options = Partial<Pick<Method, 'seconds' | 'events' | 'bytes' | 'columns'>> & {
  sizesOf?(name: string): Method['sizes'];
};

/** Resolves to the figures that it has printed, by the name of their row. */
export async function printRows(
  rows: Readonly<Record<string, Row>>,
  { columns = COLUMNS, sizesOf, ...limits }: Options = {},
): Promise<Map<string, Figure[]>> {
  const wanted = new RegExp(positionals[0] ?? '');
  const runs = countOf('runs', flags.runs);
  const seconds = Number(flags.seconds ?? limits.seconds ?? LONGEST_MS / 1000);
  if (!(seconds > 0)) throw new UserError(`--seconds takes a positive number, not "${flags.seconds}".`);
  const table = new Map<string, Figure[]>();
  await inScratch(undefined, async (root) => {
    process.env.MILLRACE_RUN_DIR = join(root, 'run');
    const method = { ...limits, root, logs: flags.logs, runs, seconds, columns };
    console.log(headOf(columns.map(({ title }) => title)));
    for (const [name, row] of Object.entries(rows).filter(([name]) => wanted.test(name))) {
      const startMs = performance.now();
      const figures = await figuresOf(row, { ...method, sizes: sizesOf?.(name) });
      for (const [at, figure] of figures.entries()) {
        if (!('failure' in figure)) continue;
        console.error(`${name}, ${columns[at].title}: ${figure.failure}`);
        process.exitCode = 1;
      }
      const took = flags.verbose ? ` (${((performance.now() - startMs) / 1000).toFixed(1)} s)` : '';
      console.log(lineOf([name + took, ...figures.map(flags.verbose ? detailsOf : textOf)]));
      table.set(name, figures);
    }
  });
  return table;
}
