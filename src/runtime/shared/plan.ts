// What the supervisor and its workers say to each other.

import type { RingMemory } from '../../../native-free/ring/layout.ts';
import type { AgentSettings, ChannelNode, Launch, SinkNode, SourceNode } from '../../config/topology.ts';
import type { JavaPipes } from '../../contracts/context.ts';
import type { Packable } from '../../event/index.ts';
import type { Level } from '../../observe/log.ts';
import type { TappedEvent, TapRequest } from '../../observe/taps.ts';

export type { Role } from '../../observe/sample.ts';

/** A channel's rings. Without a store, `puts` and `takes` are the same ring and there are no `commits`. */
export interface ChannelLink {
  readonly node: ChannelNode;
  readonly puts: RingMemory;
  readonly takes: RingMemory;
  readonly commits: RingMemory | undefined;
  /** One shared number: the bytes that a store may fill with events of its own. */
  readonly storeMemory: Float64Array;
}

interface BasePlan {
  readonly launch: Launch;
  readonly settings: AgentSettings;
  readonly meter: SharedArrayBuffer;
}

export interface SourcePlan extends BasePlan {
  readonly role: 'source';
  readonly node: SourceNode;
  readonly links: readonly ChannelLink[];
  /** For each link; undefined if that channel logs no cursors. */
  readonly cursors: readonly (ReadonlyMap<string, Packable> | undefined)[];
}

export interface SinkPlan extends BasePlan {
  readonly role: 'sink';
  readonly node: SinkNode;
  readonly link: ChannelLink;
  readonly cursor: Packable | undefined;
  readonly hasPeers: boolean;
}

export interface ChannelPlan extends BasePlan {
  readonly role: 'channel';
  readonly node: ChannelNode;
  readonly link: ChannelLink;
  readonly hasSinks: boolean;
}

export type Plan = SourcePlan | SinkPlan | ChannelPlan;

/** A component at work on its thread. */
export interface Runner {
  /** Rejects if the component has failed and must be created again. */
  readonly running: Promise<void>;
  /** Finishes the work in hand. */
  stop(): Promise<void>;
  /** Lets go of everything; also called when `stop` has not finished in time. */
  close(): Promise<void>;
}

export interface SourceRunner extends Runner {
  /** Goes on putting to the same channels, through these rings. */
  relink(links: readonly ChannelLink[]): void;
  /** For a stopped source. Refuses further puts, and resolves when its position has passed all that it has put. */
  whenSafe(): Promise<void>;
  /** After that; see `UnsafePuts`. */
  keepWaitingFor(channels: readonly string[]): Promise<string[]>;
}

/** What the supervisor can ask of a worker. A worker's components share a role, so their names are unique. */
export interface WorkerCalls {
  start(plan: Plan, logLevel: Level): Promise<void>;
  /** Loads what a component will need, while it waits for its store. */
  preload(moduleUrls: readonly string[]): void;
  stop(name: string): Promise<void>;
  close(name: string): Promise<void>;
  relink(source: string, links: readonly ChannelLink[]): void;
  whenSafe(source: string): Promise<void>;
  keepWaitingFor(source: string, channels: readonly string[]): Promise<string[]>;
  /** Replaces the tap with that id. What it catches goes to `SupervisorCalls.tapped`. */
  tap(request: TapRequest): void;
  /** The operating system's id of the thread, where there is /proc. */
  taskId(): string;
  sourceCursors(channel: string, holder: string): Promise<ReadonlyMap<string, Packable> | undefined>;
  sinkCursor(channel: string, sink: string, peers: readonly string[]): Promise<Packable | undefined>;
}

/** What a worker can ask of the supervisor. */
export interface SupervisorCalls {
  log(level: Level, name: string, messages: readonly string[]): void;
  flushLog(): Promise<void>;
  deliverLog(name: string, messages: readonly string[]): Promise<void>;
  tapped(id: number, events: TappedEvent[]): void;
  failed(name: string, cause: string): void;
  connectToJava(): Promise<JavaPipes>;
}
