// The http sink's batches beside Fluent Bit's http output: a file to a server that only counts records.
//   node dist/bench/batched-http.js [--fluent-bit PROGRAM] [--events N] [--runs N] [--batch-size N] [--logs DIR] [lines|array|gzip]
// Fluent Bit has no format of plain lines. It sends each as {"log":"..."}, so `array` is the closest match.
import { gunzipSync } from 'node:zlib';
import { sum } from '../native-free/collections/lists.ts';
import { JsonFinder } from '../native-free/text/json/finder.ts';
import { LineSplitter } from '../src/event/lines.ts';
import type { AgentConfig } from '../src/workloads/workload.ts';
import { deliveryRace, printRaces } from './fluent-bit-race.ts';

const splitter = new LineSplitter();
const linesIn = (chunks: Buffer[]): number => sum(chunks, (chunk) => splitter.complete(chunk).count);

let elements = 0;
const finder = new JsonFinder();
finder.want([]).others().watcher = { notice: () => elements++ };

/** With `JSON.parse`, the server would be slower than either program. */
function elementsIn(chunks: Buffer[]): number {
  const text = Buffer.concat([...chunks, Buffer.from('\n')]);
  elements = 0;
  if (!finder.find(text, 0, text.length - 1)) throw new Error('a request is not JSON');
  return elements;
}

const race = (sink: AgentConfig, output: string[], recordsIn: (chunks: Buffer[]) => number) => (input: string) =>
  deliveryRace(input, {
    sink: { type: 'http', ...sink },
    output: ['name http', 'json_date_key false', 'log_response_payload false', ...output],
    recordsIn,
  });

await printRaces('HTTP', {
  lines: race({ batchFormat: 'lines' }, ['format json_lines'], linesIn),
  array: race({ batchFormat: 'json_array' }, ['format json'], elementsIn),
  gzip: race({ batchFormat: 'lines', compression: 'gzip' }, ['format json_lines', 'compress gzip'], (chunks) =>
    linesIn([gunzipSync(Buffer.concat(chunks))]),
  ),
});
