import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicMs } from '../../../native-free/async/clock.ts';
import { sum } from '../../../native-free/collections/lists.ts';
import { queueBytes, threadsPerKind } from '../../../native-free/limits/process-budgets.ts';
import type { ChannelNode, Topology } from '../../config/topology.ts';
import { UNSTORED_COUNTER } from '../../contracts/channel.ts';
import { javaOnDemand } from '../../engines/java-host/on-demand.ts';
import { codeOf, messageOf } from '../../errors.ts';
import { Log, type LogTarget } from '../../observe/log.ts';
import { Meter } from '../../observe/meter.ts';
import type { TappedEvent } from '../../observe/taps.ts';
import { THREAD_ENDED } from '../shared/calls.ts';
import { LOST_COUNTER, lossMessage } from '../shared/dead-letters.ts';
import type { ChannelLink } from '../shared/plan.ts';
import { finishesBy } from '../shared/waiting.ts';
import {
  type Component,
  channelsOf,
  findNamed,
  groupOf,
  isUp,
  modulesOf,
  placementsOf,
  sharePosition,
  withRole,
} from './component.ts';
import type { Unsaved } from './leftovers.ts';
import { LiveChannel } from './live-channel.ts';
import { divideMemory } from './memory-budget.ts';
import { planFor } from './planning.ts';
import { StoreRecords } from './store-records.ts';
import type { Thread, ThreadListener } from './thread.ts';
import { Threads } from './threads.ts';

/** What each step of stopping still gets once its deadline has passed. */
const GRACE_MS = 2000;
/** How long a store that is saving events may take for its next sync. */
const SAVING_GRACE_MS = 15_000;
const DRAIN_POLL_MS = 5;

const unstoredIn = ({ meter }: Component): number => meter.read().counters[UNSTORED_COUNTER] ?? 0;

const threadsOf = ({ sources, sinks, channels }: Topology): number =>
  sum([sources, sinks], ({ length }) => Math.min(length, threadsPerKind())) +
  channels.filter(({ stored }) => stored).length;

type FailureHandler = (component: Component, cause: string) => void;

/** A topology's channels, components and threads, and the steps that start and stop them. `Agent` decides when. */
export class Deployment {
  /** A program may embed several agents, and they share the memory of its process. */
  static readonly #running = new Set<Deployment>();
  topology: Topology;
  components: Component[];
  readonly channels = new Map<string, LiveChannel>();
  /** Sources that a reload has stopped and not closed yet; see source-handover.ts. */
  readonly waitingSources = new Set<Component>();
  /** Who gets the events of each tap, by its id. */
  readonly taps = new Map<number, (events: TappedEvent[]) => void>();
  readonly log: Log;
  readonly storeRecords: StoreRecords;
  /** Channels that are out of use, with events that did not fit into the dead-letter directory. */
  readonly #unsaved: LiveChannel[] = [];
  /** Replaced channels whose backlog has been copied to the new one and is not delivered yet. */
  readonly #retired = new Set<LiveChannel>();
  /** Threads that were told to end, and have not yet. */
  readonly #ending = new Set<Thread>();
  readonly #logTarget: LogTarget;
  readonly #threads: Threads;
  readonly #java: ReturnType<typeof javaOnDemand>;
  readonly #onFailure: FailureHandler;

  constructor(topology: Topology, logTarget: LogTarget, earlyThreads: readonly Thread[], onFailure: FailureHandler) {
    this.topology = topology;
    this.components = placementsOf(topology).map((placement) => ({ ...placement, meter: new Meter(), failures: 0 }));
    for (const node of topology.channels) this.channels.set(node.name, new LiveChannel(node));
    this.log = new Log(logTarget, topology.launch.agentName);
    this.storeRecords = new StoreRecords(topology.launch, this.log);
    this.#logTarget = logTarget;
    this.#threads = new Threads((thread) => this.#listenerFor(thread), earlyThreads);
    this.#java = javaOnDemand(topology.launch, logTarget);
    this.#onFailure = onFailure;
    Deployment.#running.add(this);
  }

  channel(name: string): LiveChannel {
    return this.channels.get(name) as LiveChannel;
  }

  linksOf(component: Component): ChannelLink[] {
    return channelsOf(component).map((name) => this.channel(name).link);
  }

  usersOf(channel: string): Component[] {
    return this.components.filter((component) => channelsOf(component).includes(channel));
  }

  /** What is down and need not wait for a predecessor's events. */
  missing(): Component[] {
    const waiting = [...this.waitingSources];
    const waits = ({ role, node }: Component): boolean =>
      findNamed(waiting, role, node.name) !== undefined || waiting.some((old) => sharePosition(old.node, node));
    return this.components.filter((component) => !component.thread && !waits(component));
  }

  /** Starts what is missing, each component after its stores. Returns why each that is still down could not start. */
  async startMissing(): Promise<Map<Component, string>> {
    Deployment.#divideMemory();
    const causes = new Map<Component, string>();
    const starts = new Map<Component | undefined, Promise<boolean>>();
    const start = async (component: Component): Promise<boolean> => {
      const thread = this.#threads.acquire(component.role, this.#threadOfGroup(groupOf(component)));
      component.thread = thread;
      try {
        const stores = channelsOf(component).map((name) => starts.get(findNamed(this.components, 'channel', name)));
        if (stores.some(Boolean)) thread.calls.tell('preload', modulesOf(component));
        if (!(await Promise.all(stores)).includes(false)) {
          if (component.role === 'channel') {
            this.storeRecords.assertNotOfAnother(component.node);
            this.storeRecords.reportVanished(component.node);
          }
          const plan = await planFor(component, this.topology, this.components, (name) => this.channel(name).link);
          component.meter.enter('starved');
          await thread.calls.call('start', plan, this.#logTarget.level);
          component.startedAt = Date.now();
          if (component.role === 'channel') this.storeRecords.note(component.node, undefined);
          return true;
        }
      } catch (error) {
        causes.set(component, `The ${component.role} ${component.node.name} cannot start: ${messageOf(error)}`);
        component.lastError = messageOf(error);
        component.failures++;
      }
      this.#unplace(component);
      return false;
    };
    for (const component of this.missing()) starts.set(component, start(component));
    await Promise.all(starts.values());
    await this.endIdleThreads();
    return causes;
  }

  async stop(components: readonly Component[], deadlineMs: number): Promise<void> {
    await Promise.all(components.map((component) => this.#ask(component, 'stop', deadlineMs)));
  }

  /** If a component does not close in time, its thread is ended, which rolls its claims back. */
  async close(components: readonly Component[], deadlineMs: number): Promise<void> {
    const threads = components.map(({ thread }) => thread);
    const closed = await Promise.all(components.map((component) => this.#ask(component, 'close', deadlineMs)));
    for (const [index, component] of components.entries()) {
      if (!closed[index]) this.log.warn(`The ${component.role} ${component.node.name} did not close in time.`);
      else if (component.role === 'channel' && isUp(component))
        this.storeRecords.note(component.node, this.channel(component.node.name).storedEvents);
      this.#unplace(component);
    }
    await this.#end(threads.filter((_, index) => !closed[index]));
    for (const store of withRole(components, 'channel')) this.#reportUnstored(store);
    for (const channel of this.channels.values()) channel.sweep();
  }

  /** Waits while sinks empty these memory channels, or stores take in what waits for them. */
  async drain(channels: readonly LiveChannel[], deadlineMs: number): Promise<void> {
    while (channels.some((channel) => this.#isDraining(channel)) && monotonicMs() < deadlineMs) {
      for (const { puts } of channels) puts.hurry();
      await sleep(DRAIN_POLL_MS);
    }
  }

  /** A failed store's rings may disagree with its log, so the store and its users restart as they do after a crash. */
  async resetChannel(store: Component, node: ChannelNode): Promise<void> {
    const all = [...this.components, ...this.waitingSources];
    const users = all.filter((component) => channelsOf(component).includes(node.name));
    const threads = [store, ...users].flatMap(({ thread }) => thread ?? []);
    for (const component of all) if (component.thread && threads.includes(component.thread)) this.#unplace(component);
    await this.#end(threads);
    this.#reportUnstored(store);
    await this.#saveOrRetain(this.channel(node.name));
    this.channels.set(node.name, new LiveChannel(node));
  }

  /** For a channel that a reload has removed: says what it still holds, and saves what would be lost. */
  async dispose(channel: LiveChannel): Promise<void> {
    this.#reportBacklog(channel);
    await this.#saveOrRetain(channel);
  }

  /** The same for all channels, at the end. Resolves to the number of events that are lost. */
  async disposeAll(): Promise<number> {
    // A sink that hangs in a system call will never run again, and still holds its takes.
    for (const channel of this.channels.values()) for (const { id } of this.#ending) channel.recoverFrom(id);
    let lost = 0;
    for (const channel of [...this.#unsaved.splice(0), ...this.channels.values()]) {
      this.#reportBacklog(channel);
      const unsaved = await this.#save(channel);
      if (unsaved)
        this.log.error(`The channel ${channel.link.node.name}: ${lossMessage(unsaved.count, unsaved.error)}`);
      lost += unsaved?.count ?? 0;
    }
    await this.#java.stop();
    Deployment.#running.delete(this);
    Deployment.#divideMemory();
    return lost;
  }

  /** Counts a channel's memory against the budget until the returned function is called. */
  retire(channel: LiveChannel): () => void {
    this.#retired.add(channel);
    return () => {
      this.#retired.delete(channel);
      Deployment.#divideMemory();
    };
  }

  endIdleThreads(): Promise<void> {
    return this.#end(this.#threads.idle());
  }

  static #divideMemory(): void {
    const all = [...Deployment.#running];
    const threads = sum(all, ({ topology }) => threadsOf(topology));
    const outOfUse = all.flatMap((each) => [...each.#retired, ...each.#unsaved]);
    const users = all.flatMap(({ channels }) => [...channels.values()]).flatMap(({ memoryUsers }) => memoryUsers);
    divideMemory(users, queueBytes(threads) - sum(outOfUse, ({ puts }) => puts.touchedBytes));
  }

  /** For a store that has ended. */
  #reportUnstored(store: Component): void {
    const count = unstoredIn(store);
    if (count === 0) return;
    store.meter.counter(UNSTORED_COUNTER).set(0);
    store.meter.counter(LOST_COUNTER).add(count);
    this.log.error(
      `Up to ${count} event(s) are lost, as the channel ${store.node.name} could not write them to its disk.`,
    );
  }

  #reportBacklog({ link: { node }, puts, storedEvents }: LiveChannel): void {
    const count = node.stored ? storedEvents : puts.occupancy;
    if (count > 0) this.log[node.stored ? 'info' : 'warn'](`${count} events were left in the channel ${node.name}.`);
  }

  async #save(channel: LiveChannel): Promise<Unsaved | undefined> {
    if (channel.puts.units === 0) return undefined;
    return (await import('./leftovers.ts')).saveLeftovers(channel, this.topology, this.log);
  }

  async #saveOrRetain(channel: LiveChannel): Promise<void> {
    const unsaved = await this.#save(channel);
    if (!unsaved) return;
    this.#unsaved.push(channel);
    const events = `${unsaved.count} event(s) of the channel ${channel.link.node.name}`;
    this.log.error(`${events} stay in memory until the agent stops, as ${unsaved.error.message}`);
  }

  async #end(threads: readonly (Thread | undefined)[]): Promise<void> {
    for (const thread of threads) {
      if (!thread) continue;
      this.#threads.forget(thread);
      if (thread.worker.threadId >= 0) this.#ending.add(thread);
    }
    // A thread that hangs in a system call cannot be ended until that returns.
    await finishesBy(Promise.all(threads.map((thread) => thread?.worker.terminate())), monotonicMs() + GRACE_MS);
  }

  /** The sinks of a group take turns, which they arrange on one thread. */
  #threadOfGroup(group: string | undefined): Thread | undefined {
    if (group === undefined) return undefined;
    return this.components.find((other) => other.thread && groupOf(other) === group)?.thread;
  }

  #unplace(component: Component): void {
    if (component.thread) this.#threads.release(component.thread);
    component.thread = component.startedAt = undefined;
    this.waitingSources.delete(component);
  }

  #listenerFor(thread: Thread): ThreadListener {
    const hosted = (name: string): Component | undefined =>
      this.components.find((component) => component.thread === thread && component.node.name === name);
    return {
      log: (level, name, messages) => {
        const component = level === 'error' && hosted(name);
        if (component) Object.assign(component, { lastError: messages.at(-1), lastErrorAt: Date.now() });
        this.#logTarget.write(level, name, messages);
      },
      flushLog: () => this.#logTarget.flush(),
      deliverLog: (name, messages) => this.#logTarget.deliver(name, messages),
      connectToJava: () => this.#java.connect(),
      tapped: (id, events) => this.taps.get(id)?.(events),
      failed: (name, cause) => {
        const component = hosted(name);
        if (component) this.#onFailure(component, cause);
      },
      exited: (cause) => {
        this.#ending.delete(thread);
        this.#threads.forget(thread);
        for (const channel of this.channels.values()) channel.recoverFrom(thread.id);
        for (const component of this.components)
          if (component.thread === thread) this.#onFailure(component, `its thread ended: ${cause}`);
      },
    };
  }

  /** Whether the component answered in time. A store that is moving its memory to the disk gets as long as that takes. */
  async #ask(component: Component, step: 'stop' | 'close', deadlineMs: number): Promise<boolean> {
    const { role, node, thread, meter } = component;
    const answer = thread?.calls.call(step, node.name).catch((error) => {
      if (codeOf(error) !== THREAD_ENDED)
        this.log.warn(`The ${role} ${node.name} did not ${step} cleanly: ${messageOf(error)}`);
    });
    if (!answer) return true;
    const saved = (): number => {
      const { counters, timingTotals } = meter.read();
      return role === 'channel' ? (counters.DeadLetterCount ?? 0) + timingTotals.sync.count : 0;
    };
    let graceMs = step === 'close' && unstoredIn(component) > 0 ? SAVING_GRACE_MS : GRACE_MS;
    for (;;) {
      const before = saved();
      if (await finishesBy(answer, Math.max(deadlineMs, monotonicMs() + graceMs))) return true;
      if (saved() === before) return false;
      graceMs = SAVING_GRACE_MS;
    }
  }

  #isDraining({ link: { node }, puts }: LiveChannel): boolean {
    const hasSink = withRole(this.usersOf(node.name), 'sink').some(isUp);
    if (hasSink && !node.limits.durable) return puts.occupancy > 0;
    return isUp(findNamed(this.components, 'channel', node.name)) && puts.units > 0 && !puts.refusing;
  }
}
