import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DirectoryLocks } from '../../../native-free/directory-lock.ts';
import { countOf } from '../../bench/options.ts';
import type { Topology } from '../../config/topology.ts';
import { messageOf, UserError } from '../../errors.ts';
import { LogWriter } from '../../observe/log-writer.ts';
import type { Command } from '../command.ts';
import { parseFlags } from '../flags.ts';
import { LAUNCH_OPTIONS, LAUNCH_USAGE, prepareLaunch } from '../launch.ts';
import { loadTopology } from '../load-topology.ts';
import { letterFiles, type ReplayOptions, replay } from '../replay.ts';

const OPTIONS = { ...LAUNCH_OPTIONS, to: { type: 'string' }, timeout: { type: 'string', default: '60' } } as const;

/** The directory of each component that has letters. */
function holders(root: string, names: readonly string[]): [name: string, directory: string][] {
  const folders = existsSync(root)
    ? readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory())
    : [];
  return folders
    .map(({ name }): [string, string] => [decodeURIComponent(name), join(root, name)])
    .filter(([name, directory]) => (names.length === 0 || names.includes(name)) && letterFiles(directory).length > 0);
}

function countLines(path: string): number {
  const bytes = readFileSync(path);
  let count = 0;
  for (let at = bytes.indexOf('\n'); at >= 0; at = bytes.indexOf('\n', at + 1)) count++;
  return count;
}

/** Whether all went well. */
async function replayOne(topology: Topology, name: string, directory: string, target: string, options: ReplayOptions) {
  const { events, rejectedAgain, unreadable, filesLeft, isDelivered } = await replay(
    topology,
    directory,
    target,
    options,
  );
  const sentences = [`${name}: ${events} event(s) replayed.`];
  if (!isDelivered && events > 0) sentences.push('They are in the channel, and the agent will deliver them.');
  if (rejectedAgain > 0) sentences.push(`${rejectedAgain} were rejected again and are dead letters once more.`);
  if (filesLeft > 0) sentences.push(`${filesLeft} file(s) are not finished, and stay for the next replay.`);
  console.log(sentences.join(' '));
  return rejectedAgain + unreadable + filesLeft === 0;
}

export default {
  summary: 'List or replay the events that could not be delivered.',
  usage: `dead-letter list|replay -f FILE [-n NAME] [COMPONENT...] [options]
  list                   say how many each component has
  replay                 put them into the channel again, and remove each file once its events are safe
  --to COMPONENT         replay as if they were this one's, as after a rename
  --timeout SECONDS      give up after this long without progress (60)
${LAUNCH_USAGE}`,

  async run(args) {
    const { values: flags, positionals } = parseFlags(args, OPTIONS, true);
    const [action, ...names] = positionals;
    if (action !== 'list' && action !== 'replay') throw new UserError('Say what to do: list, replay.');
    const patienceMs = countOf('timeout', flags.timeout) * 1000;
    const { topology, secrets } = await loadTopology(prepareLaunch(flags, action === 'list' ? 'inspect' : 'run'));
    const root = join(topology.settings.deadLetterDir, encodeURIComponent(topology.launch.agentName));
    const found = holders(root, names);
    if (found.length === 0)
      console.log(`There are no dead letters${names.length > 0 ? ` of ${names.join(', ')}` : ''} in ${root}.`);
    if (action === 'list' || found.length === 0) {
      for (const [name, directory] of found) {
        const count = letterFiles(directory).reduce((sum, path) => sum + countLines(path), 0);
        console.log(`${name}: ${count} event(s) in ${directory}`);
      }
      return 0;
    }

    const logTarget = await LogWriter.open({ 'flume.root.logger': 'WARN,console', ...topology.launch.properties });
    logTarget.mask.add(secrets);
    const interruption = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort());
    const options = { logTarget, patienceMs, interrupted: interruption.signal };
    const locks = new DirectoryLocks();
    let status = 0;
    try {
      // Two replays at once would deliver each letter twice.
      await locks.acquire([root]);
      for (const [name, directory] of found) {
        if (interruption.signal.aborted || !(await replayOne(topology, name, directory, flags.to ?? name, options)))
          status = 1;
      }
    } catch (error) {
      throw new UserError(logTarget.mask.apply(messageOf(error)));
    } finally {
      locks.release();
      await logTarget.flush();
    }
    return status;
  },
} satisfies Command;
