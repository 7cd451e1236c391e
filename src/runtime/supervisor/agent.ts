import { retryPauseMs } from '../../../native-free/async/back-off.ts';
import { monotonicMs } from '../../../native-free/async/clock.ts';
import { Serial } from '../../../native-free/async/serial.ts';
import { sum } from '../../../native-free/collections/lists.ts';
import type { Topology } from '../../config/topology.ts';
import { UserError } from '../../errors.ts';
import type { LogTarget } from '../../observe/log.ts';
import type { Sample } from '../../observe/sample.ts';
import { LOST_COUNTER } from '../shared/dead-letters.ts';
import { finishesBy } from '../shared/waiting.ts';
import { type Component, withRole } from './component.ts';
import { Deployment } from './deployment.ts';
import type { LiveChannel } from './live-channel.ts';
import type { Thread } from './thread.ts';

/** A component that ran this long before failing starts again without a pause. */
const HEALTHY_MS = 30_000;
const CLOSE_MS = 4000;
/** The time to stop after a failed start. It is short, as the sink that would drain the channels may be what failed. */
const FAILED_START_MS = 1000;

/** The supervisor: starts a topology, restarts what fails, applies edits and stops in order, one change at a time. */
export class Agent {
  readonly #deployment: Deployment;
  readonly #changes = new Serial();
  #repairTimer: NodeJS.Timeout | undefined;
  #stopped: Promise<void> | undefined;
  #phase: Sample['phase'] = 'starting';
  #lostEvents = 0;

  constructor(topology: Topology, logTarget: LogTarget, earlyThreads: readonly Thread[] = []) {
    this.#deployment = new Deployment(topology, logTarget, earlyThreads, (...failure) => this.#restart(...failure));
  }

  get topology(): Topology {
    return this.#deployment.topology;
  }

  get components(): readonly Component[] {
    return this.#deployment.components;
  }

  get channels(): ReadonlyMap<string, LiveChannel> {
    return this.#deployment.channels;
  }

  get phase(): Sample['phase'] {
    return this.#phase;
  }

  /** How many events could neither be delivered nor kept when the agent stopped. */
  get lostEvents(): number {
    return this.#lostEvents;
  }

  get taps(): Deployment['taps'] {
    return this.#deployment.taps;
  }

  /** Warns of events that earlier configs have left in other stores. For an agent that runs all of its config. */
  reportStrandedEvents(): void {
    this.#deployment.storeRecords.reportStranded(this.topology.channels);
  }

  /** If a component cannot start, stops the rest and rejects with every cause. */
  async start(): Promise<void> {
    const causes = await this.#changes.run(() => this.#deployment.startMissing());
    this.#phase = 'running';
    if (causes.size === 0)
      return this.#deployment.log.info(`Started ${this.components.map(({ node }) => node.name).join(', ')}.`);
    await this.stop(FAILED_START_MS);
    throw new UserError([...causes.values()].join('\n'));
  }

  /**
   * Restarts only what differs in `next`, and resolves to a sentence that says what that was. If something new cannot
   * start, goes back to the old topology and rejects with every cause. A function gets the topology that is then in force.
   */
  async reload(next: Topology | ((current: Topology) => Topology)): Promise<string> {
    const { reload } = await import('./reload.ts');
    return this.#changes.run(async () => {
      if (this.#stopped) throw new UserError('The agent is stopping.');
      const target = typeof next === 'function' ? next(this.topology) : next;
      this.#phase = 'reloading';
      return reload(this.#deployment, target, (source) => void this.#replaceWaitingSource(source)).finally(() => {
        this.#phase = 'running';
        this.#scheduleRepair();
      });
    });
  }

  /** Stops the sources, lets the sinks drain the memory channels until the deadline, and closes everything. */
  stop(withinMs: number = this.topology.settings.shutdownSeconds * 1000): Promise<void> {
    const deadlineMs = monotonicMs() + withinMs;
    clearTimeout(this.#repairTimer);
    this.#stopped ??= finishesBy(this.#changes.finished, deadlineMs).then(() => this.#shutDown(deadlineMs));
    return this.#stopped;
  }

  #restart(component: Component, cause: string): void {
    const deployment = this.#deployment;
    const { role, node, thread, startedAt } = component;
    deployment.log.error(`The ${role} ${node.name} failed${this.#stopped ? '' : ' and will be restarted'}: ${cause}`);
    component.failures = Date.now() - (startedAt ?? Date.now()) > HEALTHY_MS ? 1 : component.failures + 1;
    component.lastError = cause;
    component.meter.enter('failing');
    const takeDown = async (): Promise<void> => {
      if (component.thread !== thread || this.#stopped) return;
      if (component.role === 'channel') await deployment.resetChannel(component, component.node);
      else await deployment.stop([component], 0).then(() => deployment.close([component], 0));
      this.#scheduleRepair();
    };
    // A store is taken down at once: a change that is under way may be waiting for its answer.
    if (role === 'channel') void thread?.worker.terminate();
    void this.#changes.run(takeDown);
  }

  /** Replaces a waiting source whose events have become safe. */
  #replaceWaitingSource(source: Component): Promise<void> {
    return this.#changes.run(async () => {
      if (this.#stopped || !this.#deployment.waitingSources.has(source)) return;
      await this.#deployment.close([source], monotonicMs() + CLOSE_MS);
      this.#deployment.log.info(`The wait of the source ${source.node.name} is over.`);
      await this.#repair();
    });
  }

  async #repair(): Promise<void> {
    if (this.#stopped) return;
    for (const cause of (await this.#deployment.startMissing()).values())
      this.#deployment.log.sparingly('error', cause, cause);
    this.#scheduleRepair();
  }

  #scheduleRepair(): void {
    const failures = this.#deployment.missing().map((component) => component.failures);
    clearTimeout(this.#repairTimer);
    if (this.#stopped || failures.length === 0) return;
    this.#repairTimer = setTimeout(
      () => this.#changes.run(() => this.#repair()),
      retryPauseMs(Math.max(1, ...failures)),
    );
  }

  async #shutDown(deadlineMs: number): Promise<void> {
    const deployment = this.#deployment;
    const sources = withRole(this.components, 'source');
    const channels = [...this.channels.values()];
    const lostByComponents = (): number =>
      sum(this.components, ({ meter }) => meter.read().counters[LOST_COUNTER] ?? 0);
    const lostBefore = lostByComponents();
    await deployment.stop(sources, deadlineMs);
    await deployment.drain(channels, deadlineMs);
    for (const role of ['sink', 'channel'] as const) {
      await deployment.stop(withRole(this.components, role), deadlineMs);
      await deployment.close(withRole(this.components, role), deadlineMs);
    }
    await deployment.close([...new Set([...sources, ...deployment.waitingSources])], deadlineMs);
    await deployment.endIdleThreads();
    this.#lostEvents = (await deployment.disposeAll()) + lostByComponents() - lostBefore;
    if (this.#lostEvents > 0) deployment.log.error(`Stopped, and lost ${this.#lostEvents} event(s).`);
    else deployment.log.info('Stopped.');
  }
}
