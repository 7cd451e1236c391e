// OTLP over HTTP with protobuf, beside Fluent Bit. In: a sender to a file, clocked from the first request. Out: a file
// to a server that only counts records, clocked from the program's launch.
//   node dist/bench/otlp.js [--fluent-bit PROGRAM] [--events N] [--runs N] [--batch-size N] [--logs DIR] [in|out]

import { once } from 'node:events';
import { statSync } from 'node:fs';
import { connect } from 'node:net';
import { TAG } from '../src/formats/otlp/schema.ts';
import { WireReader } from '../src/formats/otlp/wire.ts';
import { freePort, LOOPBACK } from '../src/workloads/loopback.ts';
import { otlpSender } from '../src/workloads/otlp.ts';
import { awaitOutput } from '../src/workloads/output.ts';
import { fileRoll, memoryChannel, oneFlow } from '../src/workloads/parts.ts';
import { deliveryRace, printRaces, type Race, until } from './fluent-bit-race.ts';

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  return once(socket, 'connect').then(
    () => Boolean(socket.end()),
    () => false,
  );
}

async function inward(input: string): Promise<Race> {
  const port = await freePort();
  const send = await otlpSender({ port }, input, 'http/protobuf');
  return {
    agent: (setup) => oneFlow({ type: 'otlp', bind: LOOPBACK, port }, memoryChannel(setup), fileRoll(setup)),
    peer: ({ outputDir }) => [
      ['name opentelemetry', `listen ${LOOPBACK}`, `port ${port}`, 'buffer_chunk_size 1M'],
      ['name file', `path ${outputDir}`, 'file out', 'format template', 'template {log}', 'workers 1'],
    ],
    async watch({ outputDir }) {
      await until(() => isListening(port));
      const startMs = performance.now();
      const [{ lastAt }] = await Promise.all([awaitOutput(outputDir, statSync(input).size, () => {}), send()]);
      return lastAt - startMs;
    },
  };
}

/** How many fields lie at the end of this path of tags. */
function countAt([tag, ...rest]: readonly number[], reader: WireReader): number {
  let count = 0;
  for (let start = reader.next(tag); start >= 0; start = reader.next(tag))
    count += rest.length === 0 ? 1 : countAt(rest, new WireReader(reader.bytes, start, reader.at));
  return count;
}

const outward = (input: string): Promise<Race> =>
  deliveryRace(input, {
    sink: { type: 'otlp' },
    output: ['name opentelemetry'],
    recordsIn: (chunks) => countAt([TAG.resourceLogs, TAG.member, TAG.member], new WireReader(Buffer.concat(chunks))),
  });

await printRaces('OTLP', { in: inward, out: outward });
