import { parseArgs } from 'node:util';
import { BENCH_OPTIONS, BENCH_USAGE, countOf, prepareInput, sizesOf } from '../../bench/options.ts';
import { median, type Result, runWorkload } from '../../bench/run.ts';
import { inScratch } from '../../bench/scratch.ts';
import { resultTable, showProgress } from '../../bench/table.ts';
import { loadWorkload, workloadNames } from '../../bench/workload.ts';
import type { Command } from '../command.ts';

const OPTIONS = { ...BENCH_OPTIONS, set: { type: 'string', multiple: true }, list: { type: 'boolean' } } as const;

export default {
  summary: 'Measure a workload through a real agent, and verify its output.',
  usage: `bench [WORKLOAD] [options]
  WORKLOAD               tail, unless named; --list shows them all
${BENCH_USAGE}
  --set KEY=VALUE        change the config, as in --set sources.r1.fileHeader=true`,

  async run(args) {
    const { values: flags, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (flags.list) {
      for (const name of workloadNames()) console.log(`${name.padEnd(20)}${(await loadWorkload(name)).summary}`);
      return 0;
    }
    const [name = 'tail'] = positionals;
    const workload = await loadWorkload(name);
    const overrides = Object.fromEntries((flags.set ?? []).map((text) => text.split(/=(.*)/s)));
    const options = { ...sizesOf(flags), overrides, onProgress: showProgress };
    const results: Result[] = [];
    await inScratch(flags.dir, async (root) => {
      showProgress('writing the input');
      const input = prepareInput(flags, root);
      for (let run = countOf('runs', flags.runs ?? '1'); run > 0; run--) {
        results.push(await inScratch(root, (dir) => runWorkload(workload, { ...options, dir, input })));
      }
    }).finally(() => showProgress());
    const result = median(results, ({ seconds }) => seconds);
    const figures = { workload: name, verified: true, ...result, reports: undefined };
    console.log(flags.json ? JSON.stringify(figures, null, 2) : resultTable(name, result));
    return 0;
  },
} satisfies Command;
