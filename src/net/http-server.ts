// The server behind the sources that speak HTTP: bounds what is uploaded, and answers each request with what became of it.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { release } from '../../native-free/bytes/release.ts';
import { descriptorShare } from '../../native-free/limits/descriptors.ts';
import { BadRequestError, type HandlerRequest } from '../contracts/handler.ts';
import { ChannelFullError, type Source, type SourceContext } from '../contracts/source.ts';
import { messageOf } from '../errors.ts';
import { BufferBudget, type Holder } from './buffer-budget.ts';
import { type ConnectionLimits, listen, plainAddress, SOCKET_OPTIONS } from './listener.ts';
import type { Tls } from './tls/settings.ts';

const METHODS = ['POST', 'GET', 'HEAD'];
const NO_CONTENT = ['Content-Length', '0'];
/** How long a stop waits for the last answers to leave. */
const LINGER_MS = 500;
/** About what the objects around a chunk take. A sender can make chunks of one byte. */
const CHUNK_BYTES = 200;

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function tooLarge(maxRequestBytes: number): Refusal {
  return new Refusal(413, `the body exceeds max-request-bytes (${maxRequestBytes})`);
}

function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  return error instanceof BadRequestError ? 400 : error instanceof ChannelFullError ? 503 : 500;
}

export interface Answer {
  readonly status: number;
  readonly type: string;
  readonly body: Buffer;
  readonly trailers?: Readonly<Record<string, string>>;
}

function inPlainText(status: number, message: string): Answer {
  return { status, type: 'text/plain; charset=utf-8', body: Buffer.from(`${message}\n`) };
}

function send(response: ServerResponse, { status, type, body, trailers }: Answer): void {
  const headers = { 'Content-Type': type, 'X-Content-Type-Options': 'nosniff' };
  if (trailers) response.writeHead(status, headers).addTrailers(trailers);
  else response.writeHead(status, { ...headers, 'Content-Length': body.length });
  response.end(body);
}

export interface HttpServerOptions {
  readonly bind: string | undefined;
  readonly port: number;
  readonly limits: ConnectionLimits;
  readonly maxRequestBytes: number;
  readonly maxHeaderSize?: number;
  readonly tls?: Tls | undefined;
  /** Whether the port speaks HTTP/2 as well. */
  readonly hasHttp2?: boolean;
  /** Gets the body as it was sent. Resolves to what a 200 carries, if anything. */
  respond(request: HandlerRequest): Promise<Omit<Answer, 'status'> | undefined>;
  /** Words a refusal, where plain text will not do. `headers` are the request's. */
  describeRefusal?(status: number, message: string, headers: IncomingHttpHeaders): Answer;
  /** Counts and reports a request that gets another status. */
  onRefusal(address: string | undefined, status: number, message: string): void;
}

/** An `onRefusal` for sources whose senders try again after 503. */
export function refusalReporter({ meter, log }: SourceContext): HttpServerOptions['onRefusal'] {
  return (address, status, message) => {
    if (status !== 503) meter.counter('EventReadFail').add();
    log.sparingly('warn', `status ${status}`, `Answered ${plainAddress(address)} with ${status}: ${message}`);
  };
}

class Intake {
  readonly #budget: BufferBudget;
  #unanswered = 0;
  #onAnswered: (() => void) | undefined;

  constructor(private readonly options: HttpServerOptions) {
    this.#budget = new BufferBudget(options.limits.maxBufferedBytes);
  }

  serve(request: IncomingMessage, response: ServerResponse): void {
    const { method = '', headers } = request;
    if (!METHODS.includes(method)) {
      const status = method === 'TRACE' || method === 'OPTIONS' ? 403 : 405;
      this.#refuse(response.setHeader('Allow', METHODS.join(', ')), new Refusal(status, `${method} is not allowed`));
    } else if (Number(headers['content-length']) > this.options.maxRequestBytes) {
      this.#refuse(response, tooLarge(this.options.maxRequestBytes));
    } else this.#collect(request, response);
  }

  /** Resolves when every request that has reached `respond` is answered. */
  async answered(): Promise<void> {
    if (this.#unanswered === 0) return;
    await new Promise<void>((resolve) => {
      this.#onAnswered = resolve;
    });
  }

  /** After a refusal the rest of the body is read and dropped, as closing could destroy the answer. */
  #collect(request: IncomingMessage, response: ServerResponse): void {
    const { maxRequestBytes } = this.options;
    const chunks: Buffer[] = [];
    let bytes = 0;
    const forget = (): void => {
      chunks.length = 0;
      this.#budget.hold(holder, 0);
    };
    const refuse = (refusal: Refusal): void => {
      release(chunks);
      forget();
      this.#refuse(response, refusal);
    };
    const holder: Holder = { refuse: (reason) => refuse(new Refusal(503, reason)) };
    request.on('data', (chunk: Buffer) => {
      if (response.writableEnded) return release(chunk);
      bytes += chunk.length;
      if (bytes > maxRequestBytes) return refuse(tooLarge(maxRequestBytes));
      chunks.push(chunk);
      if (bytes !== Number(request.headers['content-length']))
        this.#budget.hold(holder, bytes + CHUNK_BYTES * chunks.length);
    });
    request.on('error', forget).on('end', () => {
      const body = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      // Dead buffers would set off full collections. Those of HTTP/2 belong to the session.
      if (chunks.length > 1 && request.httpVersionMajor === 1) release(chunks);
      forget();
      // An HTTP/2 request also ends when its sender gives up halfway.
      if (!response.writableEnded && !request.aborted) void this.#accept(request, response, body);
    });
  }

  async #accept(
    { method = '', url = '', headers, rawHeaders, socket }: IncomingMessage,
    response: ServerResponse,
    body: Buffer,
  ) {
    this.#unanswered++;
    // A sender that waits for the channel is not idle.
    response.on('timeout', () => {});
    try {
      const content = await this.options.respond({ method, url, headers, rawHeaders, socket, body });
      if (content) send(response, { ...content, status: 200 });
      else response.writeHead(200, NO_CONTENT).end();
    } catch (error) {
      this.#refuse(response, error);
    }
    if (--this.#unanswered === 0) this.#onAnswered?.();
  }

  #refuse(response: ServerResponse, error: unknown): void {
    const status = statusOf(error);
    const message = messageOf(error);
    const { socket, headers } = response.req;
    this.options.onRefusal(socket?.remoteAddress, status, message);
    send(response, this.options.describeRefusal?.(status, message, headers) ?? inPlainText(status, message));
  }
}

export async function serveHttp(options: HttpServerOptions, context: SourceContext): Promise<Source> {
  const { limits, maxHeaderSize, tls, hasHttp2 } = options;
  const intake = new Intake(options);
  const idleMs = limits.idleSeconds * 1000;
  const common = { ...SOCKET_OPTIONS, maxHeaderSize, keepAliveTimeout: idleMs };
  const secure = tls && (await (await import('./tls/options.ts')).serverTlsOptions(tls));
  const ALPNProtocols = hasHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'];
  const server = secure
    ? (await import('node:https')).createServer({ ...common, ...secure, ALPNProtocols })
    : createServer(common);
  // Without this, a client that shuts its side after the request would get no answer.
  Object.assign(server, { httpAllowHalfOpen: true });
  const serve = intake.serve.bind(intake);
  server.setTimeout(idleMs).on('request', serve);
  const closeSessions = hasHttp2
    ? (await import('./http2-server.ts')).addHttp2(server, { isSecure: Boolean(secure), idleMs, serve })
    : undefined;
  const descriptors = descriptorShare();
  const listener = await listen(server, { ...options, descriptors }, context).catch((error) => {
    descriptors.close();
    throw error;
  });
  return {
    async stop() {
      const closed = once(server, 'close');
      listener.close();
      closeSessions?.();
      await intake.answered();
      setImmediate(() => server.closeIdleConnections());
      const deadline = setTimeout(listener.destroyConnections, LINGER_MS);
      await closed;
      clearTimeout(deadline);
      descriptors.close();
    },
  };
}
