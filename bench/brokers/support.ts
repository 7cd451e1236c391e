import { execFileSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentProcess } from '../../src/bench/agent-process.ts';
import { outputFiles } from '../../src/bench/output.ts';
import { oneFlow } from '../../src/bench/parts.ts';
import { whole } from '../../src/bench/table.ts';
import type { AgentConfig } from '../../src/bench/workload.ts';

export const LINE_BYTES = 150;
export const MEMORY: AgentConfig = { type: 'memory', capacity: 1_000_000, transactionCapacity: 10_000 };

/** Runs `work` with the addresses of a server from test/services. */
export async function withServer(
  name: string,
  dir: string,
  work: (env: Record<string, string>) => Promise<void>,
): Promise<void> {
  const script = (command: string): string =>
    execFileSync(`test/services/${name}.sh`, [command, join(dir, name)], { encoding: 'utf8' });
  const lines = script('start').trim().split('\n');
  const stop = (): void => void script('stop');
  // Also on Ctrl-C, and before the scratch directory with the pid files goes.
  process.prependOnceListener('exit', stop);
  try {
    await work(Object.fromEntries(lines.map((line) => line.split('='))));
  } finally {
    process.off('exit', stop);
    stop();
  }
}

export function tailing(dir: string, name: string, file: string): AgentConfig {
  return { type: 'TAILDIR', positionFile: join(dir, `${name}.json`), filegroups: 'g', 'filegroups.g': file };
}

export function bytesIn(directory: string): number {
  return existsSync(directory) ? outputFiles(directory).reduce((bytes, file) => bytes + statSync(file).size, 0) : 0;
}

/** The seconds from the first progress until `progress` reaches `total`. */
export async function secondsUntil(total: number, progress: () => number | Promise<number>): Promise<number> {
  while ((await progress()) === 0) await sleep(2);
  const startMs = performance.now();
  while ((await progress()) < total) await sleep(5);
  return (performance.now() - startMs) / 1000;
}

export function printRate(label: string, events: number, seconds: number, detail = ''): void {
  console.log(`${label.padEnd(34)}${whole(events / seconds).padStart(10)} events/s  ${detail}`);
}

/** Stops the agent and says where its components' time went. */
export async function timeSpent(agent: AgentProcess): Promise<string> {
  const { cpuSeconds, peakMemoryMiB, components } = await agent.stop();
  const shares = components.map(
    ({ role, activityMs }) => `${role} working ${(activityMs.working / 1000).toFixed(2)} s`,
  );
  return [`CPU ${cpuSeconds.toFixed(2)} s`, `${whole(peakMemoryMiB)} MiB`, ...shares].join(', ');
}

/** Measures a flow into a file, from its first byte to its last, and checks the size. */
export async function raceToFile(
  label: string,
  dir: string,
  events: number,
  source: AgentConfig,
  channel = MEMORY,
): Promise<number> {
  const name = label.replace(/\W+/g, '-');
  const out = join(dir, name);
  const agent = new AgentProcess(
    dir,
    name,
    oneFlow(source, channel, { type: 'file_roll', 'sink.directory': out, 'sink.rollInterval': 0 }),
  );
  const total = events * (LINE_BYTES + 1);
  const seconds = await secondsUntil(total, () => {
    agent.assertRunning();
    return bytesIn(out);
  });
  printRate(label, events, seconds, await timeSpent(agent));
  if (bytesIn(out) !== total) throw new Error(`${label} wrote ${bytesIn(out)} bytes, not ${total}`);
  return seconds;
}
