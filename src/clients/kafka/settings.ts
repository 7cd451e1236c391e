// The settings that the Kafka source, sink and channel share, with the Java client's property names.

import { didYouMean } from '../../config/problems.ts';
import type { Scope, Setting, Settings, Values } from '../../config/scope.ts';
import { setting } from '../../config/settings.ts';
import type { Endpoint } from '../../net/connection.ts';
import { parseEndpoint } from '../../net/endpoint.ts';
import { type Ensemble, parseEnsemble } from '../zookeeper/ensemble.ts';
import type { AssignorName } from './assignors.ts';
import { CODECS } from './record-layout.ts';
import { isTopicName } from './routing.ts';
import { securitySetting } from './security.ts';

const SERVERS = 'kafka.bootstrap.servers';
const MAX_INT = 2 ** 31 - 1;
const MAX_FETCH_BYTES = 128 << 20;

const int = (key: string, fallback: number, doc: string, min = 1, max = MAX_INT): Setting<number> =>
  setting.int(key, { default: fallback, min, max, doc });

export function parseBroker(item: string): Endpoint {
  const broker = parseEndpoint(item.replace(/^\w+:\/\//, ''));
  if (broker) return broker;
  throw new Error(`must list brokers as host:port with commas between, and "${item}" is not one.`);
}

const serverList = setting.custom(
  SERVERS,
  'list',
  {
    optional: true,
    aliases: ['brokerList'],
    doc: 'Some brokers, as `host:port` with commas between. Required unless `zookeeperConnect` is set.',
  },
  (text): Endpoint[] =>
    text
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean)
      .map(parseBroker),
);

const zookeeperConnect = setting.custom(
  'zookeeperConnect',
  'list',
  {
    optional: true,
    doc: "Kafka's ZooKeeper, as `host:port,host:port/path`. It names the brokers if the config does not.",
  },
  (text) => parseEnsemble(text),
);

const migratesOffsets = setting.boolean('migrateZookeeperOffsets', {
  default: true,
  doc: 'A reader starts at the offset in that ZooKeeper where its group has none in Kafka.',
});

/** Some brokers, or the ZooKeeper that lists them. */
export type Servers = readonly Endpoint[] | Ensemble;

export const serversSetting: Setting<Servers> = {
  docs: setting.group({ serverList, zookeeperConnect, migratesOffsets }).docs,
  async read(scope) {
    const servers = await serverList.read(scope);
    await migratesOffsets.read(scope);
    const hasZooKeeper = scope.get('zookeeperConnect') !== undefined;
    if (scope.has(SERVERS) || scope.has('brokerList')) {
      if (servers?.length === 0) scope.error(SERVERS, 'names no broker.');
    } else if (hasZooKeeper) return (await zookeeperConnect.read(scope)) ?? [];
    else scope.missing(SERVERS);
    return servers ?? [];
  },
};

export function parseTopic(name: string): string {
  if (isTopicName(name)) return name;
  throw new Error(`names "${name}", but a topic has up to 249 letters, digits, dots, dashes and underscores.`);
}

export const partitionSettings = {
  partitionHeader: setting.string('partitionIdHeader', { optional: true, doc: 'The header that names a partition.' }),
  defaultPartition: setting.int('defaultPartitionId', {
    optional: true,
    min: 0,
    doc: 'The partition for events without that header. Unless set, the `key` header decides.',
  }),
};

const COMMON = {
  security: securitySetting,
  clientId: setting.string('client.id', { default: 'millrace', doc: "For the brokers' logs and quotas." }),
  requestTimeoutMs: int('request.timeout.ms', 30_000, 'How long an answer may take.', 1, 2 ** 29),
  connectTimeoutMs: int('socket.connection.setup.timeout.ms', 10_000, 'How long connecting may take.'),
  metadataAgeMs: int('metadata.max.age.ms', 300_000, 'How often new topics and partitions are looked for.', 0),
};

const PRODUCER = {
  ...COMMON,
  acks: setting.choice('acks', ['all', '-1', '1', '0'], {
    optional: true,
    doc: 'Which replicas must have a record; `all` unless set. 0 counts as 1. Also read as `requiredAcks`.',
  }),
  compression: setting.choice('compression.type', CODECS, { default: 'none', doc: 'The codec of record batches.' }),
  batchBytes: int('batch.size', 256 << 10, 'The most bytes in a record batch, before compression.', 0),
  maxRequestBytes: int('max.request.size', 1 << 20, 'A larger record goes to the dead-letter directory.'),
  maxInFlight: setting.int('max.in.flight.requests.per.connection', {
    optional: true,
    min: 1,
    doc: '5 unless set. Without idempotence it is 1 for events whose partition is fixed, as a retry could change their order.',
  }),
  idempotence: setting.boolean('enable.idempotence', {
    optional: true,
    doc: 'Lets brokers drop a batch that is sent again. Unless set, on if `acks` is `all` and the cluster allows it.',
  }),
  deliveryTimeoutMs: int(
    'delivery.timeout.ms',
    120_000,
    'How long a batch whose answer was lost is sent again before the delivery fails, which may repeat it.',
    0,
  ),
};

const TRANSACTIONS = {
  transactionalId: setting.string('transactional.id', {
    optional: true,
    doc: "Writes in transactions, so that a crash repeats nothing. The host's, agent's and sink's names are added to it.",
  }),
  transactionTimeoutMs: int(
    'transaction.timeout.ms',
    60_000,
    'When the brokers abort the transaction of a dead agent.',
  ),
};

const ASSIGNORS: Record<string, AssignorName> = { RangeAssignor: 'range', RoundRobinAssignor: 'roundrobin' };

const CONSUMER = {
  ...COMMON,
  groupId: setting.string('group.id', { optional: true, doc: '`flume` unless set. Also read as `groupId`.' }),
  offsetReset: setting.choice('auto.offset.reset', ['earliest', 'latest', 'none'], {
    optional: true,
    doc: 'Where a group without an offset starts: a source at `latest`, a channel at `earliest`, unless set.',
  }),
  isolation: setting.choice('isolation.level', ['read_uncommitted', 'read_committed'], {
    default: 'read_uncommitted',
    doc: 'Whether records of open and aborted transactions are read.',
  }),
  assignors: setting.custom(
    'partition.assignment.strategy',
    'list',
    { default: 'RangeAssignor, RoundRobinAssignor', doc: 'Either or both, in order of preference.' },
    (text, scope, key): AssignorName[] => {
      const known = text.split(',').flatMap((name) => ASSIGNORS[name.trim().replace(/.*\./, '')] ?? []);
      if (known.length > 0) return [...new Set(known)];
      scope.warn(key, 'has no effect: RangeAssignor and RoundRobinAssignor are offered instead.');
      return Object.values(ASSIGNORS);
    },
  ),
  sessionTimeoutMs: int('session.timeout.ms', 10_000, 'How long after a member dies the others take over.'),
  heartbeatMs: int('heartbeat.interval.ms', 3000, 'At most a third of the session timeout.'),
  rebalanceTimeoutMs: int('max.poll.interval.ms', 300_000, 'How long a rebalance waits for members.', 1, 2 ** 30),
  maxWaitMs: int('fetch.max.wait.ms', 500, 'How long a broker may wait for records.', 0, 2 ** 29),
  minBytes: int('fetch.min.bytes', 1, 'How many bytes it waits for.', 0),
  maxBytes: int('fetch.max.bytes', 8 << 20, 'The size of an answer; at most 128 MiB is asked for.', 0),
  partitionBytes: int('max.partition.fetch.bytes', 1 << 20, 'The same for each partition.', 0),
  mayCreateTopics: setting.boolean('allow.auto.create.topics', { default: true, doc: 'If the broker allows it.' }),
  checksCrcs: setting.boolean('check.crcs', { default: true, doc: 'Verify the checksum of each record batch.' }),
};

export type ClientSettings = Values<typeof COMMON> & { readonly servers: Servers };
export type ProducerSettings = ClientSettings & Omit<Values<typeof PRODUCER>, 'acks'> & { readonly acks: number };
export type ConsumerSettings = ClientSettings &
  Values<typeof CONSUMER> & {
    readonly groupId: string;
    readonly offsetReset: 'earliest' | 'latest' | 'none';
    readonly isResetChosen: boolean;
    readonly readCommitted: boolean;
    /** Where an old Flume may have left the group's offsets. */
    readonly oldOffsets: Ensemble | undefined;
  };

/** Properties under `prefix`. Each that is not among them is named in a warning. */
function properties<S extends Settings, T>(
  prefix: string,
  settings: S,
  finish: (values: Values<S>, component: Scope) => T | Promise<T>,
): Setting<T> {
  const { docs } = setting.group(settings);
  const known = docs.flatMap(({ key }) => key.split(', '));
  return {
    docs: docs.map((row) => ({ ...row, key: row.key.replace(/^|(?<=, )/g, prefix) })),
    async read(component) {
      const scope = component.under(prefix);
      const values = await scope.read(settings);
      for (const key of scope.keys().filter((key) => !known.includes(key) && !/^(ssl|sasl|security)\./.test(key))) {
        // That was Kafka 0.8's wait for records, and its usual value would break any other timeout.
        const advice = key === 'timeout.ms' ? '' : didYouMean(key, known);
        if (scope.get(key) !== undefined) scope.warn(key, `has no effect.${advice}`);
      }
      return finish(values, component);
    },
  };
}

function finishProducer<V extends Values<typeof PRODUCER> & { readonly transactionalId?: string }>(
  values: V,
  scope: Scope,
): Omit<V, 'acks'> & { readonly acks: number } {
  const older = scope.get('requiredAcks');
  const [key, acks = 'all'] = values.acks ? ['kafka.producer.acks', values.acks] : ['requiredAcks', older];
  if (!['all', '-1', '1', '0'].includes(acks)) scope.error(key, `must be all, -1, 1 or 0, not "${acks}".`);
  if (acks === '0') scope.warn(key, 'is 0, but 1 is used: events leave the agent only when a broker has them.');
  if (values.transactionalId && values.idempotence === false)
    scope.error('kafka.producer.enable.idempotence', 'cannot be false with a transactional.id.');
  if (acks !== '0' && acks !== '1') return { ...values, acks: -1 };
  if (values.transactionalId || values.idempotence)
    scope.error(
      key,
      `must be all with ${values.transactionalId ? 'a transactional.id' : 'enable.idempotence = true'}.`,
    );
  return { ...values, acks: 1, idempotence: false };
}

export const producerSetting: Setting<Omit<ProducerSettings, 'servers'>> = properties(
  'kafka.producer.',
  PRODUCER,
  finishProducer,
);

export const transactionalProducerSetting: Setting<Omit<ProducerSettings, 'servers'> & Values<typeof TRANSACTIONS>> =
  properties('kafka.producer.', { ...PRODUCER, ...TRANSACTIONS }, finishProducer);

export function consumerSetting(
  defaultReset: (scope: Scope) => 'earliest' | 'latest',
): Setting<Omit<ConsumerSettings, 'servers'>> {
  return properties('kafka.consumer.', CONSUMER, async (values, scope) => {
    const [olderGroupId = 'flume', fallback] = [scope.get('groupId'), defaultReset(scope)];
    return {
      ...values,
      groupId: values.groupId ?? olderGroupId,
      offsetReset: values.offsetReset ?? fallback,
      isResetChosen: values.offsetReset !== undefined,
      readCommitted: values.isolation === 'read_committed',
      oldOffsets: (await migratesOffsets.read(scope)) ? await zookeeperConnect.read(scope) : undefined,
      heartbeatMs: Math.min(values.heartbeatMs, values.sessionTimeoutMs / 3),
      maxBytes: Math.min(values.maxBytes, MAX_FETCH_BYTES),
    };
  });
}
