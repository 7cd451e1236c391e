// Turns a running deployment into that of an edited config.

import { isDeepStrictEqual } from 'node:util';
import { collectGarbageSoon } from '../../../native-free/limits/collect-garbage.ts';
import type { ChannelNode, Topology } from '../../config/topology.ts';
import { UserError } from '../../errors.ts';
import { Meter } from '../../observe/meter.ts';
import type { ChannelLink, Role } from '../shared/plan.ts';
import { keepsRing, moveBacklog, successorOf } from './backlog-move.ts';
import { type Component, channelsOf, findNamed, placementsOf, withRole } from './component.ts';
import type { Deployment } from './deployment.ts';
import { type Edit, editBetween } from './edit.ts';
import { LiveChannel } from './live-channel.ts';
import {
  DRAIN_MS,
  deadlineIn,
  mayGoOnWaiting,
  relink,
  STEP_MS,
  stopSource,
  waitOnlyForSuccessor,
} from './source-handover.ts';

async function end(deployment: Deployment, components: readonly Component[]): Promise<void> {
  await deployment.stop(components, deadlineIn(STEP_MS));
  await deployment.close(components, deadlineIn(STEP_MS));
}

/** The channel's sinks have ended; its sources run on. */
async function replaceChannel(deployment: Deployment, node: ChannelNode): Promise<void> {
  const old = deployment.channel(node.name);
  const successor = successorOf(old, node);
  successor.puts.memoryLimit = old.puts.memoryLimit;
  const linksOf = (source: Component): ChannelLink[] =>
    deployment.linksOf(source).map((link) => (link === old.link ? successor.link : link));
  await Promise.all(withRole(deployment.usersOf(node.name), 'source').map((source) => relink(source, linksOf(source))));
  const store = findNamed(deployment.components, 'channel', node.name);
  if (store) await end(deployment, [store]);
  // A store that was refusing puts still holds them, until its thread ends.
  if (store && old.puts.units > 0) await deployment.endIdleThreads();
  // For a store that names its place, the records of stores say this.
  const { spec, place } = old.link.node;
  if (store && !place && old.storedEvents > 0 && spec.type !== node.spec.type)
    deployment.log.warn(`${old.storedEvents} events stay in the former ${spec.type} store of ${node.name}.`);
  deployment.channels.set(node.name, successor);
  if (!keepsRing(old, successor)) await moveBacklog(old, successor, deployment.retire(old));
}

/** A component that still has its type and channels goes on counting where it was. */
function componentsFor(next: Topology, running: readonly Component[], edit: Edit): Component[] {
  return placementsOf(next).map((placement) => {
    const old = findNamed(running, placement.role, placement.node.name);
    if (old && !edit.ends(old)) return old;
    const isAlike =
      old?.node.spec.type === placement.node.spec.type && isDeepStrictEqual(channelsOf(old), channelsOf(placement));
    return { ...placement, meter: isAlike ? old.meter : new Meter(), failures: 0 };
  });
}

/** One reload under way. */
interface Run {
  readonly deployment: Deployment;
  readonly old: Topology;
  /** The edited topology, or `old` again on the way back. */
  target: Topology;
  /** From the deployment's topology to `target`. */
  edit: Edit;
  /** Channels that are out of use. The way back takes them up again, with their events. */
  readonly removed: Map<string, LiveChannel>;
  /** Why the edited topology cannot run. */
  causes: string[];
  onSafe(source: Component): void;
}

type Phase = 'stopSources' | 'stopSinks' | 'replaceChannels' | 'switchOver' | 'goBack' | 'tidyUp';

const ending = ({ deployment, edit }: Run, role: Role): Component[] =>
  withRole(deployment.components, role).filter(edit.ends);
const leaving = ({ deployment, edit }: Run): LiveChannel[] =>
  edit.removedChannels.map(({ name }) => deployment.channel(name));

/** Each phase does its work and names the next. They run in this order; `goBack` starts again from the first, once. */
const PHASES: Readonly<Record<Phase, (run: Run) => Promise<Phase | undefined>>> = {
  async stopSources(run) {
    await Promise.all(ending(run, 'source').map((source) => stopSource(run.deployment, source, run.onSafe)));
    return 'stopSinks';
  },

  async stopSinks(run) {
    await run.deployment.drain(leaving(run), deadlineIn(DRAIN_MS));
    await end(run.deployment, ending(run, 'sink'));
    return 'replaceChannels';
  },

  async replaceChannels(run) {
    const { deployment, edit, target, removed } = run;
    const { channels, components, waitingSources } = deployment;
    for (const node of edit.changedChannels) await replaceChannel(deployment, node);
    await end(deployment, ending(run, 'channel'));
    const givenUp = [...waitingSources].filter((source) => !mayGoOnWaiting(source, target, components));
    await deployment.close(givenUp, deadlineIn(STEP_MS));
    for (const channel of leaving(run)) {
      removed.set(channel.link.node.name, channel);
      channels.delete(channel.link.node.name);
    }
    for (const node of target.channels.filter(({ name }) => !channels.has(name))) {
      channels.set(node.name, (!node.stored && removed.get(node.name)) || new LiveChannel(node));
      removed.delete(node.name);
    }
    return 'switchOver';
  },

  async switchOver(run) {
    const { deployment, target, edit } = run;
    const running = deployment.components;
    deployment.topology = target;
    deployment.components = componentsFor(target, running, edit);
    const failures = [...(await deployment.startMissing())].filter(([component]) => !running.includes(component));
    if (failures.length === 0 || target === run.old) return 'tidyUp';
    run.causes = failures.map(([, cause]) => cause);
    return 'goBack';
  },

  async goBack(run) {
    run.edit = editBetween(run.target, run.old);
    run.target = run.old;
    return 'stopSources';
  },

  async tidyUp({ deployment, removed }) {
    // Disposing drops events that can be read again. A source that still waited for them would think them delivered.
    await Promise.all([...deployment.waitingSources].map((source) => waitOnlyForSuccessor(deployment, source)));
    for (const channel of removed.values()) await deployment.dispose(channel);
    deployment.storeRecords.reportStranded(deployment.topology.channels);
    collectGarbageSoon();
    return undefined;
  },
};

/** Resolves to a sentence that says what has changed. If something new cannot start, goes back and rejects. */
export async function reload(deployment: Deployment, target: Topology, onSafe: Run['onSafe']): Promise<string> {
  const old = deployment.topology;
  const edit = editBetween(old, target);
  const run: Run = { deployment, old, target, edit, removed: new Map(), causes: [], onSafe };
  for (let phase: Phase | undefined = 'stopSources'; phase; ) phase = await PHASES[phase](run);
  if (run.causes.length > 0) throw new UserError(run.causes.join('\n'));
  return edit.summary;
}
