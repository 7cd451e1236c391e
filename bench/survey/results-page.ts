// The section of results.md that `--write` replaces. It records the size of each input, so the next survey needs no probes.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { COLUMNS, type Column, type Figure } from './medians.ts';
import { headOf, lineOf, textOf } from './table.ts';

const PAGE = new URL('../../../bench/survey/results.md', import.meta.url);
const SECTION = /(?<=^## Rows that need no server\n).*?(?=^## )/ms;
const SIZED_ROW = /^\| (.+?) +\|.*\| +(\d+ \/ \d+ \/ \d+) \|$/gm;

export const PAGE_COLUMNS: readonly Column[] = COLUMNS.filter(({ isTuned }) => !isTuned);

/** For each row, the events of a run by the length of a line. A failed cell has 0. */
export function recordedSizes(times: number): Map<string, Map<number, number>> {
  const sizesIn = (cell: string): Map<number, number> =>
    new Map(cell.split('/').map((events, at) => [PAGE_COLUMNS[at].lineBytes, Number(events) * times]));
  return new Map([...readFileSync(PAGE, 'utf8').matchAll(SIZED_ROW)].map(([, name, cell]) => [name, sizesIn(cell)]));
}

interface Circumstances {
  readonly runs: string;
  readonly logs?: string;
  readonly minutes: number;
}

function provenanceOf({ runs, logs, minutes }: Circumstances): string {
  const commit = execFileSync('git', ['describe', '--always', '--dirty', '--exclude=*'], {
    cwd: new URL('.', PAGE),
    encoding: 'utf8',
  });
  return [
    `- Each cell is ${runs === '1' ? 'one run' : `the median of ${runs} runs`}, on ${logs ? 'lines drawn from real logs' : 'made-up lines'}.`,
    `- Commit ${commit.trim()}, measured on ${new Date().toISOString().slice(0, 10)} in ${Math.round(minutes)} minutes.`,
    `- Node ${process.versions.node} on ${availableParallelism()} cores of ${cpus()[0]?.model}.`,
  ].join('\n');
}

export function rewritePage(table: ReadonlyMap<string, readonly Figure[]>, circumstances: Circumstances): void {
  const head = headOf([...PAGE_COLUMNS.map(({ title }) => title), 'Events in a run']);
  const lines = [...table].map(([name, figures]) =>
    lineOf([name, ...figures.map(textOf), figures.map((each) => ('events' in each ? each.events : 0)).join(' / ')]),
  );
  const section = ['', provenanceOf(circumstances), '', head, ...lines, '', ''].join('\n');
  writeFileSync(
    PAGE,
    readFileSync(PAGE, 'utf8').replace(SECTION, () => section),
  );
}
