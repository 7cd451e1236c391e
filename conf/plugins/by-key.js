// A selector: events with the same value in a header always go to the same channel.
import { crc32 } from 'node:zlib';
import { defineSelector, routeEach, setting } from 'millrace';

export default defineSelector({
  type: 'by-key',
  summary: 'Shards events by a header.',
  settings: { header: setting.string('header', { doc: 'The header to shard by.' }) },
  create({ header }, context) {
    const { channels } = context;
    return routeEach(context, ({ headers }) => channels[crc32(headers[header] ?? '') % channels.length]);
  },
});
