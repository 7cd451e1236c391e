// The Kafka client's entry point. Components import it inside `create`.
import type { Context } from '../../contracts/context.ts';
import { tlsOptionsOf } from '../../net/tls/connect.ts';
import { Cluster } from './cluster.ts';
import { loadCodec } from './compression.ts';
import { Consumer, type Subscriber } from './consumer.ts';
import { Producer } from './producer.ts';
import { Idempotence } from './producer-id.ts';
import type { RecordFormat } from './record-writer.ts';
import type { Routing } from './routing.ts';
import type { ClientSettings, ConsumerSettings, ProducerSettings } from './settings.ts';
import { Transaction, type TransactionSettings } from './transaction.ts';
import { findBrokers } from './zookeeper.ts';

export { nameOf } from './messages.ts';
export type { Bookmark } from './offsets.ts';
export type { Position } from './position.ts';
export type { Chunk } from './record-reader.ts';
export type { Prepared } from './transaction.ts';
export type { Consumer, Producer, Transaction };

/** Contacts no broker, so an agent starts while the cluster is down. */
async function clusterOf(
  { security, servers, ...settings }: ClientSettings,
  mayCreateTopics: boolean,
  { log }: Context,
): Promise<Cluster> {
  const tls = await tlsOptionsOf(security.tls);
  const onThrottle = (ms: number): void =>
    log.sparingly('warn', 'quota', `A Kafka quota holds the client ${settings.clientId} back, now for ${ms} ms.`);
  const protocol = security.credentials ? (tls ? 'SASL_SSL' : 'SASL_PLAINTEXT') : tls ? 'SSL' : 'PLAINTEXT';
  const seeds = 'root' in servers ? { servers: [], findServers: () => findBrokers(servers, protocol) } : { servers };
  return new Cluster({ ...settings, ...seeds, tls, credentials: security.credentials, mayCreateTopics, onThrottle });
}

/** `onStall` is told while batches wait for a broker that has not answered. */
export async function openProducer(
  settings: ProducerSettings,
  shape: Routing & RecordFormat,
  context: Context,
  onStall?: (isStalled: boolean) => void,
): Promise<Producer> {
  const cluster = await clusterOf(settings, true, context);
  const ids = new Idempotence(cluster, settings, context.log);
  return new Producer(cluster, settings, shape, await loadCodec(settings.compression), ids, context, onStall);
}

/** What the producer sends, one take at a time, joins the transaction. */
export async function openTransactionalProducer(
  settings: TransactionSettings,
  shape: Routing & RecordFormat,
  context: Context,
): Promise<{ producer: Producer; transaction: Transaction }> {
  const cluster = await clusterOf(settings, true, context);
  const transaction = new Transaction(cluster, settings, context);
  const codec = await loadCodec(settings.compression);
  return { producer: new Producer(cluster, settings, shape, codec, transaction, context), transaction };
}

export async function openConsumer(
  settings: ConsumerSettings,
  subscriber: Subscriber,
  context: Context,
): Promise<Consumer> {
  return new Consumer(await clusterOf(settings, settings.mayCreateTopics, context), settings, subscriber, context);
}
