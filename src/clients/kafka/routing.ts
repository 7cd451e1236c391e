// Which topic and partition each event goes to.

import { addTo } from '../../../native-free/collections/lists.ts';
import type { Take } from '../../contracts/take.ts';
import { ABSENT, type Batch } from '../../event/index.ts';
import { murmur2, partitionOfHash } from './partitioner.ts';
import { headerColumn, KEY_HEADER } from './record-writer.ts';

export const ANY_PARTITION = -1;

/** Some events of one batch, in order. */
export interface Run {
  readonly batch: Batch;
  readonly indices: Uint32Array;
}

export interface Routing {
  /** As the config has it. */
  readonly topic: string;
  /** One topic for the whole batch, or a way to find each event's. */
  topicOf(batch: Batch): string | ((index: number) => string);
  readonly partitionHeader: string | undefined;
  readonly defaultPartition: number | undefined;
}

export function isTopicName(name: string): boolean {
  return /^(?!\.\.?$)[\w.-]{1,249}$/.test(name);
}

let counting = new Uint32Array(0);

function everyEventOf(batch: Batch): Run {
  if (counting.length < batch.count) counting = new Uint32Array(batch.count * 2).map((_, index) => index);
  return { batch, indices: counting.subarray(0, batch.count) };
}

/** Events whose key is undefined are left out. */
function divide<Key>(
  groups: Map<Key, Run[]>,
  { batch, indices }: Run,
  keyOf: (index: number) => Key | undefined,
): void {
  const lists = new Map<Key, number[]>();
  for (let at = 0; at < indices.length; at++) {
    const key = keyOf(indices[at]);
    if (key !== undefined) addTo(lists, key, indices[at]);
  }
  for (const [key, list] of lists) addTo(groups, key, { batch, indices: new Uint32Array(list) });
}

export function rejectAll(take: Take, runs: readonly Run[], reason: string): void {
  for (const { batch, indices } of runs) for (const index of indices) take.reject(batch, index, reason);
}

export function routeToTopics(take: Take, routing: Routing): Map<string, Run[]> {
  const topics = new Map<string, Run[]>();
  for (const batch of take.batches) {
    const topicOf = routing.topicOf(batch);
    if (typeof topicOf === 'string') addTo(topics, topicOf, everyEventOf(batch));
    else divide(topics, everyEventOf(batch), topicOf);
  }
  for (const [topic, runs] of topics) {
    if (isTopicName(topic)) continue;
    rejectAll(take, runs, `${JSON.stringify(topic.slice(0, 300))} cannot be the name of a Kafka topic`);
    topics.delete(topic);
  }
  return topics;
}

/** As in Flume: the partition header, else the default partition, else the key's hash, else any. */
export function routeToPartitions(
  take: Take,
  runs: readonly Run[],
  { partitionHeader, defaultPartition }: Routing,
  partitionCount: number,
): Map<number, Run[]> {
  const partitions = new Map<number, Run[]>();
  const otherwise = defaultPartition ?? ANY_PARTITION;
  for (const run of runs) {
    const named = headerColumn(run.batch, partitionHeader);
    const keys = defaultPartition === undefined ? headerColumn(run.batch, KEY_HEADER) : undefined;
    if (!named && !keys) {
      addTo(partitions, otherwise, run);
      continue;
    }
    divide(partitions, run, (index) => {
      const text = named?.get(index);
      if (text !== undefined) {
        if (/^\+?\d{1,9}$/.test(text)) return Number(text);
        return void take.reject(run.batch, index, `the header ${partitionHeader} is not a partition number`);
      }
      if (!keys || keys.codes[index] === ABSENT) return otherwise;
      const code = keys.codes[index];
      return partitionOfHash(murmur2(keys.data, keys.offsets[code], keys.offsets[code + 1]), partitionCount);
    });
  }
  return partitions;
}
