// Signed requests to one S3 bucket.

import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import aws4 from 'aws4';
import { XMLParser } from 'fast-xml-parser';
import { retryPauseMs } from '../../../native-free/async/back-off.ts';
import { attempt } from '../../../native-free/checks/attempt.ts';
import { Queue } from '../../../native-free/collections/queue.ts';
import { descriptorShare } from '../../../native-free/limits/descriptors.ts';
import { codeOf } from '../../errors.ts';
import { HttpClient, type HttpResponse } from '../../net/http-client.ts';
import { refusal } from '../file-systems/file-system.ts';
import { type Bucket, movedTo, regionInHost, urlOf } from './bucket.ts';
import { CredentialCache, type Credentials } from './credentials.ts';

const TRIES = 3;
const MAX_CONNECTIONS = 128;
/** S3 may work for minutes on the completion of an upload, and sends white space meanwhile. */
const KEPT_ALIVE_MS = 3_600_000;
/** These pass by themselves, whatever status they come with. */
const TRANSIENT = ['InternalError', 'SlowDown', 'RequestTimeout', 'BadDigest', 'OperationAborted'];
/** A file or a service may have newer credentials by now. */
const STALE_CREDENTIALS = ['ExpiredToken', 'TokenRefreshRequired', 'InvalidToken', 'InvalidAccessKeyId'];

/** The store can have no object with that key. */
const BAD_KEY = ['KeyTooLongError', 'InvalidURI', 'InvalidObjectName', 'XMinioInvalidObjectName'];
const CODE_BY_STATUS: Readonly<Record<number, string>> = { 403: 'EACCES', 412: 'EEXIST', 501: 'ENOTSUP' };

export interface S3Request {
  readonly method: 'GET' | 'HEAD' | 'PUT' | 'POST' | 'DELETE';
  readonly key?: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Buffer | string;
}

export interface S3Response<Result> extends HttpResponse {
  /** Empty unless the body is a result or an error, and is well-formed. */
  readonly xml: Result & { readonly Error?: { Code?: string; Message?: string; Region?: string; Endpoint?: string } };
}

const LISTS = ['Contents', 'CommonPrefixes'];
const parser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (name) => LISTS.includes(name),
});

/** The parser alone would take a document that is cut short for a whole one. */
function parseXml(body: Buffer): object {
  return attempt(() => parser.parse(body.toString().trim(), true)) ?? {};
}

/** A listing, or the start or the completion of an upload. */
const hasResult = ({ method, key }: S3Request): boolean => method === 'POST' || (method === 'GET' && key === undefined);

type Failure = Error & { readonly isTransient: boolean; isRefusal?: boolean };

/** A request with a result can fail after its status 200 has been sent, with an error or with no result at all. */
function errorOf(request: S3Request, { status, xml }: S3Response<object>): Failure | undefined {
  if (status < 300 && !hasResult(request)) return undefined;
  const { method } = request;
  const { Error: details, ...results } = xml;
  if (status < 300 && Object.keys(results).some((name) => name.endsWith('Result'))) return undefined;
  const isMissing = status === 404 && (details?.Code ?? 'NoSuchKey') === 'NoSuchKey';
  const isBadKey = BAD_KEY.includes(details?.Code ?? '');
  const cause = [status, details?.Code ?? (status < 300 && 'and no result'), details?.Message]
    .filter(Boolean)
    .join(' ');
  const code = isMissing ? 'ENOENT' : isBadKey ? 'EINVAL' : CODE_BY_STATUS[status];
  // After such a conflict an upload in parts cannot be completed; it must start again.
  const isRetriableConflict = details?.Code === 'ConditionalRequestConflict' && method === 'PUT';
  return Object.assign(new Error(`S3 answered ${method} with ${cause}`), {
    code,
    isRefusal: status >= 300 && (status < 500 || status === 501),
    isTransient:
      status < 300 ||
      (status >= 500 && status !== 501) ||
      status === 429 ||
      isRetriableConflict ||
      TRANSIENT.includes(details?.Code ?? ''),
  });
}

function regionNamedBy({ headers, xml: { Error: details } }: S3Response<object>): string | undefined {
  return (
    (headers['x-amz-bucket-region'] as string | undefined) ?? details?.Region ?? regionInHost(details?.Endpoint ?? '')
  );
}

export class S3Client {
  readonly #http: HttpClient;
  readonly #connections = descriptorShare();
  readonly #waiting = new Queue<() => void>();
  readonly #credentials: CredentialCache;
  readonly #warn: (message: string) => void;
  #bucket: Bucket;
  #knowsConditions = true;
  #isClosed = false;

  static async create(bucket: Bucket, timeoutMs: number, warn: (message: string) => void): Promise<S3Client> {
    const limits = {
      connectTimeoutMs: timeoutMs,
      requestTimeoutMs: timeoutMs,
      maxResponseBytes: Number.POSITIVE_INFINITY,
    };
    return new S3Client(bucket, await HttpClient.create({ ...limits, proxy: bucket.proxy }), warn);
  }

  private constructor(bucket: Bucket, http: HttpClient, warn: (message: string) => void) {
    this.#bucket = bucket;
    this.#http = http;
    this.#warn = warn;
    this.#credentials = new CredentialCache(() => bucket.credentials(http), warn);
  }

  /** Rejects unless it succeeds. Where a store lacks If-None-Match, a look at the key takes its place. */
  async send<Result extends object>(request: S3Request): Promise<S3Response<Result>> {
    const { 'if-none-match': condition, ...headers } = request.headers ?? {};
    if (!condition) return this.#sendWithRetries(request);
    if (this.#knowsConditions) {
      try {
        return await this.#sendWithRetries(request);
      } catch (error) {
        if (codeOf(error) !== 'ENOTSUP') throw error;
      }
    }
    const existing = await this.#sendWithRetries({ method: 'HEAD', key: request.key }).catch((error) => {
      // Without the right to list, a missing key is forbidden.
      if (!['ENOENT', 'EACCES'].includes(codeOf(error) ?? '')) throw error;
    });
    if (existing) throw refusal('EEXIST', `${request.key} exists already`);
    const response = await this.#sendWithRetries<Result>({ ...request, headers });
    if (this.#knowsConditions) this.#warn('The store lacks If-None-Match, so each file costs one more request.');
    this.#knowsConditions = false;
    return response;
  }

  /** S3 asks its clients to repeat a request after a transient error or a broken connection. */
  async #sendWithRetries<Result extends object>(request: S3Request): Promise<S3Response<Result>> {
    let mayHaveHappened = false;
    for (let attempt = 1; ; attempt++) {
      const bucket = this.#bucket;
      const credentials = await this.#credentials.get();
      const response = await this.#sendInTurn(() => this.#sendOnce(request, bucket, credentials)).catch(
        (error: Error) => Object.assign(error, { isTransient: true }),
      );
      const answer = response instanceof Error ? undefined : response;
      const error = answer ? errorOf(request, answer) : (response as Failure);
      if (!error) return answer as S3Response<Result>;
      mayHaveHappened ||= !error.isRefusal;
      error.isRefusal = !mayHaveHappened;
      const moved = answer && movedTo(bucket, regionNamedBy(answer));
      // The answer to a HEAD has no body to name its cause.
      const isStale =
        STALE_CREDENTIALS.includes(answer?.xml.Error?.Code ?? '') ||
        (request.method === 'HEAD' && answer?.status === 400);
      if (moved) this.#bucket = moved;
      if (isStale) this.#credentials.drop();
      if (attempt === TRIES || this.#isClosed || !(error.isTransient || moved || isStale)) throw error;
      if (!moved) await sleep(retryPauseMs(attempt + 1));
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#http.close();
    this.#connections.close();
  }

  /** A request that has to wait takes over the connection of one that ends. */
  async #sendInTurn(send: () => Promise<S3Response<object>>): Promise<S3Response<object>> {
    const connections = this.#connections;
    if (connections.held >= MAX_CONNECTIONS || !connections.take()) {
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    return send().finally(() => {
      const next = this.#waiting.shift();
      if (next) next();
      else connections.giveBack();
    });
  }

  async #sendOnce(request: S3Request, bucket: Bucket, credentials: Credentials | null): Promise<S3Response<object>> {
    const { method, key = '', query = {}, body } = request;
    let { headers } = request;
    if (this.#isClosed) throw new Error('the S3 client was closed');
    const url = urlOf(bucket, key, query);
    const path = url.pathname + url.search;
    // A bucket with Object Lock takes no upload without a digest.
    if (method === 'PUT')
      headers = {
        ...headers,
        'content-md5': createHash('md5')
          .update(body ?? '')
          .digest('base64'),
      };
    const unsigned = { service: 's3', region: bucket.region, method, host: url.host, path, headers, body };
    const signed = credentials ? aws4.sign(unsigned, credentials) : unsigned;
    const response = await this.#http.send({ method, url, headers: signed.headers, body, keptAliveMs: KEPT_ALIVE_MS });
    return { ...response, xml: response.status >= 300 || hasResult(request) ? parseXml(response.body) : {} };
  }
}
