// Programs take turns to deliver the same lines to one server, in batches of 100, and are clocked there.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentProcess } from '../src/workloads/agent-process.ts';
import { prepareInput } from '../src/workloads/options.ts';
import { memoryChannel, oneFlow, taildir } from '../src/workloads/parts.ts';
import { median } from '../src/workloads/run.ts';
import { inScratch } from '../src/workloads/scratch.ts';
import type { AgentConfig, Setup } from '../src/workloads/workload.ts';
import { cpuMicrosOf } from './cpu-time.ts';
import { flags } from './survey/grid.ts';
import { LONGEST_MS, type Progress } from './survey/rates.ts';

const RUNS = 3;
/** More than any of them delivers in a run. */
const EVENTS = 600_000;
const PATIENCE_MS = 30_000;

/** Runs a program for as long as `watch` takes. */
export type Runner = <T>(setup: Setup, watch: (pid: number | undefined) => Promise<T>) => Promise<T>;

export const flowInto = (sink: AgentConfig, setup: Setup): AgentConfig =>
  oneFlow(taildir(setup), memoryChannel(setup), sink);

export const agentWith =
  (sink: AgentConfig): Runner =>
  (setup, watch) => {
    const agent = new AgentProcess(setup.dir, 'a1', flowInto(sink, setup));
    return watch(agent.child.pid).finally(() => agent.kill());
  };

export const program =
  (commandOf: (setup: Setup) => string[]): Runner =>
  async (setup, watch) => {
    const [command, ...args] = commandOf(setup);
    const child = spawn(command, args, { cwd: setup.dir, stdio: ['ignore', 'ignore', 'inherit'] });
    await once(child, 'spawn');
    const closed = once(child, 'close');
    return watch(child.pid).finally(() => child.kill('SIGKILL') && closed);
  };

/**
 * The rate in each of the spans, which follow each other from the first event on. Then the CPU time for an event: in the
 * last span, and since the program's launch.
 */
async function figuresOf(progress: Progress, spansMs: readonly number[], pid: number | undefined): Promise<number[]> {
  const before = await progress();
  let count = before;
  for (const deadlineMs = performance.now() + PATIENCE_MS; count === before; count = await progress()) {
    if (performance.now() > deadlineMs) throw new Error('nothing arrived');
    await sleep(2);
  }
  const rates: number[] = [];
  let cpuMicrosEach = 0;
  for (const spanMs of spansMs) {
    const [earlier, startMs, cpuMicros] = [count, performance.now(), cpuMicrosOf(pid)];
    count = await sleep(spanMs).then(progress);
    rates.push((count - earlier) / (performance.now() - startMs));
    cpuMicrosEach = (cpuMicrosOf(pid) - cpuMicros) / (count - earlier);
  }
  if (count - before >= EVENTS) throw new Error('the input ran out');
  return [...rates, cpuMicrosEach, cpuMicrosOf(pid) / (count - before)];
}

/** Prints the median rates, in thousands of events a second: cold, as in the survey, then warming up, then warm. */
export function printRace(runners: Readonly<Record<string, Runner>>, progress: Progress): Promise<void> {
  return inScratch(undefined, async (root) => {
    const input = prepareInput({ events: `${EVENTS}`, logs: flags.logs }, root);
    const spansMs = [LONGEST_MS, 5000 - LONGEST_MS, 3000];
    const laps = Object.keys(runners).map((): number[][] => []);
    for (let run = 0; run < RUNS; run++) {
      for (const [at, runner] of Object.values(runners).entries()) {
        const lap = await inScratch(root, (dir) =>
          runner({ input, dir, outputDir: dir, batchSize: 100, capacity: 1_000_000 }, (pid) =>
            figuresOf(progress, spansMs, pid),
          ),
        );
        laps[at].push(lap);
      }
    }
    const columns = [`First ${LONGEST_MS / 1000} s`, 'Up to 5 s', 'Up to 8 s', 'µs of CPU, warm', 'From the launch'];
    console.log(`| Program | ${columns.join(' | ')} |\n| --- |${' ---: |'.repeat(columns.length)}`);
    for (const [at, name] of Object.keys(runners).entries()) {
      const medians = columns.map((_, column) => median(laps[at], (lap) => lap[column])[column].toFixed(1));
      console.log(`| ${[name, ...medians].join(' | ')} |`);
    }
  });
}
