// How a reload ends a source. A successor that started before the source's events were safe would read them again.
//
//   running -> stopped -> closed               its events became safe within a moment
//              stopped -> waiting              they did not; the reload goes on, and its successor is held back
//                         waiting -> closed    they are safe at last, or the new config leaves no reason to wait
import { monotonicMs } from '../../../native-free/async/clock.ts';
import type { SourceNode, Topology } from '../../config/topology.ts';
import { messageOf } from '../../errors.ts';
import type { ChannelLink } from '../shared/plan.ts';
import { finishesBy } from '../shared/waiting.ts';
import { unlimited } from './backlog-move.ts';
import { type Component, channelsOf, findNamed, sharePosition } from './component.ts';
import type { Deployment } from './deployment.ts';

/** How long sinks get to deliver what an ending source has put, or what a removed channel holds. */
export const DRAIN_MS = 600;
/** How long a component gets to finish the work in hand, and again to close. Cutting a delivery short repeats it. */
export const STEP_MS = 4000;

export const deadlineIn = (ms: number): number => monotonicMs() + ms;

/** A thread that dies meanwhile is repaired like any other. */
export async function relink({ thread, node }: Component, links: readonly ChannelLink[]): Promise<void> {
  await thread?.calls.call('relink', node.name, links).catch(() => {});
}

/** From running to closed, or to waiting. `onSafe` is called for one that waits, when that is over. */
export async function stopSource(
  deployment: Deployment,
  source: Component,
  onSafe: (source: Component) => void,
): Promise<void> {
  const links = deployment.linksOf(source);
  const stopped = deployment.stop([source], deadlineIn(STEP_MS));
  // What it has already read must get into its channels, even if they are full.
  void relink(
    source,
    links.map((link) => ({ ...link, puts: unlimited(link.puts) })),
  );
  await stopped;
  // After a failure, it is closed at the position that was safe.
  const safe = Promise.resolve(source.thread?.calls.call('whenSafe', source.node.name)).catch(() => {});
  const waitMs = links.every(({ node }) => node.stored) ? STEP_MS : DRAIN_MS;
  if (await finishesBy(safe, deadlineIn(waitMs))) return deployment.close([source], deadlineIn(STEP_MS));
  deployment.waitingSources.add(source);
  void safe.then(() => onSafe(source));
}

/** The source that will go on from this one's position. */
function nextSourceOf({ node }: Component, { sources }: Topology): SourceNode | undefined {
  const same = sources.find(({ name, spec }) => name === node.name && spec.type === node.spec.type);
  return same ?? sources.find((source) => sharePosition(source, node));
}

/**
 * Whether a stopped source may still wait for its events under the config `next`. One that is removed or renamed waits
 * too, or the next source with its position would repeat events; its name must be free and its channels must stay.
 * A broker's client keeps partitions or messages from other readers, so it waits only if it has a successor.
 */
export function mayGoOnWaiting(source: Component, next: Topology, running: readonly Component[]): boolean {
  const node = source.node as SourceNode;
  const sameName = next.sources.find(({ name }) => name === node.name);
  if (sameName) return sameName.spec.type === node.spec.type;
  const isKept = (channel: string): boolean => next.channels.some(({ name }) => name === channel);
  const isSuccessor = (other: SourceNode): boolean =>
    sharePosition(other, node) && !findNamed(running, 'source', other.name)?.thread;
  if (node.isBrokerClient && !next.sources.some(isSuccessor)) return false;
  return node.position !== undefined && channelsOf(source).every(isKept);
}

/** Frees a waiting source from the channels that its successor lacks, and says what it still waits for. */
export async function waitOnlyForSuccessor(deployment: Deployment, source: Component): Promise<void> {
  const { name } = source.node;
  const { log, topology } = deployment;
  const successor = nextSourceOf(source, topology);
  const answer = source.thread?.calls.call('keepWaitingFor', name, successor?.channels ?? channelsOf(source));
  try {
    if (answer && !(await finishesBy(answer, deadlineIn(STEP_MS)))) throw new Error('it does not answer');
    const channels = (await answer) ?? [];
    const step = successor ? `${successor.name} restarts` : `${name} closes`;
    if (channels.length > 0)
      log.warn(`The source ${step} once the events that it put in ${channels.join(', ')} are delivered or stored.`);
  } catch (error) {
    log.warn(`The source ${name} restarts at its last safe position, and may repeat events: ${messageOf(error)}`);
    await deployment.close([source], deadlineIn(STEP_MS));
  }
}
