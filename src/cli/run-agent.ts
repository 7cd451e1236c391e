import { writeFileSync } from 'node:fs';
import { loadAgent } from '../config/load.ts';
import type { Launch } from '../config/topology.ts';
import { messageOf } from '../errors.ts';
import { Log } from '../observe/log.ts';
import { LogWriter } from '../observe/log-writer.ts';
import { Agent } from '../runtime/agent.ts';
import { reportOf } from '../runtime/report.ts';
import type { Thread } from '../runtime/thread.ts';

/** Runs an agent until `terminated` resolves, and returns the exit status. */
export async function runAgent(launch: Launch, earlyThreads: Thread[], terminated: Promise<string>): Promise<number> {
  const writer = await LogWriter.open(launch.properties);
  const log = new Log(writer, launch.agentName);
  // Whoever started the agent must see why it did not come up, wherever the log goes.
  const fail = (message: string): void => {
    console.error(writer.mask.apply(message));
    if (!writer.isOnConsole) log.error(message);
  };
  try {
    const { topology, problems, secrets } = await loadAgent(launch);
    writer.mask.add(secrets);
    for (const { severity, text } of problems.describe()) {
      if (severity === 'error') fail(text);
      else log.warn(text);
    }
    if (!topology) return 1;

    const agent = new Agent(topology, writer, earlyThreads);
    const signal = await Promise.race([terminated, agent.start().then(() => terminated)]);
    log.info(`Stopping on ${signal}.`);
    await agent.stop();
    const reportFile = launch.properties['millrace.report'];
    if (reportFile) writeFileSync(reportFile, JSON.stringify(reportOf(agent)));
    return 0;
  } catch (error) {
    fail(messageOf(error));
    return 1;
  } finally {
    await writer.flush();
  }
}
