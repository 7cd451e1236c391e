import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPLogExporter as GrpcExporter } from '@opentelemetry/exporter-logs-otlp-grpc';
import { OTLPLogExporter as JsonExporter } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { LoggerProvider } from '@opentelemetry/sdk-logs';
import { framePrefix } from '#src/net/grpc.js';
import { writeSelfSigned } from '#src/workloads/loopback.js';
import { numbered, until } from '../support/agent.js';
import { brokenSink } from '../support/channel-contract.js';
import { Feeder } from '../support/feeding.js';
import { fileChannel } from '../support/hdfs-sink.js';
import { HOST, listening } from '../support/network.js';
import * as otlp from '../support/otlp.js';

const { decode, encode, postLogs, textRequest } = otlp;
const SOURCE = { type: 'otlp' };
const JSON_TYPE = { 'content-type': 'application/json' };
const urlOf = (port, scheme = 'http') => `${scheme}://${HOST}:${port}`;
const bodiesOf = (records) => records.map(({ body }) => body.stringValue);

/** Resolves to the SDK's result: code 0 is success. */
function exportWith(exporter, records) {
  return new Promise((resolve) => exporter.export(records, resolve)).finally(() => exporter.shutdown());
}

function sdkRecords() {
  const records = [];
  const provider = new LoggerProvider({
    resource: resourceFromAttributes({ 'service.name': 'shop', 'process.pid': 7 }),
    processors: [{ onEmit: (record) => records.push(record) }],
  });
  const span = { traceId: '0af7651916cd43dd8448eb211c80319c', spanId: 'b7ad6b7169203331', traceFlags: 1 };
  provider.getLogger('cart', '1.2', { schemaUrl: 'schema' }).emit({
    timestamp: [1_700_000_000, 123_456_789],
    severityNumber: 17,
    severityText: 'ERROR',
    body: 'päid\nin full',
    attributes: { status: 500, ratio: 0.5, isRetry: true, tags: ['a', 'b'], id: '42' },
    context: trace.setSpanContext(ROOT_CONTEXT, span),
  });
  provider.getLogger('stock').emit({ body: { left: 3, of: { name: 'tea' } } });
  return records;
}

/** Resolves to the trailers. */
async function grpcCall(t, port, body, path = otlp.GRPC_PATH) {
  const session = connect(urlOf(port)).on('error', () => {});
  t.after(() => session.destroy());
  const stream = session.request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc' });
  const [trailers] = await once(stream.end(body).resume(), 'trailers');
  return `${trailers['grpc-status']} ${decodeURIComponent(trailers['grpc-message'])}`;
}

describe('OpenTelemetry', { concurrency: 3 }, () => {
  test('what the SDK sends, in each protocol, leaves the sink unchanged after a file channel and a kill', async (t) => {
    const records = sdkRecords();
    const direct = await otlp.httpReceiver(t);
    await exportWith(new ProtobufExporter({ url: `${direct.url}/v1/logs` }), records);
    assert.equal(direct.records[0].timeUnixNano, '1700000000123456789');

    const site = new Feeder(t);
    const channel = fileChannel(site);
    const { port, agent } = await listening(t, SOURCE, { site, channel, sink: brokenSink(site).sink });
    for (const compression of ['none', 'gzip']) {
      for (const Exporter of [ProtobufExporter, JsonExporter, GrpcExporter]) {
        const url = urlOf(port) + (Exporter === GrpcExporter ? '' : '/v1/logs');
        assert.deepEqual(await exportWith(new Exporter({ url, compression }), records), { code: 0 });
      }
    }
    await agent.kill();
    const receiver = await otlp.grpcReceiver(t);
    const sink = {
      type: 'otlp',
      endpoint: urlOf(receiver.port),
      protocol: 'grpc',
      compression: 'gzip',
      maxRequests: 1,
    };
    await listening(t, SOURCE, { site, channel, sink: { ...sink, 'headers.X-Tenant': 'blue' } });
    await site.until(() => receiver.records.length >= 12);
    assert.deepEqual(receiver.records, Array(6).fill(direct.records).flat());
    assert.deepEqual(receiver.calls[0].metadata.get('x-tenant'), ['blue']);
  });

  test('one port serves HTTP and gRPC over TLS, and the sink speaks each', async (t) => {
    const site = new Feeder(t);
    const { keystore, truststore } = await writeSelfSigned(site.dir);
    const { port, site: collector } = await listening(t, { ...SOURCE, ssl: true, keystore });
    const config = { ...site.flow({ type: 'null' }), sinks: 'k1 k2 k3', channels: 'c1 c2 c3' };
    ['grpc', 'http/json', 'http/protobuf'].forEach((protocol, at) => {
      const sink = { type: 'otlp', endpoint: urlOf(port, 'https'), protocol, truststore, channel: `c${at + 1}` };
      for (const [key, value] of Object.entries(sink)) config[`sinks.k${at + 1}.${key}`] = value;
      config[`channels.c${at + 1}.type`] = 'memory';
    });
    const agent = await site.start({ ...config, 'sources.r1.channels': 'c1 c2 c3' });
    site.feed(['hello']);
    assert.deepEqual(await collector.awaitLines(3), ['hello', 'hello', 'hello']);
    await agent.stop();
  });

  test('the source refuses what is past its limits or is not OTLP, in the words of each protocol', async (t) => {
    const { port, site, agent } = await listening(t, { ...SOURCE, 'max-request-bytes': 600_000 });
    const refusal = async (...request) => {
      const response = await postLogs(port, ...request);
      const body = Buffer.from(await response.arrayBuffer());
      const isJson = response.headers.get('content-type') === 'application/json';
      return `${response.status} ${(isJson ? JSON.parse(body) : decode('Status', body)).message}`;
    };
    const nested = (depth) => {
      const body = `${'{"arrayValue":{"values":['.repeat(depth - 1)}{}${']}}'.repeat(depth - 1)}`;
      return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":${body}}]}]}]}`;
    };
    const large = Buffer.alloc(600_001);
    const wide = otlp.requestOf([{ attributes: Array(1025).fill({}) }]);
    assert.match(await refusal('hello'), /^400 the body is not valid OTLP/);
    assert.match(await refusal('{', JSON_TYPE), /^400 .*JSON/);
    assert.match(await refusal(nested(65), JSON_TYPE), /^400 .*nested more than 64 deep/);
    assert.match(await refusal(nested(10_000), JSON_TYPE), /^400 .*nested more than 64 deep/);
    assert.match(await refusal(large), /^413 .*max-request-bytes/);
    assert.match(await refusal(gzipSync(large), { 'content-encoding': 'gzip' }), /^413 .*max-request-bytes/);
    assert.match(await refusal(encode('Request', wide)), /^413 .*1024 attributes/);
    assert.match(await refusal('', { 'content-type': 'text/plain' }), /^415 /);
    assert.match(await refusal('', {}, '/v1/traces'), /^404 .*only logs/);
    assert.match(await grpcCall(t, port, 'hello'), /^3 .*not one gRPC message/);
    assert.match(await grpcCall(t, port, large), /^8 .*max-request-bytes/);
    assert.match(await grpcCall(t, port, Buffer.alloc(5), '/Other/Export'), /^12 /);
    assert.equal((await postLogs(port, '')).status, 200);
    assert.deepEqual(await (await postLogs(port, nested(64), JSON_TYPE)).json(), {});
    await agent.stop();
    assert.deepEqual(site.lines(), [`${'['.repeat(63)}null${']'.repeat(63)}`]);
  });

  test('large requests that come at once, plain, in gzip and over gRPC, are each stored whole', async (t) => {
    const site = new Feeder(t);
    const { sink, mend, directory } = brokenSink(site);
    mend();
    const { port, agent } = await listening(t, SOURCE, { site, sink });
    const lines = numbered(1, 480).map((line) => line.padEnd(2000, line));
    const send = [
      async (request) => (await postLogs(port, request)).ok,
      async (request) => (await postLogs(port, gzipSync(request), { 'content-encoding': 'gzip' })).ok,
      async (request) =>
        /^0/.test(await grpcCall(t, port, Buffer.concat([framePrefix(request.length, false), request]))),
    ];
    const requestAt = (at) => encode('Request', textRequest(lines.slice(80 * at, 80 * (at + 1))));
    const answers = await Promise.all([...send, ...send].map((each, at) => each(requestAt(at))));
    assert.deepEqual(answers, Array(6).fill(true));
    await agent.stop();
    assert.deepEqual(site.lines(directory).sort(), lines.sort());
  });

  test('a request larger than the channel is refused while that is full, and its repeat stores nothing twice', async (t) => {
    const site = new Feeder(t);
    const { sink, mend, directory } = brokenSink(site);
    const channel = { capacity: 10, transactionCapacity: 5, 'keep-alive': 0 };
    const { port, agent } = await listening(t, SOURCE, { site, channel, sink });
    const request = encode('Request', textRequest(numbered(1, 23)));
    assert.equal((await postLogs(port, request)).status, 503);
    const one = encode('Request', textRequest(['refused']));
    assert.match(await grpcCall(t, port, Buffer.concat([Buffer.from([0, 0, 0, 0, one.length]), one])), /^14 /);
    mend();
    await until(async () => (await postLogs(port, request)).status === 200);
    await agent.stop();
    assert.deepEqual(site.lines(directory), numbered(1, 23));
  });

  /** Each line names the answer that its first request gets. */
  async function throughSink(t, receiver, settings, lines) {
    const site = new Feeder(t);
    const sink = { type: 'otlp', endpoint: urlOf(receiver.port), batchSize: 2, maxRequests: 1, ...settings };
    site.feed([...lines.flatMap((line) => [line, `after ${line}`]), 'end']);
    const agent = await site.start(site.flow(sink));
    await site.until(() => bodiesOf(receiver.records).includes('end'));
    const { k1 } = await agent.stop();
    const delivered = bodiesOf(receiver.records).filter((body) => !/^(after|end)/.test(body));
    return { delivered, dead: site.deadLetters().map(({ body }) => body), counters: k1, log: agent.log };
  }

  /** Answers each line as `answers` says: once, or always if the line is `bad`. */
  function judging(answers) {
    const seen = new Set();
    return (records, grpc) => {
      const [line] = bodiesOf(records);
      if (line !== 'bad' && seen.has(line)) return undefined;
      seen.add(line);
      return answers[line]?.(grpc);
    };
  }

  const partialSuccess = { rejectedLogRecords: 1, errorMessage: 'too old' };

  test('over HTTP the sink repeats only what the specification allows', async (t) => {
    const answers = {
      429: () => [429, { 'retry-after': '0' }],
      502: () => [502],
      500: () => [500, {}, encode('Status', { message: 'broken' })],
      bad: () => [400],
      partial: () => [200, {}, encode('Response', { partialSuccess })],
    };
    const receiver = await otlp.httpReceiver(t, judging(answers));
    const result = await throughSink(t, receiver, { compression: 'gzip' }, Object.keys(answers));
    assert.deepEqual(result.delivered, ['429', '502', 'partial']);
    assert.deepEqual(result.dead, ['500', 'after 500', 'bad']);
    assert.equal(result.counters.RecordRejectedCount, 1);
    assert.match(result.log, /rejected 1 of 2 records: too old/);
    assert.equal(receiver.requests[0].path, '/v1/logs');
  });

  test('and so it does over gRPC', async (t) => {
    const delay = encode('RetryInfo', { retryDelay: { nanos: 1e6 } });
    const details = [{ typeUrl: 'type.googleapis.com/google.rpc.RetryInfo', value: delay }];
    const answers = {
      unavailable: () => [{ code: 14 }],
      throttled({ Metadata }) {
        const metadata = new Metadata();
        metadata.set('grpc-status-details-bin', encode('Status', { code: 8, details }));
        return [{ code: 8, metadata }];
      },
      internal: () => [{ code: 13, details: 'broken' }],
      bad: () => [{ code: 8 }],
      partial: () => [null, { partialSuccess }],
    };
    const receiver = await otlp.grpcReceiver(t, judging(answers));
    const result = await throughSink(t, receiver, { protocol: 'grpc' }, Object.keys(answers));
    assert.deepEqual(result.delivered, ['unavailable', 'throttled', 'partial']);
    assert.deepEqual(result.dead, ['internal', 'after internal', 'bad']);
    assert.equal(result.counters.RecordRejectedCount, 1);
  });
});
