import { isBuiltIn } from '../../config/definition.ts';
import type { Spec } from '../../config/spec.ts';
import type { ChannelNode, SinkNode, SourceNode, Topology } from '../../config/topology.ts';
import type { Meter } from '../../observe/meter.ts';
import type { Role } from '../shared/plan.ts';
import type { Thread } from './thread.ts';

/** A node of the topology with its role: something that runs on a thread. */
export type Placement =
  | { readonly role: 'source'; readonly node: SourceNode }
  | { readonly role: 'channel'; readonly node: ChannelNode }
  | { readonly role: 'sink'; readonly node: SinkNode };

/** A source, sink or store under supervision. Its meter outlives restarts. */
export type Component = Placement & {
  readonly meter: Meter;
  thread?: Thread;
  /** When it last started, on the wall clock; undefined while it is down. */
  startedAt?: number;
  failures: number;
  /** The last error that it logged or died of. It may quote an event or a secret. */
  lastError?: string;
  lastErrorAt?: number;
};

/** Stores, then sinks, then sources: the order in which they start. */
export function placementsOf({ channels, sinks, sources }: Topology): Placement[] {
  return [
    ...channels.filter(({ stored }) => stored).map((node) => ({ role: 'channel' as const, node })),
    ...sinks.map((node) => ({ role: 'sink' as const, node })),
    ...sources.map((node) => ({ role: 'source' as const, node })),
  ];
}

/** The channels that a source puts to or a sink takes from. */
export function channelsOf(placement: Placement): readonly string[] {
  if (placement.role === 'channel') return [];
  return placement.role === 'source' ? placement.node.channels : [placement.node.channel];
}

/** The modules of a component and of its direct parts, for preloading. Plugins are left out, as they need hooks first. */
export function modulesOf(placement: Placement): string[] {
  const { spec } = placement.node;
  const around = placement.role === 'source' ? [placement.node.selector, ...placement.node.interceptors] : [];
  return [spec, ...around, ...Object.values(spec.settings)]
    .flatMap((part) => (part as Spec | null)?.moduleUrl ?? [])
    .filter(isBuiltIn);
}

/** Whether two sources keep their position in the same place. */
export function sharePosition(a: Placement['node'], b: Placement['node']): boolean {
  return 'position' in a && 'position' in b && a.position !== undefined && a.position === b.position;
}

export function groupOf(placement: Placement): string | undefined {
  return placement.role === 'sink' ? placement.node.group?.name : undefined;
}

export function withRole<T extends Placement>(placements: readonly T[], role: Role): T[] {
  return placements.filter((placement) => placement.role === role);
}

export function findNamed<T extends Placement>(placements: readonly T[], role: Role, name: string): T | undefined {
  return placements.find((placement) => placement.role === role && placement.node.name === name);
}

export function isUp(component: Component | undefined): boolean {
  return component?.startedAt !== undefined;
}
