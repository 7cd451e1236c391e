// The clocks of a cell. A run moves the whole input, and its launch is left out.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../../native-free/collections/lists.ts';
import { messageOf } from '../../src/errors.ts';
import { runDirectory } from '../../src/observe/control.ts';
import { Control } from '../../src/observe/control-client.ts';
import { eventsOf } from '../../src/observe/measures.ts';
import type { ComponentSample, Sample } from '../../src/observe/sample.ts';
import { AgentProcess } from '../../src/workloads/agent-process.ts';
import { whenStarted } from '../../src/workloads/run.ts';
import type { AgentConfig, Flow } from '../../src/workloads/workload.ts';
import { type Cell, type Row, TUNED_BATCH } from './cell.ts';
import { assertCount, type Destination, expectedOf, filesIn, type Progress } from './destinations.ts';

export type { Progress };

/** A run against a server takes about this long. */
export const LONGEST_MS = 1500;
const STALL_MS = 20_000;
const POLL_MS = 3;
/** The agent's main thread answers each look at its counters. */
const COUNTER_POLL_MS = 5;
const BATCH_KEY = /(batch-?size|transactionCapacity)$/i;

export interface SurveyFlow extends Flow {
  /** The files in the cell's `outputDir`, unless given. */
  readonly destination?: Destination;
  /** Starts the clock at the first output, for a sender that must be launched or a source that waits for its server. */
  readonly isSlowToStart?: boolean;
  /** Is called as each agent is launched. */
  onLaunch?(agent: AgentProcess): void;
  /** Ends what `connect` began. */
  close?(): Promise<void>;
  /** How many events the sinks must have counted, where the output does not show their bounds. */
  readonly sinkEvents?: number;
}

interface Arrival {
  /** The share that was there at the first sight of any. Times are those of `Date.now`. */
  readonly first: number;
  readonly firstAt: number;
  readonly lastAt: number;
}

async function arrivalOf(shareOf: Progress): Promise<Arrival> {
  let [first, firstAt, reached, grewAt] = [0, 0, 0, Date.now()];
  for (;;) {
    const polledMs = performance.now();
    const pending = shareOf();
    const busyMs = performance.now() - polledMs;
    const share = await pending;
    const now = Date.now();
    if (first === 0) [first, firstAt] = [share, now];
    if (share >= 1) return { first, firstAt, lastAt: now };
    if (share > reached) [reached, grewAt] = [share, now];
    if (now - grewAt > STALL_MS) throw new Error(`The output stopped at ${(100 * reached).toFixed(3)}%.`);
    // Watching many files must not take a core from the agent.
    await sleep(Math.max(POLL_MS, busyMs * 5));
  }
}

/** Infinite if all of it came at once. */
const rateFromFirst = ({ events }: Cell, { first, firstAt, lastAt }: Arrival): number =>
  first >= 1 ? Infinity : (events * (1 - first) * 1000) / (lastAt - firstAt);

/** For any program that runs already: from the first events at the destination to the last, which are then counted. */
export async function rateOfProgress(cell: Cell, progress: Progress): Promise<number> {
  const arrival = await arrivalOf(async () => (await progress()) / cell.events);
  assertCount(await progress(), cell.events);
  return rateFromFirst(cell, arrival);
}

/** An agent listens soon after it has started. `findAgent` looks too seldom for so brief a run. */
async function controlOf({ child }: AgentProcess): Promise<Control> {
  for (const deadline = Date.now() + STALL_MS; ; await sleep(POLL_MS)) {
    try {
      return await Control.open(join(runDirectory(), `${child.pid}.sock`));
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function componentsOf(control: Control, role: ComponentSample['role']): Promise<ComponentSample[]> {
  return (await control.ask<Sample>({ ask: 'sample' })).components.filter((each) => each.role === role);
}

const withDefaultBatches = (config: AgentConfig): AgentConfig =>
  Object.fromEntries(Object.entries(config).filter(([key]) => !BATCH_KEY.test(key)));

const WARNING = /^.*\b(WARN|ERROR)\b.*$/gm;

/** From the start of the sender, or else of the last agent's first source, to the last event at the destination. */
export async function rateOf(flow: SurveyFlow, cell: Cell): Promise<number> {
  const { destination = filesIn(cell.outputDir, flow.encoded) } = flow;
  const expected = await expectedOf(cell.input, flow);
  const agents: AgentProcess[] = [];
  let connecting: Promise<Control> | undefined;
  const ask = async (role: ComponentSample['role']): Promise<ComponentSample[]> => {
    connecting ??= controlOf(agents[agents.length - 1]);
    return componentsOf(await connecting, role);
  };
  const share = (): number | Promise<number> => {
    for (const agent of agents) agent.assertRunning();
    if (destination.share) return destination.share(expected);
    return sleep(COUNTER_POLL_MS, 'sink' as const)
      .then(ask)
      .then((sinks) => sum(sinks, eventsOf) / expected.events);
  };
  try {
    for (const [name, config] of Object.entries(flow.agents)) {
      const agent = new AgentProcess(cell.dir, name, cell.isTuned ? config : withDefaultBatches(config), {
        isProfiled: true,
      });
      agents.push(agent);
      flow.onLaunch?.(agent);
      await whenStarted([agent]);
    }
    await flow.connect?.();
    const drivenAt = Date.now();
    const [arrival] = await Promise.all([arrivalOf(share), flow.drive?.()]).finally(() => flow.close?.());
    const starts = flow.drive ? [drivenAt] : (await ask('source')).map((source) => source.startedAt ?? 0);
    // A busy agent may note the start of its source late.
    const startedAt = Math.min(...starts, arrival.firstAt);
    let sinkEvents = 0;
    for (const agent of agents.toReversed()) {
      const sinks = (await agent.stop()).components.filter(({ role }) => role === 'sink');
      sinkEvents = sum(sinks, ({ counters }) => counters.EventDrainSuccessCount ?? 0);
    }
    await destination.verify(expected, flow.unordered ?? false);
    if (flow.sinkEvents !== undefined) assertCount(sinkEvents, flow.sinkEvents);
    return flow.isSlowToStart ? rateFromFirst(cell, arrival) : (cell.events * 1000) / (arrival.lastAt - startedAt);
  } catch (error) {
    const warnings = agents.flatMap((agent) => agent.recentOutput.match(WARNING)?.slice(-1) ?? []);
    throw new Error([messageOf(error), ...warnings].join('\n  '));
  } finally {
    await Promise.all(agents.map((agent) => agent.kill()));
    (await connecting?.catch(() => {}))?.close();
  }
}

/** The row of a flow that is prepared once, and serves every run on the same input. */
export const rowOf =
  (prepare: (cell: Cell) => SurveyFlow | Promise<SurveyFlow>): Row =>
  async (cell) =>
    rateOf(await cell.once(() => prepare({ ...cell, batchSize: TUNED_BATCH })), cell);
