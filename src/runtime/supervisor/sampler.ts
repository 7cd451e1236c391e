import { readFileSync } from 'node:fs';
import { monotonicMs } from '../../../native-free/async/clock.ts';
import { importDefinition } from '../../config/definition.ts';
import { isHosted, type Spec } from '../../config/spec.ts';
import type { Topology } from '../../config/topology.ts';
import { ChannelLedger } from '../../observe/channel-ledger.ts';
import type { ChannelSample, ComponentSample, Sample, ThreadSample } from '../../observe/sample.ts';
import type { Agent } from './agent.ts';
import { type Component, channelsOf, groupOf } from './component.ts';
import { DeadLetterTotals } from './dead-letter-totals.ts';
import type { LiveChannel } from './live-channel.ts';
import type { Thread } from './thread.ts';

const javaFlagOf = (spec: Spec): { isJava?: true } => (isHosted(spec) ? { isJava: true } : {});

const HISTORY_SAMPLES = 300;
const BATCH_KEY = /batch.?size$/i;

/** A setting without a value, such as the http sink's batching while it is off, limits nothing. */
async function batchKeyOf({ moduleUrl, settings: values }: Spec): Promise<string | undefined> {
  const { settings } = await importDefinition(moduleUrl);
  return Object.entries(settings)
    .flatMap(([name, { docs }]) => (values[name] === undefined ? [] : docs))
    .find(({ key, type }) => type !== 'ignored' && BATCH_KEY.test(key))?.key;
}

/** The replicating selector has one list, and the multiplexing one has a list for each value. */
function optionalOf(selector: Spec | undefined): string[] {
  const optional = selector?.settings.optional;
  return optional instanceof Map
    ? [...optional.values()].flatMap((list) => list.split(/\s+/))
    : Array.isArray(optional)
      ? optional
      : [];
}

function schedulerTimes(taskId: string): Pick<ThreadSample, 'cpuMs' | 'queuedMs'> {
  try {
    const [cpuNs, queuedNs] = readFileSync(`/proc/self/task/${taskId}/schedstat`, 'utf8').split(' ').map(Number);
    return { cpuMs: cpuNs / 1e6, queuedMs: queuedNs / 1e6 };
  } catch {
    // The thread has just ended.
    return {};
  }
}

/** Remembers what takes a moment to find out, and answers undefined until then. */
function cachedInBackground<Key extends object, T>(lookUp: (key: Key) => Promise<T>): (key: Key) => T | undefined {
  const known = new WeakMap<Key, T | undefined>();
  return (key) => {
    if (!known.has(key)) {
      known.set(key, undefined);
      lookUp(key).then(
        (value) => known.set(key, value),
        () => {},
      );
    }
    return known.get(key);
  };
}

/** Reads an agent's meters and rings. It only looks at shared memory, so it works when every worker hangs. */
export class Sampler {
  /** What `record` has kept, oldest first. */
  readonly history: Sample[] = [];
  isEditRejected = false;
  readonly #letters = new DeadLetterTotals();
  readonly #startedAt = Date.now();
  readonly #ledgers = new Map<string, ChannelLedger>();
  readonly #batchKeyOf = cachedInBackground(batchKeyOf);
  readonly #taskIdOf = cachedInBackground((thread: Thread) => thread.calls.call('taskId'));
  #topology: Topology | undefined;
  #phase: Sample['phase'] | undefined;
  #epoch = 0;

  constructor(
    private readonly agent: Agent,
    private readonly mask: (text: string) => string,
  ) {}

  record(): void {
    this.#letters.update(this.agent.topology);
    if (this.history.push(this.take()) > HISTORY_SAMPLES) this.history.shift();
  }

  take(isDetailed = false): Sample {
    const { topology, components, channels, phase } = this.agent;
    if (topology !== this.#topology || phase !== this.#phase) {
      [this.#topology, this.#phase] = [topology, phase];
      this.#epoch++;
      for (const name of this.#ledgers.keys()) if (!channels.has(name)) this.#ledgers.delete(name);
    }
    const atMs = monotonicMs();
    const samples = components.map((component) => this.#component(component, isDetailed));
    const { user, system } = process.cpuUsage();
    return {
      agent: topology.launch.agentName,
      pid: process.pid,
      startedAt: this.#startedAt,
      time: Date.now(),
      atMs,
      epoch: this.#epoch,
      phase,
      isEditRejected: this.isEditRejected,
      deadLetters: this.#letters.totals,
      deadLetterLimit: topology.settings.deadLetterMaxBytes,
      cpuMs: (user + system) / 1000,
      memoryBytes: process.memoryUsage.rss(),
      components: samples,
      channels: [...channels.values()].map((channel) => this.#channel(channel, samples, atMs)),
      threads: [...new Set(components.flatMap(({ thread }) => thread ?? []))].map((thread) => this.#thread(thread)),
    };
  }

  #component(component: Component, isDetailed: boolean): ComponentSample {
    const { role, node, meter, thread, failures, lastError, lastErrorAt } = component;
    // A component that is starting, or that a reload is replacing, does not count as down.
    const startedAt =
      component.startedAt ?? (this.agent.phase !== 'running' && failures === 0 ? Date.now() : undefined);
    const interceptors = component.role === 'source' ? component.node.interceptors : [];
    const selector = component.role === 'source' ? component.node.selector : undefined;
    return {
      role,
      name: node.name,
      type: node.spec.type,
      channels: channelsOf(component),
      interceptors: interceptors.map((spec) => ({ name: spec.name, type: spec.type, ...javaFlagOf(spec) })),
      ...javaFlagOf(node.spec),
      group: groupOf(component),
      optional: optionalOf(selector),
      selector: selector?.type,
      batchKey: this.#batchKeyOf(node.spec),
      thread: thread?.id,
      startedAt,
      lastErrorAt,
      ...meter.read(),
      ...(isDetailed && { timings: meter.readTimings(), lastError: lastError && this.mask(lastError) }),
    };
  }

  #channel({ link: { node }, puts }: LiveChannel, samples: ComponentSample[], atMs: number): ChannelSample {
    const { name, stored, limits } = node;
    const ledger = this.#ledgers.get(name) ?? new ChannelLedger(name);
    this.#ledgers.set(name, ledger);
    const users = this.agent.components.flatMap(({ meter }, index) =>
      samples[index].channels.includes(name) ? [[meter, samples[index].counters] as const] : [],
    );
    const totals = ledger.totals(new Map(users));
    const size = puts.occupancy;
    return {
      name,
      type: node.spec.type,
      stored,
      durable: limits.durable,
      capacity: limits.capacity,
      transactionCapacity: limits.transactionCapacity,
      size,
      byteLimit: Math.min(puts.memory.weightLimit, puts.memoryLimit),
      byteFill:
        puts.units === 0 ? 0 : Math.max(puts.weight / puts.memory.weightLimit, puts.heldBytes / puts.memoryLimit),
      intake: stored ? puts.units : 0,
      refusing: puts.refusing,
      oldestAgeMs: Math.max(ledger.oldestAgeMs(atMs, totals.put, size), atMs - (puts.oldestPublishedAtMs || atMs)),
      ...totals,
    };
  }

  #thread(thread: Thread): ThreadSample {
    const taskId = this.#taskIdOf(thread);
    const { active } = thread.worker.performance.eventLoopUtilization();
    return { id: thread.id, activeMs: active, ...(taskId && schedulerTimes(taskId)) };
  }
}
