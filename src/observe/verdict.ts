// Puts a diagnosis into words: the cause, whom it holds back, the evidence and the remedy.
import { type Subject, WORDINGS } from './advice.ts';
import { type Cause, type Diagnosis, diagnose, FLAT_OUT, hasStopped, isHeldBack, missesOf } from './diagnosis.ts';
import { counted, duration, listed, percent } from './format.ts';
import { BYTE_LIMIT_WAITS, NEXT_HOP_CAUSE } from './gauges.ts';
import {
  blockedOn,
  type ChannelMeasures,
  type ComponentMeasures,
  fillOf,
  type Measures,
  outlookOf,
} from './measures.ts';
import { causeOfCode, hopText } from './next-hop.ts';
import type { Role } from './sample.ts';

const SHORT_OF_CORES = 0.25;

export interface Finding {
  readonly component: string;
  readonly role: Role;
  readonly cause: Cause;
  /** For a sink that sends to another agent: what that says it is waiting for. */
  readonly nextHopCause?: Cause;
  /** Whether events have stopped moving, rather than slowed down. */
  readonly stopped: boolean;
  /** The sources that wait because of it, and the sinks that those then cannot feed. */
  readonly holdsBack: readonly string[];
  readonly summary: string;
  readonly evidence: readonly string[];
  /** It may quote an address or an event, so no page shows it. */
  readonly lastError?: string;
  readonly remedies: readonly string[];
}

function channelEvidence(channel: ChannelMeasures, held: readonly ComponentMeasures[], seconds: number): string[] {
  const { name, last } = channel;
  const { full, drained } = outlookOf(channel, seconds);
  const trend = full
    ? `; it will be full in ${duration(full * 1000)}`
    : drained
      ? `; it will be empty in ${duration(drained * 1000)}`
      : '';
  const state = `${name} holds ${counted(last.size, 'event')} (${percent(fillOf(last))}), the oldest for ${duration(last.oldestAgeMs)}${trend}.`;
  const waits = held.map((source) => {
    const refused = source.grew('ChannelWriteFail');
    const refusals = refused > 0 ? `, and refused ${counted(refused, 'request')}` : '';
    return `${source.name} was blocked on ${name} ${percent(blockedOn(source, name))} of the time${refusals}.`;
  });
  const misses = missesOf(channel);
  return [
    ...(last.oldestAgeMs >= 10 ? [state] : []),
    ...(channel.store?.grew(BYTE_LIMIT_WAITS) ? [`${name} has reached its maxBytes.`] : []),
    ...waits,
    ...(misses > 0 ? [`${name} missed ${counted(misses, 'event')}.`] : []),
  ];
}

function optionalRemedy(channel: string, held: readonly ComponentMeasures[], agent: string): string | false {
  const source = held.find(({ last }) => last.channels.length > 1 && !last.optional.includes(channel));
  const key = `${agent}.sources.${source?.name}.selector`;
  const steps: Record<string, string> = {
    replicating: `set ${key}.optional = ${[...(source?.last.optional ?? []), channel].join(' ')}`,
    multiplexing: `move it from ${key}.mapping.* to ${key}.optional.*`,
  };
  const step = steps[source?.last.selector ?? ''];
  return (
    step !== undefined && `If ${channel} may miss events when it is full, ${step}. The other branches then run freely.`
  );
}

function findingOf(diagnosis: Diagnosis, measures: Measures, culprits: readonly unknown[]): Finding {
  const { cause, channel } = diagnosis;
  const { seconds, last, components, channels } = measures;
  const component = diagnosis.component ?? channel?.store;
  const { name } = (component ?? channel) as { name: string };
  const role = component?.last.role ?? 'channel';
  const type = component?.last.type ?? channel?.last.type;
  const key = (setting: string): string => `${last.agent}.${role}s.${name}.${setting}`;
  const channelKey = (setting: string): string => `${last.agent}.channels.${channel?.name}.${setting}`;
  const { what, evidence, remedies, isError } = WORDINGS[cause]({
    component,
    channel,
    seconds,
    key,
    channelKey,
  } as Subject);

  const blocked = channel?.sources.filter((source) => isHeldBack(source, channel.name)) ?? [];
  // Senders wait for a sync although their source is not blocked.
  const held =
    cause === 'slow-disk' ? (channel?.sources.filter((s) => s.events > 0 || blocked.includes(s)) ?? []) : blocked;
  const branches = channels.filter(
    (other) => other !== channel && other.sources.some((source) => held.includes(source)),
  );
  const siblings = branches.flatMap(({ sinks }) => sinks).filter((sink) => !culprits.includes(sink));
  const neighbours = components.filter(
    (other) =>
      component &&
      component.thread.active >= FLAT_OUT &&
      other.last.thread === component.last.thread &&
      other.events > 0 &&
      !culprits.includes(other),
  );
  const names = (some: readonly ComponentMeasures[]): string => listed(some.map((each) => each.name));
  const effects = [
    held.length > 0 && `It holds back ${names(held)}`,
    siblings.length > 0 &&
      `, and with that ${names(siblings)} on the other ${branches.length > 1 ? 'branches' : 'branch'}`,
    held.length > 0 && '. ',
    neighbours.length > 0 && `It shares its thread with ${names(neighbours)}. `,
    held.length === 0 &&
      role === 'sink' &&
      channel &&
      (missesOf(channel) > 0
        ? `The optional channel ${channel.name} misses events.`
        : `Events pile up in ${channel.name}.`),
  ];
  const nextHopCause = causeOfCode(component?.last.counters[NEXT_HOP_CAUSE]);
  const ownRemedies = nextHopCause ? ['Run flume-ng profile on the collector, and follow its advice.'] : remedies;
  const queued = component?.thread.queued ?? 0;
  return {
    component: name,
    role,
    cause,
    nextHopCause,
    stopped: hasStopped(diagnosis),
    holdsBack: [...new Set([...held, ...siblings, ...neighbours].map((each) => each.name))],
    summary:
      `${role[0].toUpperCase()}${role.slice(1)} ${name} (${type}) ${what}. ${nextHopCause ? `${hopText(nextHopCause)} ` : ''}${effects.filter(Boolean).join('')}`.trim(),
    evidence: [
      ...evidence,
      ...(channel ? channelEvidence(channel, blocked, seconds) : []),
      ...(queued >= SHORT_OF_CORES
        ? [`The machine is short of CPU: the thread of ${name} waited for a core ${percent(queued)} of the time.`]
        : []),
    ],
    lastError: isError && component?.last.lastError?.split('\n')[0].slice(0, 300),
    remedies: [
      ...ownRemedies,
      channel !== undefined && siblings.length > 0 && optionalRemedy(channel.name, held, last.agent),
    ].filter((remedy) => remedy !== false),
  };
}

/** Empty when nothing is held back. */
export function findingsOf(measures: Measures): Finding[] {
  const diagnoses = diagnose(measures);
  const culprits = diagnoses.map(({ component }) => component);
  return diagnoses.map((diagnosis) => findingOf(diagnosis, measures, culprits));
}
