// OpenTelemetry logs into an agent, and out of one.
import { UserError } from '../errors.ts';
import { batchOf, type EventInit } from '../event/index.ts';
import { HEADER } from '../formats/otlp/headers.ts';
import { jsonOfProtobuf } from '../formats/otlp/messages.ts';
import { RequestEncoder } from '../formats/otlp/request-encoder.ts';
import { GRPC_PATH, HTTP_PATH, JSON_TYPE, PROTOBUF_TYPE, REQUEST } from '../formats/otlp/schema.ts';
import { GrpcClient } from '../net/grpc-client.ts';
import { HttpClient } from '../net/http-client.ts';
import { listening } from './listening.ts';
import { freePort, LOOPBACK } from './loopback.ts';
import { asTailed, fileRoll, memoryChannel, oneFlow, taildir } from './parts.ts';
import { encodeInput, type Sender, type Target } from './senders.ts';
import type { Workload } from './workload.ts';

type Protocol = 'http/protobuf' | 'http/json' | 'grpc';

/** As OpenTelemetry's SDKs send by default. */
const RECORDS_PER_REQUEST = 512;
const REQUESTS_AT_ONCE = 4;
const RECORDS_PER_TRACE = 4;
const TIMEOUT_MS = 60_000;
const START_MS = 1.7e12;

/** An event that becomes a record with two times, a severity, a scope, trace ids and two attributes. */
function eventOf(line: string, number: number): EventInit {
  const spanId = (Math.imul(1 + Math.floor(number / RECORDS_PER_TRACE), 2654435761) >>> 0)
    .toString(16)
    .padStart(16, 'a');
  const headers = {
    [HEADER.time]: String(START_MS + number),
    [HEADER.severityText]: number % 8 === 0 ? 'WARN' : 'INFO',
    [HEADER.scopeName]: 'cart',
    [HEADER.traceId]: spanId + spanId,
    [HEADER.spanId]: spanId,
    [HEADER.types]: '[["status","int"]]',
    status: number % 8 === 0 ? '404' : '200',
    thread: `worker-${number & 7}`,
  };
  return { headers, body: Buffer.from(line, 'latin1') };
}

/** `send` resolves to whether the request was accepted. */
async function clientOf({ port }: Target, protocol: Protocol) {
  const origin = `http://${LOOPBACK}:${port}`;
  if (protocol === 'grpc') {
    const client = new GrpcClient({ origin, tls: undefined, headers: {}, timeoutMs: TIMEOUT_MS, maxResponseBytes: 0 });
    return { client, send: async (body: Buffer) => (await client.call(GRPC_PATH, body, false)).status === 'OK' };
  }
  const client = await HttpClient.create({ connectTimeoutMs: TIMEOUT_MS, requestTimeoutMs: TIMEOUT_MS });
  const headers = { 'content-type': protocol === 'http/json' ? JSON_TYPE : PROTOBUF_TYPE };
  const request = { method: 'POST', url: new URL(HTTP_PATH, origin), headers };
  return { client, send: async (body: Buffer) => (await client.send({ ...request, body })).status < 300 };
}

export async function otlpSender(target: Target, input: string, protocol: Protocol): Promise<Sender> {
  const encoder = new RequestEncoder(new Map([['host.name', 'web-1']]), 'shop');
  let number = 0;
  const requests = await encodeInput(input, RECORDS_PER_REQUEST, (lines) => {
    const protobuf = encoder.encode([batchOf(lines.map((line) => eventOf(line, number++)))], START_MS);
    return (protocol === 'http/json' ? jsonOfProtobuf(REQUEST, protobuf) : protobuf).toString('latin1');
  });
  // Loads the client's code before the clock starts.
  (await clientOf(target, protocol)).client.close();
  return async () => {
    const { client, send } = await clientOf(target, protocol);
    const unsent = requests.values();
    const converse = async (): Promise<void> => {
      for (const request of unsent) if (!(await send(request))) throw new UserError('A request was refused.');
    };
    await Promise.all(Array.from({ length: REQUESTS_AT_ONCE }, converse)).finally(() => client.close());
  };
}

function inward(protocol: Protocol): Workload {
  return listening(
    {
      summary: `otlp over ${protocol}, ${RECORDS_PER_REQUEST} records a request`,
      source: { type: 'otlp', bind: LOOPBACK },
      sender: (target, { input }) => otlpSender(target, input, protocol),
      unordered: true,
    },
    'plain',
  );
}

function outward(protocol: Protocol): Workload {
  return {
    summary: `tail, the otlp sink over ${protocol}, and the otlp source of a second agent`,
    async prepare(setup) {
      const port = await freePort();
      const sink = { type: 'otlp', endpoint: `http://${LOOPBACK}:${port}`, protocol, batchSize: setup.batchSize };
      const collector = oneFlow({ type: 'otlp', bind: LOOPBACK, port }, memoryChannel(setup), fileRoll(setup));
      const a1 = oneFlow(taildir(setup), memoryChannel(setup), sink);
      return { agents: { collector, a1 }, expect: asTailed, unordered: true };
    },
  };
}

export const OTLP_WORKLOADS: Readonly<Record<string, Workload>> = {
  'otlp-in': inward('http/protobuf'),
  'otlp-in-grpc': inward('grpc'),
  'otlp-in-json': inward('http/json'),
  'otlp-out': outward('http/protobuf'),
  'otlp-out-grpc': outward('grpc'),
};
