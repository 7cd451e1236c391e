// What the sinks on REST services share: credentials, TLS, timeouts, and taking turns among several servers.

import { MAX_TIMER_MS } from '../../../native-free/async/clock.ts';
import { Rests } from '../../../native-free/async/rests.ts';
import type { Values } from '../../config/scope.ts';
import { setting } from '../../config/settings.ts';
import { HttpClient, type HttpResponse, redirectOf } from '../../net/http-client.ts';
import { urlTlsSetting } from '../../net/tls/settings.ts';
import type { Counter, Meter } from '../../observe/meter.ts';
import { RetryLater, retryAfterMs } from './retry-after.ts';

const CONNECT_TIMEOUT_MS = 10_000;
/** A server that did not answer is left out for this long, if there is another. */
const REST_MS = 30_000;
const QUOTED_BYTES = 400;

export const restSettings = {
  user: setting.string('user', { optional: true, aliases: ['username'], doc: 'For basic authentication.' }),
  password: setting.string('password', { default: '', secret: true, doc: 'Its password.' }),
  timeoutMs: setting.int('timeout', { default: 60_000, min: 1, max: MAX_TIMER_MS, doc: 'Milliseconds for a request.' }),
  tls: urlTlsSetting,
};

/** The start of a response on one line, for a message. */
export function quote(response: HttpResponse): string {
  const detail = redirectOf(response) ?? response.body.toString('utf8', 0, QUOTED_BYTES).replace(/\s+/g, ' ');
  return `${response.status} ${detail}`.trim();
}

/** For an answer that blames no document. The scheduler keeps the pause that it asks for. */
export const retryLater = (message: string, { headers }: HttpResponse): Error =>
  new RetryLater(message, retryAfterMs(headers));

export class RestService {
  readonly #client: HttpClient;
  readonly #servers: readonly string[];
  readonly #rests = new Rests<string>(() => REST_MS);
  readonly #headers: Record<string, string>;
  readonly #failures: Counter;
  #turn = 0;

  private constructor(client: HttpClient, urls: readonly string[], authorization: string | undefined, meter: Meter) {
    this.#client = client;
    this.#servers = urls.map((url) => url.replace(/\/+$/, ''));
    this.#headers = { accept: 'application/json', ...(authorization && { authorization }) };
    this.#failures = meter.counter('ConnectionFailedCount');
  }

  static async create(
    urls: readonly string[],
    { user, password, timeoutMs, tls }: Values<typeof restSettings>,
    meter: Meter,
    authorization: string | undefined = user && `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`,
  ): Promise<RestService> {
    const client = await HttpClient.create({ connectTimeoutMs: CONNECT_TIMEOUT_MS, requestTimeoutMs: timeoutMs, tls });
    return new RestService(client, urls, authorization, meter);
  }

  /** Asks the next server. `path` is already encoded, and so is `body` if it has a `coding`. */
  async send(
    method: string,
    path: string,
    body?: string | Uint8Array,
    type = 'application/json',
    coding?: string,
  ): Promise<HttpResponse> {
    const awake = this.#servers.filter((server) => !this.#rests.isResting(server));
    const servers = awake.length > 0 ? awake : this.#servers;
    const server = servers[this.#turn++ % servers.length];
    const headers =
      body === undefined
        ? this.#headers
        : { ...this.#headers, 'content-type': type, ...(coding && { 'content-encoding': coding }) };
    try {
      const response = await this.#client.send({ method, url: new URL(server + path), headers, body });
      this.#rests.answered(server);
      return response;
    } catch (error) {
      this.#rests.failed(server);
      this.#failures.add();
      throw error;
    }
  }

  close(): void {
    this.#client.close();
  }
}
