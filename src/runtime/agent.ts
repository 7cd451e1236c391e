import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicMs } from '../../native-free/clock.ts';
import type { ChannelNode, SinkNode, SourceNode, Topology } from '../config/topology.ts';
import { messageOf, UserError } from '../errors.ts';
import { Log, type LogTarget } from '../observe/log.ts';
import { Meter } from '../observe/meter.ts';
import { LiveChannel } from './live-channel.ts';
import { backoffMs, finishesBy } from './pace.ts';
import type { Plan, Role } from './plan.ts';
import type { Thread, ThreadListener } from './thread.ts';
import { Threads } from './threads.ts';

/** What each step of stopping still gets once the deadline has passed. */
const GRACE_MS = 2000;
const DRAIN_POLL_MS = 5;
/** A component that ran this long before failing starts again without a pause. */
const HEALTHY_MS = 30_000;

type Placement =
  { role: 'source'; node: SourceNode } | { role: 'channel'; node: ChannelNode } | { role: 'sink'; node: SinkNode };

/** A source, sink or store under supervision. Its meter outlives restarts. */
export type Component = Placement & {
  readonly meter: Meter;
  thread?: Thread;
  /** When it last started, on the wall clock; undefined while it is down. */
  startedAt?: number;
  failures: number;
};

/** The supervisor: starts a topology's components on worker threads, restarts those that fail, and stops in order. */
export class Agent {
  readonly topology: Topology;
  readonly channels = new Map<string, LiveChannel>();
  /** Stores, then sinks, then sources: the order in which they start. */
  readonly components: Component[];
  readonly #logTarget: LogTarget;
  readonly #log: Log;
  readonly #threads: Threads;
  /** Starting, repairing and stopping happen one at a time. */
  #lastChange: Promise<unknown> = Promise.resolve();
  #repairTimer: NodeJS.Timeout | undefined;
  #stopped: Promise<void> | undefined;

  constructor(topology: Topology, logTarget: LogTarget, earlyThreads: readonly Thread[] = []) {
    this.topology = topology;
    this.#logTarget = logTarget;
    this.#log = new Log(logTarget, topology.launch.agentName);
    this.#threads = new Threads((thread) => this.#listenerFor(thread), earlyThreads);
    for (const node of topology.channels) this.channels.set(node.name, new LiveChannel(node));
    const placements: Placement[] = [
      ...topology.channels.filter(({ stored }) => stored).map((node) => ({ role: 'channel' as const, node })),
      ...topology.sinks.map((node) => ({ role: 'sink' as const, node })),
      ...topology.sources.map((node) => ({ role: 'source' as const, node })),
    ];
    this.components = placements.map((placement) => ({ ...placement, meter: new Meter(), failures: 0 }));
  }

  /** If a component cannot start, stops the rest and rejects with every cause. */
  async start(): Promise<void> {
    const causes = await this.#change(() => this.#startMissing());
    if (causes.length === 0)
      return this.#log.info(`Started ${this.components.map(({ node }) => node.name).join(', ')}.`);
    await this.stop();
    throw new UserError(causes.join('\n'));
  }

  /** Stops the sources, lets the sinks drain the memory channels until the deadline, and closes everything. */
  stop(): Promise<void> {
    const deadlineMs = monotonicMs() + this.topology.settings.shutdownSeconds * 1000;
    clearTimeout(this.#repairTimer);
    this.#stopped ??= finishesBy(this.#lastChange, deadlineMs).then(() => this.#shutDown(deadlineMs));
    return this.#stopped;
  }

  #change<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastChange.then(work);
    this.#lastChange = result.catch(() => {});
    return result;
  }

  #withRole(role: Role): Component[] {
    return this.components.filter((component) => component.role === role);
  }

  #channel(name: string): LiveChannel {
    return this.channels.get(name) as LiveChannel;
  }

  #storeOf(channel: string): Component | undefined {
    return this.#withRole('channel').find(({ node }) => node.name === channel);
  }

  #channelsOf(component: Component): readonly string[] {
    if (component.role === 'channel') return [];
    return component.role === 'source' ? component.node.channels : [component.node.channel];
  }

  #threadOfGroup(component: Component): Thread | undefined {
    const members = component.role === 'sink' ? component.node.group?.sinks : undefined;
    return this.#withRole('sink').find(({ node, thread }) => thread && members?.includes(node.name))?.thread;
  }

  /** Starts what is down, each component after its stores. Returns what went wrong. */
  async #startMissing(): Promise<string[]> {
    const causes: string[] = [];
    const starts = new Map<Component | undefined, Promise<boolean>>();
    const start = async (component: Component): Promise<boolean> => {
      const thread = this.#threads.acquire(component.role, this.#threadOfGroup(component));
      component.thread = thread;
      try {
        const stores = this.#channelsOf(component).map((name) => starts.get(this.#storeOf(name)));
        if (!(await Promise.all(stores)).includes(false)) {
          await thread.calls.call('start', await this.#plan(component), this.#logTarget.level);
          component.startedAt = Date.now();
          return true;
        }
      } catch (error) {
        causes.push(`The ${component.role} ${component.node.name} cannot start: ${messageOf(error)}`);
        component.failures++;
      }
      this.#unplace(component);
      return false;
    };
    for (const component of this.components) if (!component.thread) starts.set(component, start(component));
    await Promise.all(starts.values());
    await this.#threads.endIdle();
    return causes;
  }

  async #plan(component: Component): Promise<Plan> {
    const { launch, settings, sinks } = this.topology;
    const { name } = component.node;
    const base = { launch, settings, meter: component.meter.memory };
    const links = this.#channelsOf(component).map((channel) => this.#channel(channel).link);
    // Cursors of several channels cannot be told apart in age, so a source that fans out relies on its own.
    const channel = links.length === 1 && links[0].node.limits.durable ? links[0].node.name : undefined;
    const store = channel === undefined ? undefined : this.#storeOf(channel)?.thread?.calls;
    switch (component.role) {
      case 'channel': {
        const hasSinks = sinks.some((sink) => sink.channel === name);
        return { ...base, role: 'channel', node: component.node, link: this.#channel(name).link, hasSinks };
      }
      case 'sink': {
        const cursor = await store?.call('sinkCursor', channel as string, name);
        return { ...base, role: 'sink', node: component.node, link: links[0], cursor };
      }
      case 'source': {
        const cursors = (await store?.call('sourceCursors', channel as string, name)) ?? new Map();
        return { ...base, role: 'source', node: component.node, links, cursors };
      }
    }
  }

  #unplace(component: Component): void {
    if (component.thread) this.#threads.release(component.thread);
    component.thread = component.startedAt = undefined;
  }

  #listenerFor(thread: Thread): ThreadListener {
    const hosted = (): Component[] => this.components.filter((component) => component.thread === thread);
    return {
      log: (...entry) => this.#logTarget.write(...entry),
      flushLog: () => this.#logTarget.flush(),
      failed: (name, cause) => {
        for (const component of hosted()) if (component.node.name === name) this.#restart(component, cause);
      },
      exited: (cause) => {
        this.#threads.forget(thread);
        for (const channel of this.channels.values()) channel.recoverFrom(thread.id);
        for (const component of hosted()) this.#restart(component, `its thread ended: ${cause}`);
      },
    };
  }

  #restart(component: Component, cause: string): void {
    const { role, node, thread, startedAt } = component;
    this.#log.error(`The ${role} ${node.name} failed${this.#stopped ? '' : ' and will be restarted'}: ${cause}`);
    component.failures = Date.now() - (startedAt ?? Date.now()) > HEALTHY_MS ? 1 : component.failures + 1;
    component.meter.enter('failing');
    const takeDown = async (): Promise<void> => {
      if (component.thread !== thread || this.#stopped) return;
      if (component.role === 'channel') await this.#resetChannel(component, component.node);
      else await this.#stopAll([component], 0).then(() => this.#closeAll([component], 0));
      this.#scheduleRepair();
    };
    // A store is taken down at once: a change that is under way may be waiting for its answer.
    if (role === 'channel') void thread?.worker.terminate();
    void this.#change(takeDown);
  }

  /** What a failed store's rings hold cannot be squared with its log, so all that use it start as after a crash. */
  async #resetChannel(store: Component, node: ChannelNode): Promise<void> {
    const users = this.components.filter((component) => this.#channelsOf(component).includes(node.name));
    const threads = [store, ...users].map(({ thread }) => thread);
    for (const component of this.components) if (threads.includes(component.thread)) this.#unplace(component);
    await Promise.all(threads.map((thread) => thread?.worker.terminate()));
    this.channels.set(node.name, new LiveChannel(node));
  }

  #scheduleRepair(): void {
    if (this.#stopped) return;
    const failures = this.components.filter(({ thread }) => !thread).map((component) => component.failures);
    clearTimeout(this.#repairTimer);
    this.#repairTimer = setTimeout(
      async () => {
        const causes = await this.#change(async () => (this.#stopped ? [] : this.#startMissing()));
        for (const cause of causes) this.#log.sparingly('error', cause, cause);
        if (causes.length > 0) this.#scheduleRepair();
      },
      backoffMs(Math.max(1, ...failures)),
    );
  }

  /** Whether the component answered in time. */
  async #ask(component: Component, step: 'stop' | 'close', deadlineMs: number): Promise<boolean> {
    const { role, node, thread } = component;
    const answer = thread?.calls.call(step, node.name).catch((error) => {
      if (thread.worker.threadId >= 0)
        this.#log.warn(`The ${role} ${node.name} did not ${step} cleanly: ${messageOf(error)}`);
    });
    return !answer || finishesBy(answer, Math.max(deadlineMs, monotonicMs() + GRACE_MS));
  }

  async #stopAll(components: readonly Component[], deadlineMs: number): Promise<void> {
    await Promise.all(components.map((component) => this.#ask(component, 'stop', deadlineMs)));
  }

  /** One that does not close in time has its thread ended, which rolls its claims back. */
  async #closeAll(components: readonly Component[], deadlineMs: number): Promise<void> {
    const closed = await Promise.all(components.map((component) => this.#ask(component, 'close', deadlineMs)));
    const stuck = components.filter((_, index) => !closed[index]);
    for (const { role, node } of stuck) this.#log.warn(`The ${role} ${node.name} did not close in time.`);
    const stuckThreads = stuck.map(({ thread }) => thread as Thread);
    for (const component of components) this.#unplace(component);
    // A thread that hangs in a system call cannot be ended until that returns.
    await finishesBy(Promise.all(stuckThreads.map(({ worker }) => worker.terminate())), monotonicMs() + GRACE_MS);
    for (const channel of this.channels.values()) channel.sweep();
  }

  #isDraining({ link: { node }, puts }: LiveChannel): boolean {
    const isUp = ({ startedAt }: Component): boolean => startedAt !== undefined;
    const hasSink = this.#withRole('sink').some((sink) => isUp(sink) && this.#channelsOf(sink).includes(node.name));
    if (hasSink && !node.limits.durable) return puts.occupancy > 0;
    const store = this.#storeOf(node.name);
    return store !== undefined && isUp(store) && puts.units > 0 && !puts.refusing;
  }

  async #shutDown(deadlineMs: number): Promise<void> {
    const [sources, sinks, stores] = [this.#withRole('source'), this.#withRole('sink'), this.#withRole('channel')];
    await this.#stopAll(sources, deadlineMs);
    const channels = [...this.channels.values()];
    while (channels.some((channel) => this.#isDraining(channel)) && monotonicMs() < deadlineMs)
      await sleep(DRAIN_POLL_MS);
    await this.#stopAll(sinks, deadlineMs);
    await this.#closeAll(sinks, deadlineMs);
    await this.#stopAll(stores, deadlineMs);
    await this.#closeAll(stores, deadlineMs);
    await this.#closeAll(sources, deadlineMs);
    await finishesBy(this.#threads.endIdle(), monotonicMs() + GRACE_MS);
    for (const channel of channels.filter(({ puts }) => puts.occupancy > 0)) {
      const { name, stored } = channel.link.node;
      if (stored) this.#log.info(`${channel.puts.occupancy} events were left in the channel ${name}.`);
      else (await import('./leftovers.ts')).saveLeftovers(channel, this.topology, this.#log);
    }
    this.#log.info('Stopped.');
  }
}
