// A serializer: some headers and the body, as CSV with a heading.
import { defineSerializer, setting } from 'millrace';

const row = (cells) => `${cells.map((cell = '') => `"${cell.replaceAll('"', '""')}"`).join(',')}\n`;

export default defineSerializer({
  type: 'csv',
  summary: 'Writes events as CSV.',
  settings: { names: setting.list('headers', { default: '', doc: 'The headers that get a column.' }) },
  create: ({ names }) => ({
    startFile() {
      const rows = [row([...names, 'body'])];
      return {
        encode(batches) {
          for (const batch of batches)
            for (const { headers, body } of batch)
              rows.push(row([...names.map((name) => headers[name]), body.toString()]));
          return [Buffer.from(rows.splice(0).join(''))];
        },
      };
    },
  }),
});
