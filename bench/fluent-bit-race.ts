// Millrace and Fluent Bit take turns at one job over HTTP.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { AgentProcess } from '../src/workloads/agent-process.ts';
import { LOOPBACK } from '../src/workloads/loopback.ts';
import { prepareInput } from '../src/workloads/options.ts';
import { memoryChannel, oneFlow, taildir } from '../src/workloads/parts.ts';
import { median } from '../src/workloads/run.ts';
import { inScratch } from '../src/workloads/scratch.ts';
import type { AgentConfig, Setup } from '../src/workloads/workload.ts';
import { cpuMicrosOf } from './cpu-time.ts';

const PATIENCE_MS = 60_000;
const text = { type: 'string' } as const;
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'batch-size': { ...text, default: '1000' },
    'fluent-bit': text,
    logs: text,
    events: { ...text, default: '1000000' },
    runs: { ...text, default: '3' },
  },
});
const events = Number(flags.events);

export interface Race {
  agent(setup: Setup): AgentConfig;
  /** The settings of Fluent Bit's input and of its output. */
  peer(setup: Setup): [string[], string[]];
  /** Called as the program is launched. Resolves to the milliseconds that count. */
  watch(setup: Setup): Promise<number>;
  close?(): void;
}

export async function until(isDone: () => boolean | Promise<boolean>): Promise<void> {
  for (const endMs = performance.now() + PATIENCE_MS; !(await isDone()); await sleep(4))
    if (performance.now() > endMs) throw new Error('the program did not do its job');
}

interface Delivery {
  /** The sink's settings, but for its `endpoint`. */
  readonly sink: AgentConfig;
  /** Those of Fluent Bit's output, but for its address. */
  readonly output: readonly string[];
  recordsIn(chunks: Buffer[]): number;
}

/** A file to a server that only counts records, clocked from the program's launch. */
export async function deliveryRace(input: string, { sink, output, recordsIn }: Delivery): Promise<Race> {
  let received = 0;
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request
      .on('data', (chunk) => chunks.push(chunk))
      .on('end', () => {
        received += recordsIn(chunks);
        response.end();
      });
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const { port } = server.address() as AddressInfo;
  const buffers = ['buffer_chunk_size 1M', 'buffer_max_size 1M', 'file_cache_advise off'];
  return {
    agent: (setup) =>
      oneFlow(taildir(setup), memoryChannel(setup), {
        ...sink,
        batchSize: setup.batchSize,
        endpoint: `http://${LOOPBACK}:${port}`,
      }),
    peer: () => [
      ['name tail', `path ${input}`, 'read_from_head on', ...buffers],
      [...output, `host ${LOOPBACK}`, `port ${port}`, 'workers 2'],
    ],
    async watch() {
      received = 0;
      const startMs = performance.now();
      await until(() => received >= events);
      return performance.now() - startMs;
    },
    close: () => server.close(),
  };
}

interface Lap {
  readonly thousandsPerSecond: number;
  readonly cpuMicrosPerRecord: number;
  /** Of this process, which sends or counts the records on the same cores. */
  readonly ownCpuMicrosPerRecord: number;
}

async function lapOf(race: Race, setup: Setup, { pid }: ChildProcess): Promise<Lap> {
  const ownBefore = cpuMicrosOf(process.pid);
  const elapsedMs = await race.watch(setup);
  return {
    thousandsPerSecond: Math.round(events / elapsedMs),
    cpuMicrosPerRecord: cpuMicrosOf(pid) / events,
    ownCpuMicrosPerRecord: (cpuMicrosOf(process.pid) - ownBefore) / events,
  };
}

function runMillrace(race: Race, setup: Setup): Promise<Lap> {
  const agent = new AgentProcess(setup.dir, 'a1', race.agent(setup));
  return lapOf(race, setup, agent.child).finally(() => agent.kill());
}

function runFluentBit(race: Race, setup: Setup): Promise<Lap> {
  const [source, sink] = race.peer(setup);
  const sections = [
    ['[SERVICE]', 'flush 0.05', 'log_level error'],
    ['[INPUT]', ...source, 'threaded on'],
    ['[OUTPUT]', ...sink, 'match *'],
  ];
  const config = join(setup.dir, 'fluent-bit.conf');
  writeFileSync(config, sections.map((lines) => `${lines.join('\n  ')}\n`).join(''));
  const child = spawn(flags['fluent-bit'] as string, ['-q', '-c', config], { stdio: ['ignore', 'ignore', 'inherit'] });
  const closed = once(child, 'close');
  return lapOf(race, setup, child).finally(() => child.kill('SIGKILL') && closed);
}

/** Runs the races that the command line names, or all, and prints the medians. */
export const printRaces = (
  title: string,
  races: Readonly<Record<string, (input: string) => Promise<Race>>>,
): Promise<void> =>
  inScratch(undefined, async (root) => {
    const input = prepareInput(flags, root);
    const programs = Object.entries({
      Millrace: runMillrace,
      ...(flags['fluent-bit'] && { 'Fluent Bit': runFluentBit }),
    });
    for (const [name, prepare] of Object.entries(races)) {
      if (positionals.length > 0 && !positionals.includes(name)) continue;
      const race = await prepare(input);
      const laps = programs.map((): Lap[] => []);
      for (let run = 0; run < Number(flags.runs); run++) {
        for (const [at, [, runner]] of programs.entries()) {
          const lap = (dir: string): Promise<Lap> =>
            inScratch(dir, (outputDir) =>
              runner(race, { input, dir, outputDir, batchSize: Number(flags['batch-size']), capacity: 1_000_000 }),
            );
          laps[at].push(await inScratch(root, lap));
        }
      }
      race.close?.();
      for (const [at, [program]] of programs.entries()) {
        const rates = laps[at].map(({ thousandsPerSecond }) => thousandsPerSecond);
        const { cpuMicrosPerRecord: cpu, ownCpuMicrosPerRecord: own } = median(
          laps[at],
          (lap) => lap.cpuMicrosPerRecord,
        );
        const rate = `${median(rates, Number)} thousand records a second (${rates.join(', ')})`;
        console.log(
          `${title} ${name}, ${program}: ${rate}, ${cpu.toFixed(2)} µs of CPU each and ${own.toFixed(2)} here`,
        );
      }
    }
  });
