import { messageOf } from '../../errors.ts';
import { type Address, Connection, type ConnectionSettings } from './connection.ts';
import { Code, KafkaError } from './errors.ts';
import { Metadata, nameOf, type TopicPartition } from './messages.ts';

export interface ClusterSettings extends ConnectionSettings {
  readonly servers: readonly Address[];
  readonly mayCreateTopics: boolean;
}

export interface Topic {
  readonly error: number;
  readonly isInternal: boolean;
  /** The broker that leads each partition, or -1. */
  readonly leaders: readonly number[];
}

/** The brokers and the connections to them. */
export class Cluster {
  readonly #settings: ClusterSettings;
  readonly #brokers = new Map<number, Address>();
  readonly #connections = new Map<string, Connection>();
  /** Who last answered a question that any broker can answer. */
  #informant: Address | undefined;
  #closed = false;

  constructor(settings: ClusterSettings) {
    this.#settings = settings;
  }

  /** Each `purpose` has a connection of its own, because a request that the broker holds delays all behind it. */
  connection(address: Address, purpose: 'data' | 'group' | 'query'): Connection {
    if (this.#closed) throw new Error('the Kafka client has stopped');
    const key = `${purpose} ${address.host} ${address.port}`;
    let connection = this.#connections.get(key);
    if (!connection || connection.failure) {
      connection = new Connection(address, this.#settings);
      this.#connections.set(key, connection);
    }
    return connection;
  }

  /** Throws if the partition has no leader at present. */
  leaderOf(partition: TopicPartition, topic: Topic | undefined): Address {
    const address = this.#brokers.get(topic?.leaders[partition.partition] ?? -1);
    if (address) return address;
    throw new KafkaError(topic?.error || Code.LEADER_NOT_AVAILABLE, nameOf(partition));
  }

  /** Tries the brokers in turn. The configured ones are always among them, so a cluster that has moved is found. */
  async askAny<T>(ask: (connection: Connection) => Promise<T>): Promise<T> {
    const known = [this.#informant ?? [], this.#settings.servers, [...this.#brokers.values()]].flat();
    const causes = new Set<string>();
    for (const address of new Map(known.map((one) => [`${one.host} ${one.port}`, one])).values()) {
      try {
        const answer = await ask(this.connection(address, 'query'));
        this.#informant = address;
        return answer;
      } catch (error) {
        causes.add(messageOf(error));
      }
    }
    throw new Error([...causes].join('; '));
  }

  /** Asks about the named topics, or about all. */
  async describe(
    names: readonly string[] | null,
    mayCreate = this.#settings.mayCreateTopics,
  ): Promise<Map<string, Topic>> {
    const { brokers, topics } = await this.askAny((connection) =>
      connection.request(Metadata, { topics: names, mayCreate }),
    );
    for (const { id, host, port } of brokers) {
      const known = this.#brokers.get(id);
      if (known?.host !== host || known.port !== port) this.#brokers.set(id, { host, port });
    }
    const described = new Map<string, Topic>();
    for (const { topic, error, isInternal, partitions } of topics) {
      const leaders = partitions.toSorted((a, b) => a.partition - b.partition).map(({ leader }) => leader);
      described.set(topic, { error, isInternal, leaders });
    }
    return described;
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.close();
  }
}
