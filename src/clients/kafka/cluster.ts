import { messageOf } from '../../errors.ts';
import type { Endpoint } from '../../net/connection.ts';
import { Connection, type ConnectionSettings } from './connection.ts';
import { Code, KafkaError, throwIfRefused } from './errors.ts';
import { FindCoordinator, Metadata, nameOf, type TopicPartition } from './messages.ts';
import { UNKNOWN } from './position.ts';

export interface ClusterSettings extends ConnectionSettings {
  readonly servers: readonly Endpoint[];
  /** Asked when no known broker answers. */
  readonly findServers?: () => Promise<readonly Endpoint[]>;
  readonly mayCreateTopics: boolean;
}

export interface Topic {
  readonly error: number;
  readonly isInternal: boolean;
  /** The broker that leads each partition, or -1. */
  readonly leaders: readonly number[];
  /** Each rises when its partition gets a new leader. Unknown before Kafka 2.1. */
  readonly epochs: readonly number[];
}

const MAX_REMEMBERED_TOPICS = 1 << 14;

const keyOf = ({ host, port }: Endpoint): string => `${host} ${port}`;

function isOlder(topic: Topic, known: Topic | undefined): boolean {
  if (!known || (topic.error !== 0 && topic.error !== Code.UNKNOWN_TOPIC_OR_PARTITION)) return false;
  if (topic.leaders.length < known.leaders.length) return true;
  return topic.epochs.some((epoch, partition) => epoch !== UNKNOWN && epoch < known.epochs[partition]);
}

/** For each partition, the later of the two leaders. */
function merged(topic: Topic, known: Topic): Topic {
  const length = Math.max(topic.leaders.length, known.leaders.length);
  const newer = Array.from({ length }, (_, at) => (topic.epochs[at] >= (known.epochs[at] ?? UNKNOWN) ? topic : known));
  return {
    ...known,
    leaders: newer.map(({ leaders }, at) => leaders[at]),
    epochs: newer.map(({ epochs }, at) => epochs[at]),
  };
}

/** The brokers and the connections to them. */
export class Cluster {
  readonly #brokers = new Map<number, Endpoint>();
  readonly #connections = new Map<string, Connection>();
  /** The newest that has been heard of each. */
  readonly #topics = new Map<string, Topic>();
  /** Who last answered a question that any broker can answer. */
  #lastAnswered: string | undefined;
  /** When each broker last failed or was passed over. The longest ago is asked first. */
  readonly #passedOverAtMs = new Map<string, number>();
  #foundServers: readonly Endpoint[] = [];
  #closed = false;

  constructor(private readonly settings: ClusterSettings) {}

  /** Each `purpose` has a connection of its own, because a request that the broker holds delays all behind it. */
  connection(address: Endpoint, purpose: 'data' | 'group' | 'query'): Connection {
    if (this.#closed) throw new Error('the Kafka client has stopped');
    const key = `${purpose} ${keyOf(address)}`;
    let connection = this.#connections.get(key);
    if (!connection || connection.failure) {
      connection = new Connection(address, this.settings);
      this.#connections.set(key, connection);
    }
    return connection;
  }

  /** Throws if the partition has no leader at present. */
  leaderOf(partition: TopicPartition, topic: Topic | undefined): Endpoint {
    const address = this.#brokers.get(topic?.leaders[partition.partition] ?? -1);
    if (address) return address;
    throw new KafkaError(topic?.error || Code.LEADER_NOT_AVAILABLE, nameOf(partition));
  }

  /**
   * Tries the brokers in turn. The configured ones are always among them, so a cluster that has moved is found.
   * `wantsAnother` begins with another broker than last time: one that is cut off goes on telling what it last knew.
   */
  async askAny<T>(ask: (connection: Connection, address: Endpoint) => Promise<T>, wantsAnother = false): Promise<T> {
    if (wantsAnother && this.#lastAnswered) this.#passedOverAtMs.set(this.#lastAnswered, performance.now());
    const rank = (key: string): number =>
      key === this.#lastAnswered && !wantsAnother ? -1 : (this.#passedOverAtMs.get(key) ?? 0);
    const asked = new Set<string>();
    const causes = new Set<string>();
    for (let find = this.settings.findServers; ; ) {
      // An answer that did not do may still have named more brokers.
      const known = [...this.settings.servers, ...this.#foundServers, ...this.#brokers.values()];
      const left = known.filter((one) => !asked.has(keyOf(one)));
      const [address] = left.sort((a, b) => rank(keyOf(a)) - rank(keyOf(b)));
      if (!address && find && !this.#closed) {
        this.#foundServers = await find().catch((error) => {
          causes.add(messageOf(error));
          return this.#foundServers;
        });
        find = undefined;
        continue;
      }
      if (!address) throw new Error([...causes].join('; '));
      const key = keyOf(address);
      asked.add(key);
      try {
        const answer = await ask(this.connection(address, 'query'), address);
        this.#lastAnswered = key;
        return answer;
      } catch (error) {
        this.#passedOverAtMs.set(key, performance.now());
        causes.add(messageOf(error));
      }
    }
  }

  findCoordinator(kind: 'group' | 'transactional id', key: string): Promise<Endpoint> {
    return this.askAny(async (connection) => {
      const found = await connection.request(FindCoordinator, { key, keyType: kind === 'group' ? 0 : 1 });
      throwIfRefused(found.error, `the ${kind} ${key}`);
      return found;
    }, true);
  }

  /** Asks about the named topics, or about all. A broker that knows less than was heard before is passed over. */
  async describe(
    names: readonly string[] | null,
    mayCreate = this.settings.mayCreateTopics,
    wantsAnother = false,
  ): Promise<Map<string, Topic>> {
    const answered = new Set<string>();
    let outdated: { brokers: readonly Endpoint[]; topics: Map<string, Topic> } | undefined;
    const ask = async (connection: Connection, address: Endpoint): Promise<Map<string, Topic>> => {
      const { brokers, topics } = await this.#readMetadata(connection, names, mayCreate);
      if (![...topics].some(([name, topic]) => isOlder(topic, this.#topics.get(name)))) return topics;
      answered.add(keyOf(address));
      outdated = { brokers, topics };
      throw new Error('its metadata is out of date');
    };
    const described = await this.askAny(ask, wantsAnother).catch((error) => {
      if (!outdated) throw error;
      const { brokers, topics } = outdated;
      // When all brokers agree, the topic was deleted or made anew.
      if (brokers.every((broker) => answered.has(keyOf(broker)))) return topics;
      for (const [name, topic] of topics) {
        const known = this.#topics.get(name);
        if (known && isOlder(topic, known)) topics.set(name, merged(topic, known));
      }
      return topics;
    });
    if (this.#topics.size > MAX_REMEMBERED_TOPICS) this.#topics.clear();
    for (const [name, topic] of described) this.#topics.set(name, topic);
    return described;
  }

  /** A record or a committed offset has shown that the partition has had a leader of this epoch. */
  noteEpoch({ topic, partition }: TopicPartition, epoch: number): void {
    const known = this.#topics.get(topic);
    if (!known || !(known.epochs[partition] < epoch) || known.epochs[partition] === UNKNOWN) return;
    const [leaders, epochs] = [known.leaders.with(partition, UNKNOWN), known.epochs.with(partition, epoch)];
    this.#topics.set(topic, { ...known, leaders, epochs });
  }

  async #readMetadata(connection: Connection, names: readonly string[] | null, mayCreate: boolean) {
    const { brokers, topics } = await connection.request(Metadata, { topics: names, mayCreate });
    for (const { id, host, port } of brokers) {
      const known = this.#brokers.get(id);
      if (known?.host !== host || known.port !== port) this.#brokers.set(id, { host, port });
    }
    const described = new Map<string, Topic>();
    for (const { topic, error, isInternal, partitions } of topics) {
      const sorted = partitions.toSorted((a, b) => a.partition - b.partition);
      const [leaders, epochs] = [sorted.map(({ leader }) => leader), sorted.map(({ leaderEpoch }) => leaderEpoch)];
      described.set(topic, { error, isInternal, leaders, epochs });
    }
    return { brokers, topics: described };
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.close();
  }
}
