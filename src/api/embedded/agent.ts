// An agent inside a Node program, like the EmbeddedAgent of Flume's SDK.
import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { monotonicMs } from '../../../native-free/async/clock.ts';
import type { Launch } from '../../config/topology.ts';
import { checkedEvents } from '../../contracts/each-event.ts';
import type { EventInit } from '../../event/index.ts';
import { LEVELS, type Level, Log } from '../../observe/log.ts';
import { finishesBy } from '../../runtime/shared/waiting.ts';
import type { Agent } from '../../runtime/supervisor/agent.ts';
import type { Observer } from '../../runtime/supervisor/observer.ts';
import { type EmbeddedProperties, entriesOf } from './properties.ts';
import { PutSender } from './put-sender.ts';

export type { EmbeddedProperties };

export interface EmbeddedOptions {
  /** Of what goes to standard error; `warn` unless set. */
  readonly logLevel?: Level;
  /** plugins.d directories. */
  readonly pluginsPath?: readonly string[];
}

/** One channel and its sinks, on worker threads. The process stays alive until `stop` is called. */
export class EmbeddedAgent {
  readonly #agent: Agent;
  readonly #sender: PutSender;
  #observer: Observer | undefined;
  #stopped: Promise<void> | undefined;

  private constructor(agent: Agent, address: string) {
    this.#agent = agent;
    this.#sender = new PutSender(address);
  }

  /** Rejects with every mistake in `properties`, or with the reason why a component cannot start. */
  static async start(
    name: string,
    properties: EmbeddedProperties,
    options: EmbeddedOptions = {},
  ): Promise<EmbeddedAgent> {
    if (!/^[^.\s]+$/.test(name)) throw new TypeError("An agent's name must have no dots or blanks.");
    if (!properties?.['channel.type']) throw new TypeError("The properties must have the key 'channel.type'.");
    const logLevel = LEVELS.find((level) => level === (options.logLevel ?? 'warn').toLowerCase());
    if (!logLevel) throw new TypeError(`logLevel must be one of ${LEVELS.join(', ')}.`);
    // Plugins import this package too, and have no use for the supervisor.
    const [{ loadAgent }, { LogWriter }, { Agent }, { Observer }] = await Promise.all([
      import('../../config/load.ts'),
      import('../../observe/log-writer.ts'),
      import('../../runtime/supervisor/agent.ts'),
      import('../../runtime/supervisor/observer.ts'),
    ]);
    const launch: Launch = {
      agentName: name,
      confFile: 'embedded agent',
      confDir: undefined,
      pluginsPath: options.pluginsPath ?? [],
      properties: {},
      env: { ...process.env },
      home: homedir(),
      checkOnly: false,
    };
    const address = randomUUID();
    const { topology, problems, secrets } = await loadAgent(launch, entriesOf(name, properties, address));
    const writer = new LogWriter(logLevel, [process.stderr]);
    writer.mask.add(secrets);
    const texts = problems.describe().map(({ text }) => text);
    if (!topology) throw new Error(writer.mask.apply(texts.join('\n')));
    for (const text of texts) new Log(writer, name).warn(text);

    const embedded = new EmbeddedAgent(new Agent(topology, writer), address);
    embedded.#agent.reportStrandedEvents();
    await embedded.#agent.start().catch((error) => {
      embedded.#sender.close();
      throw new Error(writer.mask.apply(error.message));
    });
    embedded.#observer = new Observer(embedded.#agent, writer);
    await embedded.#observer.listen();
    embedded.#observer.keepHistory();
    return embedded;
  }

  put(event: EventInit): Promise<void> {
    return this.putAll([event]);
  }

  /** Resolves when all are in the channel, synced if it is durable. After a `ChannelFullError`, try them again. */
  async putAll(events: Iterable<EventInit>): Promise<void> {
    if (this.#stopped) throw new Error('the agent has been stopped');
    await this.#sender.put(checkedEvents(events));
  }

  /** The counters of the source, the sinks and a durable channel, by their names. */
  counters(): Record<string, Record<string, number>> {
    return Object.fromEntries(this.#agent.components.map(({ node, meter }) => [node.name, meter.read().counters]));
  }

  /** Waits for the puts that are under way, lets the sinks drain a memory channel, and ends the threads. */
  stop(): Promise<void> {
    const deadlineMs = monotonicMs() + this.#agent.topology.settings.shutdownSeconds * 1000;
    this.#stopped ??= finishesBy(this.#sender.allAnswered(), deadlineMs)
      .then(async () => {
        this.#observer?.close();
        await this.#agent.stop();
        const { lostEvents } = this.#agent;
        if (lostEvents > 0)
          throw new Error(`${lostEvents} event(s) are lost, as they did not fit into the dead-letter directory.`);
      })
      .finally(() => this.#sender.close());
    return this.#stopped;
  }
}
