// A deserializer: each record is its length, as four bytes, big-endian, and then that many bytes.
import { readSync } from 'node:fs';
import { BatchBuilder, defineDeserializer } from 'millrace';

const WINDOW_BYTES = 1 << 20;

export default defineDeserializer({
  type: 'length-prefixed',
  summary: 'Reads records of up to 1 MiB that start with their length.',
  settings: {},
  create() {
    const window = Buffer.alloc(WINDOW_BYTES);
    const builder = new BatchBuilder();
    return {
      open: ({ fd }) => ({
        read(offset, complete) {
          const size = readSync(fd, window, 0, WINDOW_BYTES, offset);
          let at = 0;
          while (at + 4 <= size && at + 4 + window.readUInt32BE(at) <= size) {
            const end = at + 4 + window.readUInt32BE(at);
            builder.addBody(window, at + 4, end);
            at = end;
          }
          if (at > 0) return { batch: builder.finish(), end: offset + at };
          if (size === WINDOW_BYTES || (size > 0 && complete))
            throw new Error(`the record at ${offset} is too long or cut short`);
          return undefined;
        },
      }),
    };
  },
});
