import { fstatSync } from 'node:fs';
import { LINE_FEED } from '../../../native-free/bytes/index.ts';
import { readAt } from '../../../native-free/files/read-at.ts';
import { setting } from '../../config/settings.ts';
import { defineDeserializer } from '../../contracts/deserializer.ts';
import { Batch } from '../../event/index.ts';

/** Small blobs are read many at a time, because each put has a fixed cost. */
const READ_BYTES = 1 << 20;

/** Makes events of the first `length` bytes. They move apart within `data`, the last first, for their line feeds. */
function divided(data: Buffer, length: number, blobBytes: number): Batch {
  const count = Math.ceil(length / blobBytes);
  const offsets = new Uint32Array(count + 1);
  for (let index = count - 1; index >= 0; index--) {
    const start = index * blobBytes;
    const end = Math.min(length, start + blobBytes);
    if (index > 0) data.copyWithin(start + index, start, end);
    data[end + index] = LINE_FEED;
    offsets[index + 1] = end + index + 1;
  }
  return new Batch(data, offsets);
}

export default defineDeserializer({
  type: 'org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder',
  aliases: ['blob'],
  summary: 'Makes one event of a whole file.',
  settings: {
    maxBytes: setting.int('maxBlobLength', {
      default: 100_000_000,
      min: 1,
      max: 130_000_000,
      ifTooLarge: 'max',
      doc: 'A larger file becomes several events.',
    }),
  },
  create: ({ maxBytes }, { log }) => ({
    open: ({ fd, path }) => ({
      read(offset, complete) {
        const left = complete ? fstatSync(fd).size - offset : 0;
        if (left <= 0) return undefined;
        if (left > maxBytes && offset === 0)
          log.warn(`${path} is larger than maxBlobLength and becomes several events.`);
        const wanted = Math.min(left, maxBytes * Math.max(1, Math.floor(READ_BYTES / maxBytes)));
        const data = Buffer.allocUnsafe(wanted + Math.ceil(wanted / maxBytes));
        const { length } = readAt(fd, data.subarray(0, wanted), offset);
        if (length === 0) return undefined;
        const offsetAfter = (count: number): number => offset + Math.min(length, count * maxBytes);
        return { batch: divided(data, length, maxBytes), end: offset + length, offsetAfter };
      },
    }),
  }),
});
