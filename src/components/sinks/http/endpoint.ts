import { HttpClient, type HttpResponse, redirectOf } from '../../../net/http-client.ts';
import { type HttpSinkSettings, lookUp } from './settings.ts';

/** Statuses that blame the event. The others of 4XX blame the config or the moment, and every event would get them. */
export const NEVER_ACCEPTABLE = [400, 409, 413, 422];
/** A firewall or a bug may answer these to one event. */
export const UNCLEAR = [403, 500];
/** The redirects that keep the method and the body. The others would turn the event into a GET. */
const REPOST = [307, 308];
const MAX_REDIRECTS = 5;
const QUOTED_BYTES = 200;
const CONTENT_TYPES = { single: 'text/plain', lines: 'application/x-ndjson', json_array: 'application/json' };

type Headers = Readonly<Record<string, string>>;

/** `url` is the one that answered. */
export type Answer = HttpResponse & { readonly url: URL };

export const isSuccess = (status: number): boolean => status >= 200 && status < 300;

/** What the config says about sending again after this status; undefined if it leaves that to the sink. */
export const rollbackFor = (status: number, { rollback, defaultRollback }: HttpSinkSettings): boolean | undefined =>
  lookUp(rollback, status) ?? (isSuccess(status) ? false : defaultRollback);

export function describe(answer: Answer): string {
  const { url, status, body } = answer;
  const detail = redirectOf(answer) ?? body.toString().replace(/\s+/g, ' ').trim();
  return `${url.origin} answered ${status}${detail && `: ${detail}`}`;
}

/** The user's headers, user and password go to the endpoint's origin only, since a redirect may lead anywhere. */
export class Endpoint {
  readonly #url: URL;
  readonly #publicHeaders: Headers;
  readonly #headers: Headers;

  private constructor(
    private readonly client: HttpClient,
    private readonly settings: HttpSinkSettings,
  ) {
    const { headers, contentType, accept, batching, compression } = settings;
    const { 'content-type': ownType, accept: ownAccept, ...others } = headers;
    this.#url = new URL(settings.endpoint);
    this.#publicHeaders = {
      'Content-Type': ownType ?? contentType ?? CONTENT_TYPES[batching?.format ?? 'single'],
      Accept: ownAccept ?? accept ?? (batching ? '*/*' : 'text/plain'),
      ...(compression === 'gzip' && { 'Content-Encoding': 'gzip' }),
    };
    this.#headers = { ...this.#publicHeaders, ...others };
  }

  static async create(settings: HttpSinkSettings): Promise<Endpoint> {
    const tls = settings.endpoint.startsWith('https:') ? settings.tls : undefined;
    const isSerial = (settings.batching?.maxRequests ?? 1) === 1;
    const client = await HttpClient.create({ ...settings, tls, maxResponseBytes: QUOTED_BYTES, isSerial });
    return new Endpoint(client, settings);
  }

  /** As in Java, a redirect to another scheme is not followed. */
  async post(body: Uint8Array, key?: string): Promise<Answer> {
    const { keyHeader, keyParameter } = this.settings.batching ?? {};
    let url = this.#url;
    if (key && keyParameter) {
      url = new URL(url);
      url.search += `${url.search && '&'}${encodeURIComponent(keyParameter)}=${key}`;
    }
    for (let isOwn = true, redirects = 0; ; redirects++) {
      const fixed = isOwn ? this.#headers : this.#publicHeaders;
      const headers = key && keyHeader ? { ...fixed, [keyHeader]: key } : fixed;
      const response = await this.client.send({ method: 'POST', url, headers, body });
      const { location } = response.headers;
      const next = REPOST.includes(response.status) && location ? URL.parse(location, url.href) : null;
      if (next?.protocol !== url.protocol || redirects === MAX_REDIRECTS) return Object.assign(response, { url });
      isOwn = next.origin === this.#url.origin;
      const { username = '', password = '' } = isOwn ? this.#url : {};
      url = Object.assign(next, { username, password });
    }
  }

  close(): void {
    this.client.close();
  }
}
