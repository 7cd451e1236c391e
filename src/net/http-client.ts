// The HTTP client: kept-alive connections, timeouts, TLS and a bounded answer. undici takes half the time of node:http.
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { unescape as percentDecoded } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { stallAwareTimeout } from '../../native-free/async/stall-aware-timeout.ts';
import { codeOf, messageOf } from '../errors.ts';
import type { Tls } from './tls/settings.ts';

export interface HttpClientOptions {
  readonly connectTimeoutMs: number;
  /** From the connection to the end of the response. */
  readonly requestTimeoutMs: number;
  /** For https URLs. Unless set, servers are verified against the system's authorities. */
  readonly tls?: Tls | undefined;
  /** The URL of an HTTP proxy, with its user and password if it wants them. https goes through a tunnel. */
  readonly proxy?: string | URL | undefined;
  /** What a response has beyond this is dropped; 64 MiB unless set. */
  readonly maxResponseBytes?: number;
  /**
   * For one request at a time, and only those that may be repeated. They share one connection, and a request that meets
   * it just as the server closes it is sent again at once.
   */
  readonly isSerial?: boolean;
}

export interface HttpRequest {
  readonly method: string;
  /** A user and password in it become basic authentication. */
  readonly url: URL;
  readonly headers?: Readonly<OutgoingHttpHeaders>;
  /** It must stay as it is until the request has finished. */
  readonly body?: Uint8Array | string;
  /** For this long, each piece of the response starts `requestTimeoutMs` anew. */
  readonly keptAliveMs?: number;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

/** Shorter than servers keep an idle connection, so that a request seldom meets one that is being closed. */
const IDLE_MS = 4000;
const CONNECTION_LOST = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** For a message: where a redirect leads. Its user and query may hold secrets, and are left out. */
export function redirectOf({ status, headers: { location } }: HttpResponse): string | undefined {
  if (!location || status < 300 || status >= 400) return undefined;
  return `moved to ${String(location)
    .replace(/[?#].*/s, '')
    .replace(/\/\/[^/]*@/, '//')}`;
}

function basicAuthorization({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64')}`;
}

/** A copy, because undici adds to the headers of a request that goes through a proxy. */
function withAuthorization({ url, headers }: HttpRequest): Record<string, string> {
  const basic = basicAuthorization(url);
  const isNeeded = basic && !Object.keys(headers ?? {}).some((name) => /^authorization$/i.test(name));
  return (isNeeded ? { ...headers, Authorization: basic } : { ...headers }) as Record<string, string>;
}

export class HttpClient {
  readonly #options: HttpClientOptions;
  readonly #agent: Dispatcher;
  /** The origin of the last answer, unless a connection has been made since. */
  #reusedOrigin: string | undefined;

  private constructor(options: HttpClientOptions, agent: Dispatcher) {
    this.#options = options;
    this.#agent = agent.on('connect', () => {
      this.#reusedOrigin = undefined;
    });
  }

  /** Reads the keystores, and connects to nothing yet. */
  static async create(options: HttpClientOptions): Promise<HttpClient> {
    const [undici, { clientTlsOptions }] = await Promise.all([import('undici'), import('./tls/options.ts')]);
    const connect = { ...(await clientTlsOptions(options.tls ?? {})), timeout: options.connectTimeoutMs };
    const connections = options.isSerial ? 1 : null;
    const limits = { keepAliveMaxTimeout: IDLE_MS, headersTimeout: 0, bodyTimeout: 0, connections };
    if (!options.proxy) return new HttpClient(options, new undici.Agent({ connect, ...limits }));
    const proxy = new URL(options.proxy);
    const agent = new undici.ProxyAgent({
      uri: proxy.origin,
      token: basicAuthorization(proxy),
      // Proxies commonly allow a tunnel to port 443 only.
      proxyTunnel: false,
      proxyTls: { timeout: options.connectTimeoutMs },
      requestTls: connect,
      factory: (origin, own) => new undici.Pool(origin, { ...own, ...limits }),
      clientFactory: (origin, own) => new undici.Pool(origin, { ...own, headersTimeout: options.connectTimeoutMs }),
    });
    return new HttpClient(options, agent);
  }

  /** Resolves whatever the status is, and follows no redirect. An error names the server, never its password. */
  send(request: HttpRequest): Promise<HttpResponse> {
    const { method, url, body, keptAliveMs = 0 } = request;
    const { requestTimeoutMs, maxResponseBytes = 64 << 20, isSerial } = this.#options;
    const { origin } = url;
    const chunks: Buffer[] = [];
    let [status, headers, room, keptAliveUntilMs] = [0, {}, maxResponseBytes, 0];
    let cancelWait: (() => void) | undefined;
    const allow = (exchange: { abort(reason: Error): void }, what: string): void => {
      cancelWait?.();
      cancelWait = stallAwareTimeout(requestTimeoutMs, () =>
        exchange.abort(new Error(`no ${what} within ${requestTimeoutMs} ms`)),
      );
    };
    return new Promise((resolve, reject) => {
      this.#agent.dispatch(
        { method, origin, path: url.pathname + url.search, headers: withAuthorization(request), body },
        {
          onRequestStart: (exchange) => allow(exchange, 'response'),
          onResponseStart(_, ...start) {
            [status, headers] = start;
            keptAliveUntilMs = Date.now() + keptAliveMs;
          },
          onResponseData(exchange, chunk) {
            if (room > 0) chunks.push(chunk.subarray(0, room));
            room -= chunk.length;
            if (Date.now() < keptAliveUntilMs) allow(exchange, 'end of the response');
          },
          onResponseEnd: () => {
            cancelWait?.();
            this.#reusedOrigin = origin;
            resolve({ status, headers, body: Buffer.concat(chunks) });
          },
          onResponseError: (_, cause) => {
            cancelWait?.();
            const wasStale =
              this.#reusedOrigin === origin && status === 0 && CONNECTION_LOST.includes(codeOf(cause) ?? '');
            this.#reusedOrigin = undefined;
            if (isSerial && wasStale) queueMicrotask(() => resolve(this.send(request)));
            else reject(new Error(`${method} to ${origin} failed: ${messageOf(cause)}`, { cause }));
          },
        },
      );
    });
  }

  close(): void {
    this.#agent.destroy().catch(() => {});
  }
}

/** For `setting.custom`. A password in the URL is kept out of logs. */
export function parseHttpUrl(text: string, scope: { hideFromLogs(secret: string): void }): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('must be a URL that starts with http:// or https://.');
  if (url.password) scope.hideFromLogs(url.password);
  return url.href;
}
