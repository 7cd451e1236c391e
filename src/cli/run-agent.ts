import { writeFileSync } from 'node:fs';
import { Serial } from '../../native-free/async/serial.ts';
import { stallAwareTimeout } from '../../native-free/async/stall-aware-timeout.ts';
import { loadAgent } from '../config/load.ts';
import { confFilesOf, type Launch, type Topology } from '../config/topology.ts';
import { messageOf } from '../errors.ts';
import { Log } from '../observe/log.ts';
import { LogWriter } from '../observe/log-writer.ts';
import { Agent } from '../runtime/supervisor/agent.ts';
import type { Observer } from '../runtime/supervisor/observer.ts';
import { reportOf } from '../runtime/supervisor/report.ts';
import type { Thread } from '../runtime/supervisor/thread.ts';
import { type ConfigOrigin, FileConfig } from './config-watch.ts';

const LAST_LINES_MS = 1000;

export interface RunOptions {
  readonly earlyThreads: Thread[];
  /** Resolves to the name of the signal. */
  readonly terminated: Promise<string>;
  readonly followsConfig: boolean;
}

async function load(launch: Launch, writer: LogWriter, onError: (text: string) => void): Promise<Topology | undefined> {
  const { topology, problems, secrets } = await loadAgent(launch);
  writer.mask.add(secrets);
  const log = new Log(writer, launch.agentName);
  for (const { severity, text } of problems.describe()) {
    if (severity === 'error') onError(text);
    else if (severity === 'warning') log.warn(text);
    else log.info(text);
  }
  return topology;
}

async function reload(agent: Agent, writer: LogWriter, { log, sampler }: Observer): Promise<void> {
  try {
    const topology = await load(agent.topology.launch, writer, (text) => log.error(text));
    if (topology) {
      const summary = await agent.reload(topology);
      sampler.isEditRejected = false;
      return log.info(summary);
    }
  } catch (error) {
    log.error(messageOf(error));
  }
  sampler.isEditRejected = true;
  log.error('The edit is not applied; the old config stays in force.');
}

async function runUntilTerminated(launch: Launch, options: RunOptions, writer: LogWriter): Promise<number> {
  const { earlyThreads, terminated, followsConfig } = options;
  const log = new Log(writer, launch.agentName);
  // Whoever started the agent must see why it did not come up, wherever the log goes.
  const fail = (message: string): void => {
    console.error(writer.mask.apply(message));
    if (!writer.isOnConsole) log.error(message);
  };
  const origin: ConfigOrigin = launch.configNode
    ? new (await import('./config-in-zookeeper.ts')).ZooKeeperConfig(launch, launch.configNode, followsConfig, log)
    : new FileConfig(confFilesOf(launch), followsConfig);
  let observing: Promise<Observer> | undefined;
  try {
    const early = await Promise.race([origin.open(), terminated]);
    if (early) {
      log.info(`Stopping on ${early}.`);
      return 0;
    }
    const topology = await load(launch, writer, fail);
    if (!topology) return 1;

    const agent = new Agent(topology, writer, earlyThreads);
    agent.reportStrandedEvents();
    const observe = (): Promise<Observer> => {
      observing ??= import('./open-observer.ts').then((module) => module.openObserver(agent, writer));
      return observing;
    };
    // A port that cannot be used stops the agent before it has moved anything. Otherwise the first events go first.
    if (launch.properties['flume.monitoring.type']) await observe();
    const started = agent.start().then(async () => (await observe()).keepHistory());
    const reloads = new Serial();
    void reloads.run(() => started);
    const reloadIf = (isReady: () => boolean | Promise<boolean>): void =>
      void reloads.run(async () => (await isReady()) && reload(agent, writer, await observe()));
    process.on('SIGHUP', () => reloadIf(() => origin.refresh()));
    origin.watch(reloadIf);
    const signal = await Promise.race([terminated, started.then(() => terminated)]);
    log.info(`Stopping on ${signal}.`);
    origin.close();
    (await observe()).close();
    await agent.stop();
    const reportFile = launch.properties['millrace.report'];
    if (reportFile) writeFileSync(reportFile, JSON.stringify(reportOf(agent)));
    return agent.lostEvents > 0 ? 1 : 0;
  } catch (error) {
    fail(messageOf(error));
    return 1;
  } finally {
    origin.close();
    await observing?.then(
      (observer) => observer.close(),
      () => {},
    );
  }
}

/** Runs an agent until it is terminated, and returns the exit status. */
export async function runAgent(launch: Launch, options: RunOptions): Promise<number> {
  const writer = await LogWriter.open(launch.properties);
  const status = await runUntilTerminated(launch, options, writer);
  // Whatever still waits for standard output then has no reader, and would keep the process for ever.
  stallAwareTimeout(LAST_LINES_MS, () => process.exit(status));
  await writer.flush();
  return status;
}
