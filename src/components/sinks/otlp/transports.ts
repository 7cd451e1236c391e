// Carries an encoded request to the receiver.
import type { BatchedRequest } from '../../../engines/batched-request/index.ts';
import { GRPC_PATH, HTTP_PATH } from '../../../formats/otlp/schema.ts';
import { HttpClient } from '../../../net/http-client.ts';
import { tlsOptionsOf } from '../../../net/tls/connect.ts';
import type { Tls } from '../../../net/tls/settings.ts';
import { grpcReply, httpReply, MAX_RESPONSE_BYTES, type Reply } from './replies.ts';

const CONNECT_TIMEOUT_MS = 10_000;

export interface TransportSettings {
  readonly endpoint: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly tls: Tls;
}

export interface Transport {
  send(request: BatchedRequest): Promise<Reply>;
  close(): void;
}

export async function httpTransport(settings: TransportSettings, contentType: string): Promise<Transport> {
  const url = new URL(settings.endpoint);
  if (url.pathname === '/') url.pathname = HTTP_PATH;
  const client = await HttpClient.create({
    connectTimeoutMs: Math.min(CONNECT_TIMEOUT_MS, settings.timeoutMs),
    requestTimeoutMs: settings.timeoutMs,
    maxResponseBytes: MAX_RESPONSE_BYTES,
    tls: settings.tls,
  });
  const plain = { ...settings.headers, 'content-type': contentType };
  const gzipped = { ...plain, 'content-encoding': 'gzip' };
  return {
    send: async ({ body, isGzipped }) =>
      httpReply(await client.send({ method: 'POST', url, headers: isGzipped ? gzipped : plain, body })),
    close: () => client.close(),
  };
}

export async function grpcTransport({ endpoint, headers, timeoutMs, tls }: TransportSettings): Promise<Transport> {
  const { GrpcClient } = await import('../../../net/grpc-client.ts');
  const { origin, protocol } = new URL(endpoint);
  const client = new GrpcClient({
    origin,
    tls: protocol === 'https:' ? await tlsOptionsOf(tls) : undefined,
    headers,
    timeoutMs,
    maxResponseBytes: MAX_RESPONSE_BYTES,
  });
  return {
    send: async ({ body, isGzipped }) => grpcReply(await client.call(GRPC_PATH, body, isGzipped)),
    close: () => client.close(),
  };
}
