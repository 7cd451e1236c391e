// The client of the sinks that send a stream of like requests straight to their server. A request takes a third of
// the CPU time that it takes through `HttpClient`, and undici need not be loaded. It knows no proxy and no HEAD.
import type { ConnectionOptions } from 'node:tls';
import { type HttpClientOptions, type HttpResponse, requestFailure } from '../http-client.ts';
import { tlsOptionsOf } from '../tls/connect.ts';
import { type ConnectionOwner, type Exchange, HttpConnection } from './http-connection.ts';
import type { RequestHead } from './request-head.ts';

export { RequestHead } from './request-head.ts';

export interface DirectClientOptions extends Omit<HttpClientOptions, 'proxy'> {
  /**
   * For one request at a time, and only those that may be repeated. A request that meets a used connection just as the
   * server closes it is sent again at once.
   */
  readonly isSerial?: boolean;
}

export class DirectClient {
  readonly #connections = new Set<HttpConnection>();
  /** The one used last is at the end, so that spare ones expire. */
  #idle: HttpConnection[] = [];
  readonly #owner: ConnectionOwner;
  /** Of the last TLS handshake, which the next with that server resumes. */
  #session: { readonly origin: string; readonly ticket: Buffer } | undefined;
  #isClosed = false;

  private constructor(
    options: DirectClientOptions,
    private readonly tls: ConnectionOptions | undefined,
  ) {
    this.#owner = {
      options,
      onIdle: (connection) => this.#idle.push(connection),
      onClosed: (connection, failed) => {
        this.#connections.delete(connection);
        this.#idle = this.#idle.filter((other) => other !== connection);
        if (!failed) return;
        const { exchange, cause, wasStale } = failed;
        if (wasStale && options.isSerial) this.#connectFor(exchange);
        else exchange.reject(requestFailure(exchange.head, cause));
      },
    };
  }

  /** Reads the keystores, and connects to nothing yet. */
  static async create(options: DirectClientOptions): Promise<DirectClient> {
    return new DirectClient(options, await tlsOptionsOf(options.tls));
  }

  /** Resolves whatever the status is, and follows no redirect. `body` must stay as it is until then. */
  send(head: RequestHead, body: Uint8Array): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      const exchange = { head, body, resolve, reject };
      const idle = this.#takeIdle(head.origin);
      if (idle) idle.start(exchange);
      else if (this.#isClosed) reject(requestFailure(head, new Error('the client is closed')));
      else this.#connectFor(exchange);
    });
  }

  /** Requests that are under way fail. */
  close(): void {
    this.#isClosed = true;
    for (const connection of this.#connections) connection.close();
  }

  #takeIdle(origin: string): HttpConnection | undefined {
    const idle = this.#idle;
    if (idle.at(-1)?.origin === origin) return idle.pop();
    const at = idle.findLastIndex((connection) => connection.origin === origin);
    return at < 0 ? undefined : idle.splice(at, 1)[0];
  }

  #connectFor(exchange: Exchange): void {
    const { origin, isSecure, servername } = exchange.head;
    const session = this.#session?.origin === origin ? this.#session.ticket : undefined;
    const tls = isSecure ? { ...this.tls, ALPNProtocols: ['http/1.1'], servername, session } : undefined;
    // A session that a server chokes on is not offered twice.
    this.#session = undefined;
    this.#connections.add(
      new HttpConnection(this.#owner, exchange, tls, (ticket) => {
        this.#session = { origin, ticket };
      }),
    );
  }
}
