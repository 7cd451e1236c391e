// What the always-on measuring costs the tail workload: runs with and without it, in turns. Takes the flags of `bench`.
import { parseArgs } from 'node:util';
import { BENCH_OPTIONS, countOf, prepareInput, sizesOf } from '../src/bench/options.ts';
import { median, type Result, runWorkload } from '../src/bench/run.ts';
import { inScratch } from '../src/bench/scratch.ts';
import tail from '../src/bench/workloads/tail.ts';

/** Both sides load the same modules into each thread, so that only the measuring differs. */
function preload(isMeasuring: boolean): string {
  const source = `
    import { Counter, Meter } from '${new URL('../src/observe/meter.js', import.meta.url)}';
    if (!${isMeasuring}) {
      Meter.prototype.enter = (activity) => activity;
      Meter.prototype.blockOn = Meter.prototype.time = Counter.prototype.add = () => {};
    }`;
  return `--import=data:text/javascript;base64,${btoa(source)}`;
}

const flags = parseArgs({ options: BENCH_OPTIONS }).values;
await inScratch(flags.dir, async (root) => {
  const input = prepareInput(flags, root);
  const run = (isMeasuring: boolean): Promise<Result> => {
    process.env.NODE_OPTIONS = preload(isMeasuring);
    return inScratch(root, (dir) => runWorkload(tail, { ...sizesOf(flags), dir, input }));
  };
  const pairs: [measured: Result, bare: Result][] = [];
  for (let left = countOf('runs', flags.runs ?? '9'); left > 0; left--) {
    const first = await run(left % 2 === 0);
    const second = await run(left % 2 !== 0);
    pairs.push(left % 2 === 0 ? [first, second] : [second, first]);
  }
  for (const figure of ['seconds', 'cpuSeconds'] as const) {
    const costs = pairs.map(([measured, bare]) => 100 * (measured[figure] / bare[figure] - 1));
    const [least, middle, most] = [Math.min(...costs), median(costs, Number), Math.max(...costs)];
    console.log(
      `${figure}: ${middle.toFixed(1)}% more with measuring (pairs from ${least.toFixed(1)} to ${most.toFixed(1)})`,
    );
  }
});
