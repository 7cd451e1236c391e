// Takes requests through the handler into the channels, and answers each with what became of it.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { unzipSync } from 'node:zlib';
import { GatheringBuffer } from '../../../native-free/gathering-buffer.ts';
import { BadRequestError, type Handler } from '../../component/handler.ts';
import { ChannelFullError, type SourceContext } from '../../component/source.ts';
import { codeOf, messageOf } from '../../errors.ts';
import { Batch } from '../../event/batch.ts';
import { batchOf } from '../../event/builder.ts';
import { BufferBudget, type Holder } from '../../protocols/buffer-budget.ts';
import { plainAddress } from '../../protocols/listener.ts';

const METHODS = ['POST', 'GET', 'HEAD'];
const NO_CONTENT = ['Content-Length', '0'];

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  return error instanceof BadRequestError ? 400 : error instanceof ChannelFullError ? 503 : 500;
}

export interface IntakeLimits {
  readonly maxRequestBytes: number;
  readonly maxBufferedBytes: number;
}

export class Intake {
  readonly #handler: Handler;
  readonly #limits: IntakeLimits;
  readonly #context: SourceContext;
  readonly #budget: BufferBudget;
  #unanswered = 0;
  #onAnswered: (() => void) | undefined;

  constructor(handler: Handler, limits: IntakeLimits, context: SourceContext) {
    this.#handler = handler;
    this.#limits = limits;
    this.#context = context;
    this.#budget = new BufferBudget(limits.maxBufferedBytes);
  }

  serve(request: IncomingMessage, response: ServerResponse): void {
    const { method = '', headers } = request;
    if (!METHODS.includes(method)) {
      const status = method === 'TRACE' || method === 'OPTIONS' ? 403 : 405;
      this.#refuse(response.setHeader('Allow', METHODS.join(', ')), new Refusal(status, `${method} is not allowed`));
    } else if (Number(headers['content-length']) > this.#limits.maxRequestBytes) {
      this.#refuse(response, this.#tooLarge());
    } else this.#collect(request, response);
  }

  /** Resolves when every request that has reached the handler is answered. */
  async answered(): Promise<void> {
    if (this.#unanswered === 0) return;
    await new Promise<void>((resolve) => {
      this.#onAnswered = resolve;
    });
  }

  /** After a refusal the rest of the body is read and dropped, as closing could destroy the answer. */
  #collect(request: IncomingMessage, response: ServerResponse): void {
    const { maxRequestBytes } = this.#limits;
    const declaredBytes = Number(request.headers['content-length']);
    const gathered = new GatheringBuffer(maxRequestBytes);
    let whole: Buffer | undefined;
    const release = (): void => {
      gathered.discard();
      this.#budget.hold(holder, 0);
    };
    const refuse = (refusal: Refusal): void => {
      release();
      this.#refuse(response, refusal);
    };
    const holder: Holder = { refuse: (reason) => refuse(new Refusal(503, reason)) };
    request.on('data', (chunk: Buffer) => {
      if (response.writableEnded) return;
      if (gathered.length + chunk.length > maxRequestBytes) return refuse(this.#tooLarge());
      if (chunk.length === declaredBytes) whole = chunk;
      else {
        gathered.append(chunk);
        this.#budget.hold(holder, gathered.length);
      }
    });
    request.on('error', release).on('end', () => {
      const body = whole ?? gathered.take();
      release();
      if (!response.writableEnded) void this.#accept(request, response, body);
    });
  }

  async #accept({ method = '', url = '', headers }: IncomingMessage, response: ServerResponse, sent: Buffer) {
    const { output, stopping } = this.#context;
    this.#unanswered++;
    // A sender that waits for the channel is not idle.
    response.on('timeout', () => {});
    try {
      if (stopping.aborted) throw new ChannelFullError('the source is stopping');
      if (output.waitingBytes > this.#limits.maxBufferedBytes) throw new ChannelFullError('the channel is full');
      const body = this.#decompress(sent, headers['content-encoding']);
      const result = this.#handler.getEvents({ method, url, headers, body });
      const events = result instanceof Promise ? await result : result;
      await output.offer(events instanceof Batch ? events : batchOf(events));
      response.writeHead(200, NO_CONTENT).end();
    } catch (error) {
      this.#refuse(response, error);
    }
    if (--this.#unanswered === 0) this.#onAnswered?.();
  }

  /** Synchronous, which keeps requests in order and lets only one at a time take up its full size. */
  #decompress(body: Buffer, encoding = 'identity'): Buffer {
    if (/^(identity)?$/i.test(encoding)) return body;
    if (!/^((x-)?gzip|deflate)$/i.test(encoding))
      throw new Refusal(415, `Content-Encoding ${encoding} is not supported`);
    try {
      return unzipSync(body, { maxOutputLength: this.#limits.maxRequestBytes });
    } catch (error) {
      if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw this.#tooLarge();
      throw new BadRequestError(`the body is not valid ${encoding}: ${messageOf(error)}`);
    }
  }

  #tooLarge(): Refusal {
    return new Refusal(413, `the body exceeds max-request-bytes (${this.#limits.maxRequestBytes})`);
  }

  #refuse(response: ServerResponse, error: unknown): void {
    const { meter, log } = this.#context;
    const status = statusOf(error);
    const message = messageOf(error);
    if (status !== 503) meter.counter('EventReadFail').add();
    const sender = plainAddress(response.req.socket.remoteAddress);
    log.sparingly('warn', `status ${status}`, `Answered ${sender} with ${status}: ${message}`);
    response.writeHead(status, { 'Content-Type': 'text/plain; charset=utf-8', 'X-Content-Type-Options': 'nosniff' });
    response.end(`${message}\n`);
  }
}
