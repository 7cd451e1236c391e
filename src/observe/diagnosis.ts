// Decides what limits each flow. A full channel alone blames nobody: what counts is who waited for whom.

import { sum } from '../../native-free/collections/lists.ts';
import { BYTE_LIMIT_WAITS, COMMAND_STATE, CommandState } from './gauges.ts';
import { blockedOn, type ChannelMeasures, type ComponentMeasures, fillOf, type Measures } from './measures.ts';

export type Cause =
  | 'down'
  | 'dead-command'
  | 'rejected-events'
  | 'failing-sink'
  | 'stuck-sink'
  | 'slow-sink'
  | 'no-sink'
  | 'refusing-store'
  | 'slow-disk'
  | 'busy-store'
  | 'small-channel'
  | 'small-transactions'
  | 'costly-interceptor'
  | 'busy-source';

export interface Diagnosis {
  readonly cause: Cause;
  /** Undefined if the channel itself is the limit. */
  readonly component?: ComponentMeasures;
  /** Where the pressure shows; undefined if a source is the limit. */
  readonly channel?: ChannelMeasures;
}

/** Shares of the time. */
const HELD_BACK = 0.1;
const SATURATED = 0.7;
export const FLAT_OUT = 0.85;
const FAILING = 0.25;
/** Events that have waited this long are a backlog, and not merely on their way. */
const BACKLOG_MS = 1000;
/** Syncs follow each other at any load, since each covers what came during the last. Only long ones hold anyone up. */
const SLOW_SYNC_MS = 20;
/** A take this quick is mostly overhead, which larger ones would spread. */
const QUICK_TAKE_MS = 1;

/** One of a channel's sinks is to blame alone if it takes this many times as long for an event as another. */
const UNEQUAL = 3;
/** Fewer rejected events than this are bad events, rather than a bad config. */
const LEAST_REJECTED = 5;

const busyShare = ({ shares }: ComponentMeasures): number => 1 - shares.starved;
export const workShare = ({ shares }: ComponentMeasures): number => shares.working + shares.intercepting;

/** Work without the time spent waiting for a core, which is the machine's doing. */
const cpuShare = ({ shares, thread }: ComponentMeasures): number => Math.min(shares.working, thread.cpu ?? 1);
export const mostlyWaits = (component: ComponentMeasures): boolean => component.shares.waiting > cpuShare(component);

export function greatest<T>(items: readonly T[], measure: (item: T) => number): T | undefined {
  return items.toSorted((a, b) => measure(b) - measure(a))[0];
}

export function syncsOf({ first, last }: ComponentMeasures): { count: number; ms: number } {
  const [from, to] = [first.timingTotals.sync, last.timingTotals.sync];
  return { count: to.count - from.count, ms: to.ms - from.ms };
}

export const missesOf = ({ sources, name }: ChannelMeasures): number =>
  sum(sources, (source) => source.grew(`EventMissCount.${name}`));

export const oversizePutsOf = ({ sources, name }: ChannelMeasures): number =>
  sum(sources, (source) => source.grew(`OversizePutCount.${name}`));

export const takesOf = (sink: ComponentMeasures): number =>
  sink.grew('BatchCompleteCount') + sink.grew('BatchUnderflowCount');

/** Events that went to the dead-letter directory or were discarded, although they count as handled. */
export const rejectedBy = ({ grew }: ComponentMeasures): number =>
  grew('DeadLetterCount') + grew('EventDiscardedCount');

/** The events that it would deliver in the measured time if it were always busy. */
export const paceOf = (sink: ComponentMeasures): number => sink.events / Math.max(0.01, busyShare(sink));

/** A sink of the same channel that is several times as fast. */
export function fasterPeer(sink: ComponentMeasures, { sinks }: ChannelMeasures): ComponentMeasures | undefined {
  const fastest = greatest(sinks, paceOf) as ComponentMeasures;
  return fastest.events > 0 && paceOf(fastest) >= paceOf(sink) * UNEQUAL ? fastest : undefined;
}

/** Whether it was refused, or spent a good part of its time waiting for the channel. */
export function isHeldBack(source: ComponentMeasures, channel: string): boolean {
  const blocked = blockedOn(source, channel);
  const isMainObstacle = source.last.channels.every((other) => blockedOn(source, other) <= blocked);
  if (source.grew(`OversizePutCount.${channel}`) > 0) return true;
  return blocked >= HELD_BACK || (source.grew('ChannelWriteFail') > 0 && blocked > 0 && isMainObstacle);
}

function hasBacklog({ first, last, put, sinks }: ChannelMeasures): boolean {
  // Events that a sink holds wait for the end of their file, and for nothing else.
  if (sum(sinks, (sink) => sink.last.counters.HeldEventCount ?? 0) > last.size * 0.9) return false;
  const isGrowing = last.size - first.size > put * 0.1 && last.oldestAgeMs - first.oldestAgeMs > BACKLOG_MS / 4;
  return last.size > 0 && (last.oldestAgeMs >= BACKLOG_MS || isGrowing);
}

/** Its sources wait for it or, if it is optional, go on without it. */
function isInTheWay(channel: ChannelMeasures): boolean {
  return missesOf(channel) > 0 || channel.sources.some((source) => isHeldBack(source, channel.name));
}

/** Its backlog shrinks, and nobody waits for it meanwhile. */
export function isCatchingUp(channel: ChannelMeasures): boolean {
  const { first, last, taken } = channel;
  return hasBacklog(channel) && first.size - last.size > taken * 0.05 && taken > 0 && !isInTheWay(channel);
}

const isFailing = (sink: ComponentMeasures): boolean =>
  sink.shares.failing >= FAILING || (sink.events === 0 && sink.grew('EventWriteFail') > 0);

function sinkCause(sink: ComponentMeasures): Cause {
  if (isFailing(sink)) return 'failing-sink';
  // A sink that holds events delivers a whole file at a time, and fails by itself if an upload hangs.
  return sink.events === 0 && !sink.last.counters.HeldEventCount ? 'stuck-sink' : 'slow-sink';
}

function storeCause(channel: ChannelMeasures, store: ComponentMeasures, { seconds }: Measures): Cause | undefined {
  const { first, last, sources, name, peakByteFill } = channel;
  // Only its sinks can make room then.
  if (store.grew(BYTE_LIMIT_WAITS) > 0) return undefined;
  if (last.refusing) return 'refusing-store';
  const syncs = syncsOf(store);
  const areLong = syncs.ms >= SLOW_SYNC_MS * syncs.count;
  const isSlow = areLong && syncs.ms >= seconds * 1000 * SATURATED;
  const takenIn = channel.put - (last.intake - first.intake);
  const hangs = syncs.count === 0 && first.intake > 0 && takenIn <= 0 && last.oldestAgeMs > BACKLOG_MS;
  // Sources wait either for capacity, which sinks give back, or for the store to take their events in.
  const throttles = peakByteFill >= 0.5 && sources.some((source) => isHeldBack(source, name));
  const waitsForSinks = fillOf(last) >= 0.5 && last.intake <= last.size / 4 && !throttles;
  if (hangs || (isSlow && (channel.put > 0 || last.intake > 0) && !waitsForSinks)) return 'slow-disk';
  if (!throttles) return undefined;
  return mostlyWaits(store) || (areLong && syncs.ms > seconds * 1000 * cpuShare(store)) ? 'slow-disk' : 'busy-store';
}

/** Source and sinks take turns: each spends its time waiting for the other. */
function isTooSmall({ name, sources }: ChannelMeasures): boolean {
  return sources.some((source) => {
    const full = source.shareOf(`ChannelFullMs.${name}`);
    const isMainWait = full >= source.shares.blocked / 2 && full > source.shares.intercepting;
    return isHeldBack(source, name) && full > 0 && isMainWait && full >= workShare(source) / 3;
  });
}

/** The sink is busy only because the channel hands it its events a few at a time. */
function getsOnlySmallTakes(sink: ComponentMeasures, { last }: ChannelMeasures, { seconds }: Measures): boolean {
  const takes = takesOf(sink);
  return sink.events >= (takes * last.capacity) / 2 && busyShare(sink) * seconds * 1000 < takes * QUICK_TAKE_MS;
}

/** A sink that looks starved may only be waiting for a thread that another keeps busy. */
function threadHog(sink: ComponentMeasures, { components }: Measures): ComponentMeasures | undefined {
  const neighbours = components.filter((other) => other !== sink && other.last.thread === sink.last.thread);
  const hog = greatest(neighbours, busyShare);
  return hog && sink.thread.active >= FLAT_OUT && busyShare(hog) >= SATURATED ? hog : undefined;
}

function diagnoseSinks(channel: ChannelMeasures, measures: Measures, hasStoreCause: boolean): Diagnosis[] {
  const { name, sources, last, taken } = channel;
  const blame = (sinks: readonly ComponentMeasures[]): Diagnosis[] =>
    sinks.map((component) => ({ cause: sinkCause(component), component, channel }));
  const blocksSources = isInTheWay(channel) && !hasStoreCause;
  const isPressed = blocksSources || hasBacklog(channel);
  if (channel.sinks.length === 0) {
    // Other programs read a Kafka channel's topic.
    const piles = last.size > 0 && !/kafka/i.test(last.type);
    return blocksSources || piles ? [{ cause: 'no-sink', channel }] : [];
  }
  const sinks = channel.sinks.filter((sink) => sink.last.startedAt !== undefined);
  const failing = sinks.filter(isFailing);
  if (taken === 0 && last.size > 0 && failing.length > 0 && failing.length === sinks.length) return blame(failing);
  if (!isPressed || sinks.length === 0 || isCatchingUp(channel)) return [];

  const saturated = sinks.filter(
    (sink) => isFailing(sink) || (busyShare(sink) >= SATURATED && !getsOnlySmallTakes(sink, channel, measures)),
  );
  // A standby of a sink group is idle by design; any other idle sink would have taken what there was.
  const idle = sinks.filter((sink) => !saturated.includes(sink) && !(sink.last.group && sink.events === 0));
  const hogs = idle.flatMap((sink) => threadHog(sink, measures) ?? []);
  const laggards = saturated.filter((sink) => !isFailing(sink) && fasterPeer(sink, channel));
  // A group commits in order, so a slow member can keep the channel full while the others have nothing to take.
  const holdsUpGroup = laggards.some(({ last }) => last.group);
  if (saturated.length > 0 && (idle.length === hogs.length || hasBacklog(channel) || holdsUpGroup))
    return blame(laggards.length > 0 ? [...failing, ...laggards] : saturated);
  if (hogs.length > 0) return hogs.map((component) => ({ cause: sinkCause(component), component }));
  if (hasStoreCause) return [];
  if (isTooSmall(channel) || missesOf(channel) > 0) return [{ cause: 'small-channel', channel }];
  if (channel.store && channel.first.oldestAgeMs >= BACKLOG_MS && hasBacklog(channel))
    return [{ cause: channel.store.shares.working > 0.5 ? 'busy-store' : 'slow-disk', channel }];
  const isPaced = sources.some(
    (source) => source.shareOf(`ChannelPacedMs.${name}`) > Math.max(HELD_BACK, workShare(source)),
  );
  return isPaced ? blame([greatest(sinks, busyShare) as ComponentMeasures]) : [];
}

function diagnoseChannel(channel: ChannelMeasures, measures: Measures): Diagnosis[] {
  const { store } = channel;
  if (store && store.last.startedAt === undefined) return [];
  const cause = store && storeCause(channel, store, measures);
  const ownCauses = [cause, oversizePutsOf(channel) > 0 ? ('small-transactions' as const) : undefined];
  return [
    ...ownCauses.flatMap((each) => (each ? { cause: each, channel } : [])),
    ...diagnoseSinks(channel, measures, cause !== undefined),
  ];
}

function diagnoseSource(source: ComponentMeasures, downstream: readonly Diagnosis[]): Diagnosis[] {
  const { shares, thread, last } = source;
  const hasNoSlack = shares.starved <= 1 - FLAT_OUT || thread.active >= FLAT_OUT;
  const waitsForOthers = downstream.some(
    ({ channel }) => channel && last.channels.includes(channel.name) && isHeldBack(source, channel.name),
  );
  if (!hasNoSlack || workShare(source) < 0.3 || (waitsForOthers && shares.intercepting < shares.blocked)) return [];
  return [{ cause: shares.intercepting > shares.working ? 'costly-interceptor' : 'busy-source', component: source }];
}

/** Faults that cause no pressure, because the events never come or are thrown out. */
function diagnoseFaults(component: ComponentMeasures): Diagnosis[] {
  if (component.last.counters[COMMAND_STATE] === CommandState.dead) return [{ cause: 'dead-command', component }];
  const isRejecting =
    component.last.role !== 'channel' && rejectedBy(component) >= Math.max(LEAST_REJECTED, component.events / 2);
  return isRejecting ? [{ cause: 'rejected-events', component }] : [];
}

/** Empty when nothing is held back. What has stopped comes first. */
export function diagnose(measures: Measures): Diagnosis[] {
  const { components, channels } = measures;
  const isDown = ({ last }: ComponentMeasures): boolean => last.startedAt === undefined;
  const downStores = components.filter((component) => component.last.role === 'channel' && isDown(component));
  const down = components
    .filter((component) => isDown(component) && !downStores.some(({ name }) => component.last.channels.includes(name)))
    .map((component): Diagnosis => {
      const channel = channels.find(({ sinks, store }) => store === component || sinks.includes(component));
      return { cause: 'down', component, channel };
    });
  const downstream = channels.flatMap((channel) => diagnoseChannel(channel, measures));
  const sources = components.filter((component) => component.last.role === 'source' && !isDown(component));
  const faults = components.flatMap(diagnoseFaults);
  const isFaulty = ({ component }: Diagnosis): boolean => faults.some((fault) => fault.component === component);
  const all = [
    ...down,
    ...faults,
    ...downstream.filter((each) => !isFaulty(each)),
    ...sources.flatMap((source) => diagnoseSource(source, downstream)),
  ];
  // A sink that hogs its thread is found once for each neighbour, and perhaps through its own channel too.
  const sorted = all.toSorted(
    (a, b) => Number(hasStopped(b)) - Number(hasStopped(a)) || Number(!a.channel) - Number(!b.channel),
  );
  return sorted.filter(
    ({ component }, index) => !component || sorted.findIndex((d) => d.component === component) === index,
  );
}

/** Whether events have stopped moving, rather than slowed down. */
export function hasStopped({ cause, component, channel }: Diagnosis): boolean {
  if (cause === 'down' || cause === 'dead-command' || cause === 'refusing-store') return true;
  if (cause === 'rejected-events') return component !== undefined && rejectedBy(component) >= component.events * 0.9;
  if (cause === 'costly-interceptor') return component?.events === 0;
  if (cause === 'no-sink') return channel?.sources.some((source) => isHeldBack(source, channel.name)) ?? false;
  if (cause === 'slow-disk' || cause === 'small-channel') return channel?.put === 0 && channel.taken === 0;
  return (cause === 'failing-sink' || cause === 'stuck-sink') && (channel?.taken ?? 0) === 0;
}
