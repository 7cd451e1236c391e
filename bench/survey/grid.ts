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

export type { Cell, Row } from './cell.ts';

export const { values: flags, positionals } = parseArgs({
  options: {
    logs: { type: 'string' },
    runs: { type: 'string', default: '3' },
    seconds: { type: 'string' },
    new: { type: 'boolean' },
    verbose: { type: 'boolean' },
    ...PEER_OPTIONS,
  },
  allowPositionals: true,
});

function textOf(figure: Figure): string {
  if ('failure' in figure) return '**failed**';
  const rate = (figure.rate / 1000).toLocaleString('en-US', { maximumSignificantDigits: 3 });
  return flags.verbose ? `${rate} (${figure.events} in ${(figure.events / figure.rate).toFixed(2)} s)` : rate;
}

export async function printRows(
  rows: Readonly<Record<string, Row>>,
  sizes: Partial<Pick<Method, 'seconds' | 'events' | 'bytes'>> = {},
): Promise<void> {
  const wanted = new RegExp(positionals[0] ?? '');
  const runs = countOf('runs', flags.runs);
  const seconds = Number(flags.seconds ?? sizes.seconds ?? LONGEST_MS / 1000);
  if (!(seconds > 0)) throw new UserError(`--seconds takes a positive number, not "${flags.seconds}".`);
  await inScratch(undefined, async (root) => {
    process.env.MILLRACE_RUN_DIR = join(root, 'run');
    console.log(`| Flow | ${COLUMNS.map(({ title }) => title).join(' | ')} |`);
    console.log(`| --- |${' ---: |'.repeat(COLUMNS.length)}`);
    for (const [name, row] of Object.entries(rows).filter(([name]) => wanted.test(name))) {
      const startMs = performance.now();
      const figures = await figuresOf(row, { ...sizes, root, logs: flags.logs, runs, seconds });
      for (const [at, figure] of figures.entries()) {
        if (!('failure' in figure)) continue;
        console.error(`${name}, ${COLUMNS[at].title}: ${figure.failure}`);
        process.exitCode = 1;
      }
      const took = flags.verbose ? ` (${Math.round((performance.now() - startMs) / 1000)} s)` : '';
      console.log(`| ${[name + took, ...figures.map(textOf)].join(' | ')} |`);
    }
  });
}
