// One kept-alive connection, which carries one exchange at a time.
import type { ConnectionOptions } from 'node:tls';
import { NO_BYTES } from '../../../native-free/bytes/index.ts';
import { codeOf } from '../../errors.ts';
import { Connection, HUNG_UP } from '../connection.ts';
import { type HttpClientOptions, type HttpResponse, IDLE_MS, MAX_RESPONSE_BYTES } from '../http-client.ts';
import type { RequestHead } from './request-head.ts';
import { ResponseReader } from './response-reader.ts';

/** Up to here, copying the body behind the head costs less than writing two parts. */
const COPIED_BYTES = 2048;
/** A timer for each exchange would add a tenth to its cost. So a deadline is set only this often, and ends this late. */
const WATCH_MS = 20;
const CONNECTION_LOST = [HUNG_UP, 'ECONNRESET', 'EPIPE'];

export interface Exchange {
  readonly head: RequestHead;
  readonly body: Uint8Array;
  resolve(response: HttpResponse): void;
  reject(error: Error): void;
}

export interface ConnectionOwner {
  readonly options: Omit<HttpClientOptions, 'tls' | 'proxy'>;
  onIdle(connection: HttpConnection): void;
  /** `wasStale` if it had served before, and the server closed it without a byte of an answer. */
  onClosed(connection: HttpConnection, failed?: { exchange: Exchange; cause: Error; wasStale: boolean }): void;
}

export class HttpConnection {
  readonly origin: string;
  readonly #connection: Connection;
  readonly #reader: ResponseReader;
  #exchange: Exchange | undefined;
  #hasServed = false;
  #hasHeard = false;
  #watch: NodeJS.Timeout | undefined;

  /** Connects for the sake of `first`. */
  constructor(
    private readonly owner: ConnectionOwner,
    first: Exchange,
    tls: ConnectionOptions | undefined,
    onSession: (session: Buffer) => void,
  ) {
    const { connectTimeoutMs, maxResponseBytes = MAX_RESPONSE_BYTES } = owner.options;
    this.origin = first.head.origin;
    this.#exchange = first;
    this.#reader = new ResponseReader(maxResponseBytes);
    this.#connection = new Connection(first.head.endpoint, {
      tls,
      onSession,
      onOpen: () => this.start(first),
      onData: (bytes) => this.#receive(bytes),
      onFailure: (cause) => this.#end(cause),
    });
    this.#connection.setDeadline(connectTimeoutMs, `no connection within ${connectTimeoutMs} ms`);
  }

  start(exchange: Exchange): void {
    const { head, body } = exchange;
    this.#exchange = exchange;
    this.#hasHeard = false;
    if (body.length <= COPIED_BYTES) this.#connection.sendNow(head.write(body.length, body));
    else this.#connection.send(head.write(body.length, NO_BYTES), body);
    this.#renewDeadline();
  }

  close(): void {
    this.#connection.fail(new Error('the connection was closed'));
  }

  #renewDeadline(): void {
    if (this.#watch) return;
    this.#connection.clearDeadline();
    this.#watch = setTimeout(() => {
      const ms = this.#exchange ? this.owner.options.requestTimeoutMs : Math.min(IDLE_MS, this.#reader.keptMs / 2);
      this.#watch = undefined;
      this.#connection.setDeadline(ms, `no response within ${ms} ms`);
    }, WATCH_MS);
  }

  #receive(bytes: Buffer): void {
    const exchange = this.#exchange;
    const reader = this.#reader;
    if (!exchange) throw new Error('the server has sent what nobody asked for');
    this.#hasHeard = true;
    const used = reader.read(bytes);
    if (!reader.isComplete) return;
    this.#exchange = undefined;
    this.#hasServed = true;
    exchange.resolve(reader.take());
    // A server may answer before it has the whole body, whose memory is then no longer ours to send from.
    if (used < bytes.length || reader.keptMs === 0 || this.#connection.socket.writableLength > 0) this.close();
    else {
      this.#renewDeadline();
      this.owner.onIdle(this);
    }
  }

  #end(cause: Error): void {
    const exchange = this.#exchange;
    const code = codeOf(cause) ?? '';
    const isAnswered = code === HUNG_UP && this.#reader.endsAtClose;
    const wasStale = this.#hasServed && !this.#hasHeard && CONNECTION_LOST.includes(code);
    clearTimeout(this.#watch);
    this.#exchange = undefined;
    if (isAnswered) exchange?.resolve(this.#reader.take());
    this.owner.onClosed(this, exchange && !isAnswered ? { exchange, cause, wasStale } : undefined);
  }
}
