import { type Keyring, keyringOf, MissingKeyError } from '../../../native-free/codecs/sealing.ts';
import { DirectoryLocks } from '../../../native-free/files/directory-lock.ts';
import { absoluteConfFile, type Topology } from '../../config/topology.ts';
import { messageOf, UserError } from '../../errors.ts';
import { CONTROL_VERSION, runDirectory } from '../../observe/control.ts';
import { type Control, runningAgents } from '../../observe/control-client.ts';
import { LogWriter } from '../../observe/log-writer.ts';
import { type LetterFolder, letterFoldersIn } from '../../runtime/shared/dead-letter-directory.ts';
import {
  agentLetterDirectory,
  formatDeadLetter,
  isOfOtherConfig,
  letterSecretsOf,
} from '../../runtime/shared/dead-letter-format.ts';
import { readLetters } from '../../runtime/shared/dead-letter-reader.ts';
import { type ReplayOptions, type ReplayResult, replayAlone } from '../../runtime/supervisor/replay.ts';
import { countOf } from '../../workloads/options.ts';
import type { Command } from '../command.ts';
import { parseFlags } from '../flags.ts';
import { LAUNCH_OPTIONS, LAUNCH_USAGE, prepareLaunch, ZOOKEEPER_OPTIONS, ZOOKEEPER_USAGE } from '../launch.ts';
import { loadTopology } from '../load-topology.ts';
import { printAll } from '../print.ts';

const OPTIONS = {
  ...LAUNCH_OPTIONS,
  ...ZOOKEEPER_OPTIONS,
  all: { type: 'boolean' },
  to: { type: 'string' },
  timeout: { type: 'string', default: '60' },
} as const;

type Replay = (files: readonly string[], target: string) => Promise<ReplayResult>;

/** Leaves out what another agent of the same name has written, as it would go to the wrong destination. */
function withoutOtherConfigs(found: readonly LetterFolder[], topology: Topology): LetterFolder[] {
  return found.flatMap((folder) => {
    const files = folder.files.filter((path) => !isOfOtherConfig(path, topology));
    const others = folder.files.length - files.length;
    if (others > 0)
      console.log(`${folder.name}: ${others} file(s) were written under another config file; --all takes them too.`);
    return files.length > 0 ? { ...folder, files } : [];
  });
}

/** The letters in clear, in the form in which they are replayed. */
async function* inClear(paths: readonly string[], keys: Keyring): AsyncGenerator<string> {
  for (const path of paths)
    for await (const found of readLetters(path, keys))
      for (const letter of found) {
        if (Buffer.isBuffer(letter)) continue;
        const { time = '', reason = '', headers = {}, body } = letter;
        yield formatDeadLetter({ event: { headers, body: Buffer.from(body) }, reason }, time);
      }
}

/** A missing key shows at a file's start, and must do so before anything is replayed. */
async function checkKeys(paths: readonly string[], keys: Keyring): Promise<void> {
  for (const path of paths) for await (const _ of readLetters(path, keys)) break;
}

async function list({ name, directory, files }: LetterFolder, keys: Keyring): Promise<void> {
  let [events, unreadable] = [0, 0];
  for (const path of files) {
    for await (const found of readLetters(path, keys)) {
      const damaged = found.filter(Buffer.isBuffer).length;
      unreadable += damaged;
      events += found.length - damaged;
    }
  }
  console.log(`${name}: ${events} event(s) in ${directory}`);
  if (unreadable > 0) console.log(`${name}: ${unreadable} line(s) are not dead letters of this release.`);
}

/** The agent that runs this config, if there is one. */
async function findRunningAgent(topology: Topology): Promise<Control | undefined> {
  const agents = await runningAgents(runDirectory());
  const running = agents.find(
    ({ version, confFile, letterDirectory }) =>
      version === CONTROL_VERSION &&
      confFile === absoluteConfFile(topology.launch.confFile) &&
      letterDirectory === agentLetterDirectory(topology),
  );
  for (const other of agents) if (other !== running) other.control.close();
  return running?.control;
}

function replayThrough(control: Control, { patienceMs, interrupted }: ReplayOptions): Replay {
  interrupted.addEventListener('abort', () => control.close());
  return async (files, target) => {
    await control.ask({ ask: 'replay', files, target, patienceMs });
    return control.next<ReplayResult>().catch((error) => {
      throw interrupted.aborted ? new UserError('Interrupted. What is not finished stays for the next replay.') : error;
    });
  };
}

/** Whether all went well. */
async function replayOne(replay: Replay, { name, files }: LetterFolder, target: string): Promise<boolean> {
  const { events, rejectedAgain, unreadable, filesLeft, isDelivered } = await replay(files, target);
  const sentences = [`${name}: ${events} event(s) replayed.`];
  if (!isDelivered && events > 0) sentences.push('They are in the channel, and the agent will deliver them.');
  if (rejectedAgain > 0) sentences.push(`${rejectedAgain} were rejected again and are dead letters once more.`);
  if (filesLeft > 0) sentences.push(`${filesLeft} file(s) are not finished, and stay for the next replay.`);
  console.log(sentences.join(' '));
  return rejectedAgain + unreadable + filesLeft === 0;
}

export default {
  summary: 'List or replay the events that could not be delivered.',
  usage: `dead-letter list|dump|replay -f FILE [-n NAME] [COMPONENT...] [options]
  list                   say how many each component has
  dump                   print them, decrypted if need be
  replay                 put them into the channel again, of the running agent if there is one;
                         remove each file once its events are safe
  --all                  in the default directory, take those written under another config file too
  --to COMPONENT         replay as if they were this one's, as after a rename
  --timeout SECONDS      give up after this long without progress (60)
${LAUNCH_USAGE}
${ZOOKEEPER_USAGE}`,

  async run(args) {
    const { values: flags, positionals } = parseFlags(args, OPTIONS, true);
    const [action, ...names] = positionals;
    if (!['list', 'dump', 'replay'].includes(action)) throw new UserError('Say what to do: list, dump, replay.');
    const patienceMs = countOf('timeout', flags.timeout) * 1000;
    const { topology, secrets } = await loadTopology(prepareLaunch(flags, action === 'replay' ? 'run' : 'inspect'));
    const root = agentLetterDirectory(topology);
    const all = letterFoldersIn(root).filter(({ name }) => names.length === 0 || names.includes(name));
    const found = flags.all ? all : withoutOtherConfigs(all, topology);
    if (all.length === 0)
      console.log(`There are no dead letters${names.length > 0 ? ` of ${names.join(', ')}` : ''} in ${root}.`);
    const keys = keyringOf(letterSecretsOf(topology));
    const paths = found.flatMap(({ files }) => files);
    try {
      if (action === 'list') for (const folder of found) await list(folder, keys);
      else if (action === 'dump') await printAll(inClear(paths, keys));
      else await checkKeys(paths, keys);
    } catch (error) {
      throw error instanceof MissingKeyError ? new UserError(`${error.message}.`) : error;
    }
    if (action !== 'replay' || found.length === 0) return 0;

    const logTarget = await LogWriter.open({ 'flume.root.logger': 'WARN,console', ...topology.launch.properties });
    logTarget.mask.add(secrets);
    const interruption = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort());
    const options = { patienceMs, interrupted: interruption.signal };
    const running = await findRunningAgent(topology);
    const replay: Replay = running
      ? replayThrough(running, options)
      : (files, target) => replayAlone(topology, files, target, options, logTarget);
    const locks = new DirectoryLocks();
    let status = 0;
    try {
      // Two replays at once would deliver each letter twice.
      await locks.acquire([root]);
      for (const folder of found) {
        if (interruption.signal.aborted || !(await replayOne(replay, folder, flags.to ?? folder.name))) status = 1;
      }
    } catch (error) {
      throw new UserError(logTarget.mask.apply(messageOf(error)));
    } finally {
      running?.close();
      locks.release();
      await logTarget.flush();
    }
    return status;
  },
} satisfies Command;
