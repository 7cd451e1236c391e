// What a receiver's answer means, by the rules of the OTLP specification.
import type { IncomingHttpHeaders } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { isGzip } from '../../../../native-free/text/byte-order-marks.ts';
import { retryAfterMs } from '../../../engines/batched-request/index.ts';
import { decodeMessage, protobufOfJson } from '../../../formats/otlp/messages.ts';
import { type Message, RESPONSE, RETRY_INFO, STATUS } from '../../../formats/otlp/schema.ts';
import { type GrpcStatus, unframed } from '../../../net/grpc.ts';
import type { GrpcAnswer } from '../../../net/grpc-client.ts';
import { type HttpResponse, redirectOf } from '../../../net/http-client.ts';

export const MAX_RESPONSE_BYTES = 4 << 20;
const QUOTED_CHARACTERS = 400;

const RETRIED_HTTP = [429, 502, 503, 504];
const BAD_DATA_HTTP = [400, 413, 422];
const RETRIED_GRPC: readonly GrpcStatus[] = [
  'CANCELLED',
  'DEADLINE_EXCEEDED',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNAVAILABLE',
  'DATA_LOSS',
];

export type Reply =
  /** With a partial success, `rejected` or `message` is set. */
  | { readonly kind: 'accepted'; readonly rejected: number; readonly message: string }
  | { readonly kind: 'retry'; readonly message: string; readonly afterMs: number | undefined }
  /** `bad data` may be the fault of one record or of the request's size; `failed` would be the same for any part. */
  | { readonly kind: 'bad data' | 'failed'; readonly message: string };

interface Response {
  readonly partialSuccess?: { readonly rejectedLogRecords?: string; readonly errorMessage?: string };
}

interface Status {
  readonly message?: string;
  readonly details?: readonly { readonly typeUrl?: string; readonly value?: string }[];
}

const quoted = (text: string): string =>
  text
    .slice(0, QUOTED_CHARACTERS)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();

/** Undefined for a body that is not this message. The status still counts then. */
function messageIn<T>(message: Message, body: Buffer, headers: IncomingHttpHeaders = {}): T | undefined {
  return attempt(() => {
    const plain = isGzip(body) ? gunzipSync(body, { maxOutputLength: MAX_RESPONSE_BYTES }) : body;
    const isJson = headers['content-type']?.includes('json');
    return decodeMessage<T>(message, isJson ? protobufOfJson(message, plain) : plain);
  });
}

function accepted(response: Response | undefined): Reply {
  const { rejectedLogRecords = 0, errorMessage = '' } = response?.partialSuccess ?? {};
  return { kind: 'accepted', rejected: Number(rejectedLogRecords), message: quoted(errorMessage) };
}

export function httpReply(response: HttpResponse): Reply {
  const { status, headers, body } = response;
  if (status >= 200 && status < 300) return accepted(messageIn(RESPONSE, body, headers));
  const detail = redirectOf(response) ?? messageIn<Status>(STATUS, body, headers)?.message ?? body.toString();
  const message = quoted(`${status} ${detail}`);
  // A redirect says nothing of the records, so they wait until the endpoint is put right.
  if (status < 400 || RETRIED_HTTP.includes(status)) return { kind: 'retry', message, afterMs: retryAfterMs(headers) };
  return { kind: BAD_DATA_HTTP.includes(status) ? 'bad data' : 'failed', message };
}

function retryDelayMs(details: Buffer): number | undefined {
  const info = messageIn<Status>(STATUS, details)?.details?.find(({ typeUrl }) => typeUrl?.endsWith('.RetryInfo'));
  if (!info) return undefined;
  type RetryInfo = { retryDelay?: { seconds?: string; nanos?: number } };
  const delay = messageIn<RetryInfo>(RETRY_INFO, Buffer.from(info.value ?? '', 'base64'))?.retryDelay;
  return Number(delay?.seconds ?? 0) * 1000 + (delay?.nanos ?? 0) / 1e6;
}

export function grpcReply({ status, httpStatus, headers, body, details, message: text }: GrpcAnswer): Reply {
  if (!status) {
    if (httpStatus >= 300) return httpReply({ status: httpStatus, headers, body });
    return { kind: 'retry', message: `${httpStatus}, which is not gRPC`, afterMs: undefined };
  }
  if (status === 'OK') return accepted(messageIn(RESPONSE, unframed(body)?.message ?? body));
  const message = quoted(`${status} ${text}`);
  const afterMs = retryDelayMs(details);
  const isExhausted = status === 'RESOURCE_EXHAUSTED';
  if (isExhausted ? afterMs !== undefined : RETRIED_GRPC.includes(status)) return { kind: 'retry', message, afterMs };
  return { kind: isExhausted || status === 'INVALID_ARGUMENT' ? 'bad data' : 'failed', message };
}
