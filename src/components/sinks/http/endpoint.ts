import { DirectClient, RequestHead } from '../../../net/direct-http/index.ts';
import type { HttpResponse } from '../../../net/http-client.ts';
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

export function describe({ url, status, headers: { location }, body }: Answer): string {
  const detail = location ? `moved to ${location}` : body.toString().replace(/\s+/g, ' ').trim();
  return `${url.origin} answered ${status}${detail && `: ${detail}`}`;
}

/** The user's headers, user and password go to the endpoint's origin only, since a redirect may lead anywhere. */
export class Endpoint {
  readonly #url: URL;
  readonly #publicHeaders: Headers;
  readonly #headers: Headers;
  /** Of a request that has no key and has not been redirected. */
  readonly #head: RequestHead;

  private constructor(
    private readonly client: DirectClient,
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
    this.#head = this.#headFor(this.#url, undefined);
  }

  static async create(settings: HttpSinkSettings): Promise<Endpoint> {
    const tls = settings.endpoint.startsWith('https:') ? settings.tls : undefined;
    const isSerial = (settings.batching?.maxRequests ?? 1) === 1;
    const client = await DirectClient.create({ ...settings, tls, maxResponseBytes: QUOTED_BYTES, isSerial });
    return new Endpoint(client, settings);
  }

  /** As in Java, a redirect to another scheme is not followed. */
  async post(body: Uint8Array, key?: string): Promise<Answer> {
    const keyParameter = this.settings.batching?.keyParameter;
    let url = this.#url;
    if (key && keyParameter) {
      url = new URL(url);
      url.search += `${url.search && '&'}${encodeURIComponent(keyParameter)}=${key}`;
    }
    for (let redirects = 0; ; redirects++) {
      const head = key || redirects > 0 ? this.#headFor(url, key) : this.#head;
      const { status, headers, body: text } = await this.client.send(head, body);
      const next = REPOST.includes(status) && headers.location ? URL.parse(headers.location, url.href) : null;
      if (!next || next.protocol !== url.protocol || redirects === MAX_REDIRECTS)
        return { status, headers, body: text, url };
      const { username = '', password = '' } = next.origin === this.#url.origin ? this.#url : {};
      url = Object.assign(next, { username, password });
    }
  }

  #headFor(url: URL, key: string | undefined): RequestHead {
    const keyHeader = this.settings.batching?.keyHeader;
    const fixed = url.origin === this.#url.origin ? this.#headers : this.#publicHeaders;
    return new RequestHead({ method: 'POST', url, headers: key && keyHeader ? { ...fixed, [keyHeader]: key } : fixed });
  }

  close(): void {
    this.client.close();
  }
}
