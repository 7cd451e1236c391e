// `npm run survey -- [PATTERN]`: every workload and variation, on short, ordinary and long events, with tuned and default
// batch sizes, as a Markdown table in thousands of events a second. It counts events; `flume-ng bench` verifies them.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { AgentProcess } from '../../src/bench/agent-process.ts';
import { prepareInput } from '../../src/bench/options.ts';
import { recordRun } from '../../src/bench/recording.ts';
import { whenStarted } from '../../src/bench/run.ts';
import { inScratch } from '../../src/bench/scratch.ts';
import { loadWorkload, type Setup, type Workload, workloadNames } from '../../src/bench/workload.ts';
import { messageOf } from '../../src/errors.ts';
import { eventsOf } from '../../src/observe/measures.ts';
import { type Sample, sum } from '../../src/observe/sample.ts';
import { variations } from './variations.ts';

const SHAPES = [
  { events: 2_000_000, lineBytes: 20 },
  { events: 1_500_000, lineBytes: undefined },
  { events: 20_000, lineBytes: 10_000 },
];
const ORDINARY_BYTES = 147;
const BATCH_SIZES = [10_000, 100];
const CAPACITY = 1_000_000;
/** A slow flow is measured for this long, not to the end of its input. */
const LONGEST_MS = 1500;

const { values: flags, positionals } = parseArgs({ options: { logs: { type: 'string' } }, allowPositionals: true });

/** The events read, less those that still wait in a channel. */
function passed({ components, channels }: Sample): number {
  const read = sum(components, (component) => (component.role === 'source' ? eventsOf(component) : 0));
  const put = sum(channels, (channel) => channel.put);
  return put === 0 ? 0 : (read * sum(channels, (channel) => channel.taken)) / put;
}

/** The clock runs from the start of the sources, or of the sender, so that launching is left out. */
async function rateOf(workload: Workload, setup: Setup, events: number): Promise<number> {
  mkdirSync(setup.outputDir);
  const flow = await workload.prepare(setup);
  const agents: AgentProcess[] = [];
  try {
    for (const [name, config] of Object.entries(flow.agents)) {
      agents.push(new AgentProcess(setup.dir, name, config, { isProfiled: true }));
      await whenStarted(agents);
    }
    const drivenAt = Date.now();
    // The sender is cut off when the time is up.
    flow.drive?.().catch(() => {});
    const isOver = (last: Sample): boolean =>
      passed(last) >= events ||
      (passed(last) > 0 && Date.now() - drivenAt > LONGEST_MS) ||
      Date.now() - drivenAt > 10 * LONGEST_MS;
    const { samples } = await recordRun(agents[0], (taken) => isOver(taken[taken.length - 1]));
    const last = samples[samples.length - 1];
    const startedAt =
      flow.drive || agents.length > 1
        ? drivenAt
        : Math.max(...last.components.map((component) => component.startedAt ?? 0));
    return passed(last) / ((last.time - startedAt) / 1000);
  } finally {
    await Promise.all(agents.map((agent) => agent.kill()));
  }
}

await inScratch(undefined, async (root) => {
  process.env.MILLRACE_RUN_DIR = join(root, 'run');
  const inputs = SHAPES.map(({ events, lineBytes }, index) => {
    mkdirSync(join(root, `${index}`));
    const shape = { events: String(events), 'line-bytes': lineBytes?.toString(), logs: flags.logs };
    return { events, lineBytes, input: prepareInput(shape, join(root, `${index}`)) };
  });
  const wanted = new RegExp(positionals[0] ?? '');
  console.log('| Flow | 20 B | 20 B, default | 147 B | 147 B, default | 10 KB | 10 KB, default |');
  console.log('| --- | ---: | ---: | ---: | ---: | ---: | ---: |');
  for (const name of [...workloadNames().sort(), ...Object.keys(variations(0))].filter((row) => wanted.test(row))) {
    const cells: string[] = [];
    for (const { events, lineBytes = ORDINARY_BYTES, input } of inputs) {
      const workload = variations(lineBytes)[name] ?? (await loadWorkload(name));
      for (const batchSize of BATCH_SIZES) {
        const run = (dir: string): Promise<number> =>
          rateOf(workload, { dir, outputDir: join(dir, 'out'), input, batchSize, capacity: CAPACITY }, events);
        const rate = await inScratch(root, run).catch((error) => console.error(`${name}: ${messageOf(error)}`));
        cells.push(
          rate === undefined ? 'failed' : (rate / 1000).toLocaleString('en-US', { maximumSignificantDigits: 3 }),
        );
      }
    }
    console.log(`| ${[name, ...cells].join(' | ')} |`);
  }
});
