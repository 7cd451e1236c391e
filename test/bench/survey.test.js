import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { inScratch } from '#src/workloads/scratch.js';
import { COLUMNS, figuresOf } from '../../dist/bench/survey/medians.js';
import { intercepted } from '../../dist/bench/survey/vary.js';

const sizes = new Map(COLUMNS.map(({ lineBytes }) => [lineBytes, 250]));

const measured = (row, method) =>
  inScratch(undefined, (root) => {
    process.env.MILLRACE_RUN_DIR = join(root, 'run');
    return figuresOf(row, { root, sizes, runs: 1, columns: [COLUMNS[1]], ...method });
  });

describe('a cell of the survey', () => {
  const changeOneByte = { type: 'search_replace', searchPattern: '^200\\s', replaceString: '200_' };

  it('passes if the output is what the row expects', async () => {
    const row = intercepted(changeOneByte, (line) => line.replace(/^200 /, '200_'));
    // So few events may take no measurable time.
    assert.deepEqual(await measured((cell) => row(cell).then(() => 1)), [{ rate: 1, events: 250 }]);
  });

  it('fails if one byte of the output is wrong', async () => {
    const [{ failure }] = await measured(intercepted(changeOneByte));
    assert.match(failure, /^The events differ from those sent/);
  });

  it('is the median of runs that take turns with those of the other columns', async () => {
    const order = [];
    const rates = [5, 1, 1, 1, 900, 1, 1, 1, 7];
    const row = async ({ lineBytes }) => rates[order.push(lineBytes) - 1];
    const [short] = await measured(row, { runs: 3, columns: COLUMNS.slice(0, 3) });
    assert.deepEqual(order, [20, 147, 10_000, 147, 20, 10_000, 10_000, 20, 147]);
    assert.deepEqual(short, { rate: 5, events: 250 });
  });
});
