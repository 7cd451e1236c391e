// Where reading starts in each partition, and the commits that record how far it is safe.
import { randomUUID } from 'node:crypto';
import { groupBy } from '../../../native-free/collections.ts';
import type { Context } from '../../component/context.ts';
import type { Cluster } from './cluster.ts';
import { throwIfRefused } from './errors.ts';
import type { Group } from './group.ts';
import { byName, byTopic, ListOffsets, nameOf, type TopicPartition } from './messages.ts';
import { Position } from './position.ts';
import type { ConsumerSettings } from './settings.ts';

const ENDS = { earliest: -2, latest: -1 } as const;

/** An offset that a channel stored with its events, and the run of the consumer that had read them. */
export type Bookmark = readonly [offset: number, runId: string];

export class Offsets {
  /** Goes with every commit, so that a later run can tell whether anyone else has moved the offset since. */
  readonly runId: string = randomUUID();
  readonly #cluster: Cluster;
  readonly #group: Group;
  readonly #settings: ConsumerSettings;
  readonly #context: Context;
  readonly #bookmarks: ReadonlyMap<string, Bookmark>;
  /** They outlive an assignment: what was handed on is still on its way, and need not be read again. */
  #positions = new Map<string, Position>();

  constructor(
    cluster: Cluster,
    group: Group,
    settings: ConsumerSettings,
    bookmarks: ReadonlyMap<string, Bookmark>,
    context: Context,
  ) {
    this.#cluster = cluster;
    this.#group = group;
    this.#settings = settings;
    this.#bookmarks = bookmarks;
    this.#context = context;
  }

  /** Whether all that was handed on is safe. */
  get isSettled(): boolean {
    return [...this.#positions.values()].every(({ safe, next }) => safe >= next);
  }

  /** The start is committed too. Otherwise a crash before the first commit would skip to a later end. */
  async adopt(partitions: readonly TopicPartition[]): Promise<Position[]> {
    const positions = new Map<string, Position>();
    const unknown: TopicPartition[] = [];
    const committed = partitions.length > 0 ? await this.#group.committed(partitions) : [];
    for (const [index, partition] of partitions.entries()) {
      const name = nameOf(partition);
      const { offset, metadata } = committed[index];
      const own = this.#positions.get(name);
      const [marked, markedBy] = this.#bookmarks.get(name) ?? [];
      if (own && offset <= own.next) {
        own.safe = Math.max(own.safe, offset);
        own.committed = -1;
        positions.set(name, own);
      } else if (offset < 0) unknown.push(partition);
      else
        positions.set(name, new Position(partition, Math.max(offset, markedBy === metadata ? (marked as number) : 0)));
    }
    for (const position of await this.#atEnd(unknown, this.#settings.offsetReset))
      positions.set(nameOf(position), position);
    this.#positions = positions;
    await this.commit();
    return [...positions.values()];
  }

  /** If retention has overtaken the reader, what is left is read, unless the config asks for something else. */
  async reset(lost: Position, offset: number): Promise<Position> {
    const { offsetReset, isResetChosen } = this.#settings;
    const [oldest] = await this.#atEnd([lost], 'earliest');
    const [position] = oldest.next > offset && !isResetChosen ? [oldest] : await this.#atEnd([lost], offsetReset);
    this.#context.log.warn(`${nameOf(lost)} no longer has the offset ${offset}; reading goes on at ${position.next}.`);
    if (this.#positions.get(nameOf(lost)) === lost) this.#positions.set(nameOf(lost), position);
    return position;
  }

  async commit(): Promise<void> {
    const moved = [...this.#positions.values()].filter(({ safe, committed }) => safe !== committed);
    if (moved.length === 0) return;
    const startedAtMs = Date.now();
    const offsets = moved.map(({ topic, partition, safe }) => ({
      topic,
      partition,
      offset: safe,
      metadata: this.runId,
    }));
    await this.#group.commit(offsets);
    for (const [index, position] of moved.entries()) position.committed = offsets[index].offset;
    this.#context.meter.counter('KafkaCommitTimer').add(Date.now() - startedAtMs);
  }

  async #atEnd(partitions: readonly TopicPartition[], end: ConsumerSettings['offsetReset']): Promise<Position[]> {
    if (partitions.length === 0) return [];
    if (end === 'none') {
      throw new Error(`${partitions.map(nameOf).join(', ')}: there is no usable offset, and auto.offset.reset is none`);
    }
    const cluster = this.#cluster;
    const described = await cluster.describe([...new Set(partitions.map(({ topic }) => topic))], false);
    const positions: Position[] = [];
    for (const [leader, led] of groupBy(partitions, (one) => cluster.leaderOf(one, described.get(one.topic)))) {
      const topics = byTopic(led, ({ partition }) => ({ partition, timestamp: ENDS[end] }));
      const request = { replicaId: -1, readCommitted: this.#settings.readCommitted, topics };
      const answers = byName((await cluster.connection(leader, 'query').request(ListOffsets, request)).topics);
      for (const partition of led) {
        const { error = -1, offset = -1 } = answers.get(nameOf(partition)) ?? {};
        throwIfRefused(error, nameOf(partition));
        positions.push(new Position(partition, offset));
      }
    }
    return positions;
  }
}
