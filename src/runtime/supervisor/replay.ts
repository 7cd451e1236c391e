// Replays a component's dead letters: into its running agent, or by running the part of the agent that they need.

import { existsSync, renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../../../native-free/collections/lists.ts';
import type { Spec } from '../../config/spec.ts';
import type { SinkNode, SourceNode, Topology } from '../../config/topology.ts';
import { UserError } from '../../errors.ts';
import type { LogTarget } from '../../observe/log.ts';
import { CLAIMED, letterFoldersIn } from '../shared/dead-letter-directory.ts';
import { agentLetterDirectory, letterSecretsOf } from '../shared/dead-letter-format.ts';
import { Agent } from './agent.ts';
import type { Component } from './component.ts';

const SOURCE_NAME = 'dead-letter replay';
const POLL_MS = 20;

export interface ReplayOptions {
  /** How long to go on without progress. */
  readonly patienceMs: number;
  readonly interrupted: AbortSignal;
}

export interface ReplayResult {
  readonly events: number;
  readonly rejectedAgain: number;
  readonly unreadable: number;
  readonly filesLeft: number;
  /** False if they wait in a durable channel for the agent. */
  readonly isDelivered: boolean;
}

/** A running agent appends by name, so from now on its letters go to a new file. */
function claim(path: string): string {
  if (path.endsWith(CLAIMED)) return path;
  const claimed = `${path}.${Date.now()}${CLAIMED}`;
  renameSync(path, claimed);
  return claimed;
}

function builtIn(kind: Spec['kind'], type: string, module: string, settings: Spec['settings']): Spec {
  return { kind, type, name: SOURCE_NAME, moduleUrl: new URL(module, import.meta.url).href, settings };
}

/** A source's letters go through its interceptors and selector again; the others straight into the channel. */
function routeOf(
  { launch, sources, channels, sinks }: Topology,
  name: string,
): [Omit<SourceNode, 'spec'>, readonly SinkNode[]] {
  const into = (channel: string): Omit<SourceNode, 'spec'> => ({
    name: SOURCE_NAME,
    channels: [channel],
    interceptors: [],
    selector: builtIn('selector', 'replicating', '../../components/selectors/replicating.js', { optional: [] }),
  });
  const sink = sinks.find((node) => node.name === name);
  if (sink) return [into(sink.channel), [{ ...sink, group: undefined }]];
  if (channels.some((node) => node.name === name)) return [into(name), sinks];
  const source = sources.find((node) => node.name === name);
  if (source) return [source, sinks];
  throw new UserError(`${launch.agentName} has no component ${name}. Name the one to replay to with --to.`);
}

/** The source that replays `paths`, and the channels and sinks that it needs. */
function partsFor(
  topology: Topology,
  paths: readonly string[],
  target: string,
): Pick<Topology, 'sources' | 'channels' | 'sinks'> {
  const [route, candidates] = routeOf(topology, target);
  const channels = topology.channels.filter(({ name }) => route.channels.includes(name));
  const volatile = channels.filter(({ limits }) => !limits.durable).map(({ name }) => name);
  const sinks = candidates.filter(({ channel }) => volatile.includes(channel));
  const undrained = volatile.find((name) => !sinks.some(({ channel }) => channel === name));
  if (undrained) throw new UserError(`The channel ${undrained} has no sink, and does not keep events.`);
  const spec = builtIn('source', 'dead-letter', '../shared/replay-source.js', {
    files: paths.map(claim),
    secrets: letterSecretsOf(topology),
  });
  return { sources: [{ ...route, position: undefined, spec }], channels, sinks };
}

const isReplay = ({ spec }: Component['node']): boolean => spec.name === SOURCE_NAME;

const total = (components: readonly Component[], counter: string): number =>
  sum(components, ({ meter }) => meter.read().counters[counter] ?? 0);

/** Waits while the replaying source of `agent` gets on, and then calls `end`. */
async function follow(
  agent: Agent,
  options: ReplayOptions,
  end: () => Promise<unknown>,
  rejectedBefore = 0,
): Promise<ReplayResult> {
  const source = agent.components.find(({ node }) => isReplay(node));
  if (source?.role !== 'source') throw new UserError('An edit of the config has ended the replay.');
  const files = source.node.spec.settings.files as string[];
  const count = (counter: string): number => total([source], counter);
  for (let safe = 0, movedAt = Date.now(); count('ReplayedFileCount') < files.length; await sleep(POLL_MS)) {
    if (count('ReplayedEventCount') > safe) [safe, movedAt] = [count('ReplayedEventCount'), Date.now()];
    const isOver = options.interrupted.aborted || !agent.components.includes(source);
    if (isOver || Date.now() - movedAt > options.patienceMs) break;
  }
  const components = agent.components.filter((each) => each !== source);
  await end();
  return {
    events: count('ReplayedEventCount'),
    rejectedAgain: total([source, ...components], 'DeadLetterCount') - rejectedBefore,
    unreadable: count('UnreadableLineCount'),
    filesLeft: files.filter((path) => existsSync(path)).length,
    isDelivered: agent.topology.channels.every(
      ({ name, limits }) => !limits.durable || !source.node.channels.includes(name),
    ),
  };
}

export async function replayAlone(
  topology: Topology,
  paths: readonly string[],
  target: string,
  options: ReplayOptions,
  logTarget: LogTarget,
): Promise<ReplayResult> {
  const settings = { ...topology.settings, shutdownSeconds: 0 };
  const agent = new Agent({ ...topology, settings, ...partsFor(topology, paths, target) }, logTarget);
  await agent.start();
  return follow(agent, options, () => agent.stop());
}

/** The agent has one more source for a while. An edit of its config removes that, which ends the replay early. */
export async function replayInto(
  agent: Agent,
  paths: readonly string[],
  target: string,
  options: ReplayOptions,
): Promise<ReplayResult> {
  const own = letterFoldersIn(agentLetterDirectory(agent.topology)).flatMap(({ files }) => files);
  const stranger = paths.find((path) => !own.includes(path));
  if (stranger) throw new UserError(`${stranger} is not among the agent's dead letters.`);
  const withSources = (topology: Topology, added: readonly SourceNode[]): Topology => ({
    ...topology,
    sources: [...topology.sources.filter((node) => !isReplay(node)), ...added],
  });
  const rejectedBefore = total(agent.components, 'DeadLetterCount');
  await agent.reload((topology) => {
    const [source] = partsFor(topology, paths, target).sources;
    return withSources(topology, [{ ...source, name: SOURCE_NAME, lettersAs: target }]);
  });
  return follow(agent, options, () => agent.reload((topology) => withSources(topology, [])), rejectedBefore);
}
