import { defineChannel } from '../component/channel.ts';
import {
  checkTransactionCapacity,
  defaultByteCapacity,
  keepAliveSetting,
  transactionCapacitySetting,
} from '../config/channel-settings.ts';
import { setting } from '../config/settings.ts';

export default defineChannel({
  type: 'memory',
  aliases: ['org.apache.flume.channel.MemoryChannel'],
  summary: 'Holds events in shared memory. Memory use follows the backlog, not `capacity`.',
  settings: {
    capacity: setting.int('capacity', { default: 100, min: 1, doc: 'The most events it holds.' }),
    transactionCapacity: transactionCapacitySetting(100),
    keepAliveSeconds: keepAliveSetting,
    byteCapacity: setting.int('byteCapacity', {
      optional: true,
      min: 0,
      doc: "The most bytes it holds. Unset or 0: a quarter of the machine's or container's memory, up to 1 GiB. Never above 1.75 GiB.",
    }),
    headerPercentage: setting.int('byteCapacityBufferPercentage', {
      default: 20,
      min: 0,
      max: 99,
      doc: 'The share of `byteCapacity` that is set aside for headers; bodies may fill the rest.',
    }),
  },
  check: checkTransactionCapacity,
  limits: ({ capacity, transactionCapacity, keepAliveSeconds, byteCapacity, headerPercentage }) => ({
    capacity,
    transactionCapacity: Math.min(transactionCapacity, capacity),
    keepAliveMs: keepAliveSeconds * 1000,
    byteLimit: Math.ceil((byteCapacity || defaultByteCapacity()) * (1 - headerPercentage / 100)),
    durable: false,
  }),
});
