import type { Bookmark, Chunk, Consumer, Position } from '../../clients/kafka/client.ts';
import { consumerSetting, parseTopic, serversSetting } from '../../clients/kafka/settings.ts';
import { pollingBackoffSetting } from '../../config/common-settings.ts';
import { setting } from '../../config/settings.ts';
import { defineSource } from '../../contracts/source.ts';
import type { Batch } from '../../event/index.ts';
import { type NumberColumn, overlay } from '../../event/index.ts';
import { UnreadGauge } from '../../observe/gauges.ts';

/** Events that came with such a header keep it. */
function withNumbers(batch: Batch, name: string, numbers: NumberColumn): Batch {
  const own = batch.column(name);
  return batch.withColumn(name, own ? overlay(own, numbers, batch.count) : numbers);
}

export default defineSource({
  type: 'kafka',
  aliases: ['org.apache.flume.source.kafka.KafkaSource'],
  summary: 'Reads Kafka topics in a consumer group, and commits offsets once the events are safe.',
  settings: {
    servers: serversSetting,
    topics: setting.custom(
      'kafka.topics',
      'list',
      { optional: true, aliases: ['topic'], doc: 'Topics, with commas between. This or the pattern is required.' },
      (text) =>
        text
          .split(/\s*,\s*/)
          .filter(Boolean)
          .map(parseTopic),
    ),
    pattern: setting.regex('kafka.topics.regex', {
      optional: true,
      whole: true,
      doc: 'Every topic whose whole name matches; overrides the list.',
    }),
    asFlumeEvent: setting.boolean('useFlumeEventFormat', { default: false, doc: "Values are Flume's Avro event." }),
    setsTopicHeader: setting.boolean('setTopicHeader', { default: true, doc: 'Put the topic into a header.' }),
    topicHeader: setting.string('topicHeader', { default: 'topic', doc: 'The name of that header.' }),
    headerNames: setting.map('header.', { doc: '`header.NAME = OTHER` copies the Kafka header OTHER to NAME.' }),
    batching: setting.ignored(['batchSize', 'batchDurationMillis'], 'Records are passed on as soon as they arrive.'),
    backoff: pollingBackoffSetting,
    consumer: consumerSetting(() => 'latest'),
  },
  check({ topics, pattern }, scope) {
    if (!pattern && !topics?.length) scope.missing('kafka.topics');
  },
  positionOf: ({ servers, consumer, pattern, topics }) =>
    JSON.stringify([servers, consumer.groupId, String(pattern ?? topics)]),
  isBrokerClient: true,
  topicHeaderOf: ({ setsTopicHeader, topicHeader }) => (setsTopicHeader ? topicHeader : undefined),
  async create(settings, context) {
    const { nameOf, openConsumer } = await import('../../clients/kafka/client.ts');
    const { servers, asFlumeEvent, headerNames, setsTopicHeader, topicHeader } = settings;
    const unread = new UnreadGauge(context.meter, 'records');

    const receive = (chunk: Chunk, position: Position): Promise<void> => {
      unread.read(chunk.batch.count);
      let batch = withNumbers(withNumbers(chunk.batch, 'timestamp', chunk.timestamps), 'offset', chunk.offsets);
      if (setsTopicHeader) batch = batch.withDefault(topicHeader, position.topic);
      const offsetAfter = (count: number): number =>
        count < batch.count ? chunk.offsets.values[count] : chunk.nextOffset;
      return context.output.put(batch.withDefault('partition', String(position.partition)), {
        cursorAfter(count) {
          unread.holds(batch.count - count);
          const offset = offsetAfter(count);
          return { key: nameOf(position), value: [offset, consumer.runId, position.epochBefore(offset)] as Bookmark };
        },
        isBefore(count, stored) {
          const [offset, runId] = stored as Bookmark;
          return runId === position.committedBy && offsetAfter(count) <= offset;
        },
        onSafe: ({ value: [offset] }) => consumer.markSafe(position, offset),
      });
    };
    const consumer: Consumer = await openConsumer(
      { ...settings.consumer, servers },
      {
        topics: settings.pattern ?? (settings.topics as string[]),
        bookmarks: context.cursors as ReadonlyMap<string, Bookmark>,
        formatKey: 'useFlumeEventFormat',
        asFlumeEvent,
        headerNames,
        receive,
      },
      context,
    );
    void consumer.watchLag(() => unread.counted(consumer.unread));
    return { run: () => consumer.run(), close: () => consumer.close() };
  },
});
