import type { ConnectionOptions } from 'node:tls';
import { Serial } from '../../../native-free/async/serial.ts';
import { totalBytes } from '../../../native-free/bytes/index.ts';
import { Queue } from '../../../native-free/collections/queue.ts';
import { codeOf, messageOf } from '../../errors.ts';
import { type Endpoint, HUNG_UP, Connection as Wire } from '../../net/connection.ts';
import { throwIfRefused } from './errors.ts';
import { type Api, ApiVersions, RequestHeader, SaslAuthenticate, SaslHandshake } from './messages.ts';
import { type Credentials, logIn } from './sasl.ts';
import { decode, encode, encodeInChunks } from './wire.ts';

export interface ConnectionSettings {
  readonly clientId: string;
  readonly connectTimeoutMs: number;
  readonly requestTimeoutMs: number;
  readonly tls: ConnectionOptions | undefined;
  readonly credentials: Credentials | undefined;
  onThrottle?(ms: number): void;
}

interface RequestOptions {
  /** How long the broker may hold the request on purpose. */
  readonly heldMs?: number;
}

interface VersionRange {
  readonly oldest: number;
  readonly newest: number;
}

interface Pending {
  readonly id: number;
  readonly timeoutMs: number;
  resolve(body: Buffer): void;
  reject(error: Error): void;
}

/** Far above any fetch; a larger size means that the peer does not speak Kafka. */
const MAX_RESPONSE_BYTES = 1 << 28;
/** A broker hangs up on a login that has run out, so it is renewed after this share of its time. */
const LOGIN_SHARE = 0.75;
const NOT_KAFKA = 'ERR_MILLRACE_NOT_KAFKA';
const HINT = '. Does security.protocol match that of the listener?';

function expect(isKafka: boolean): void {
  if (!isKafka) throw Object.assign(new Error("the answer is not Kafka's protocol"), { code: NOT_KAFKA });
}

/** The newest version of a request that both sides know. */
function commonVersion(
  { versions: [oldest, newest] }: Api<unknown, unknown>,
  served?: VersionRange,
): number | undefined {
  return served && served.oldest <= newest && served.newest >= oldest ? Math.min(newest, served.newest) : undefined;
}

/** One socket to one broker. Requests are sent, and answered, in the order of the calls. Any failure ends it. */
export class Connection {
  failure: Error | undefined;
  /** Greeting and logging in, which requests wait for. */
  readonly #preparations = new Serial();
  readonly #name: string;
  readonly #host: string;
  readonly #settings: ConnectionSettings;
  readonly #wire: Wire;
  readonly #pending = new Queue<Pending>();
  #versions: Map<number, VersionRange> | undefined;
  #nextId = 0;
  #logInAtMs = Number.POSITIVE_INFINITY;
  /** A broker reads nothing from a client above its quota until then. */
  #throttledUntilMs = 0;

  constructor(address: Endpoint, settings: ConnectionSettings) {
    this.#name = `${address.host}:${address.port}`;
    this.#host = address.host;
    this.#settings = settings;
    this.#wire = new Wire(address, { tls: settings.tls });
    this.#receive().catch((error) =>
      this.close(messageOf(error).trim(), [HUNG_UP, NOT_KAFKA].includes(codeOf(error) ?? '')),
    );
    this.#beforeNextRequest(() => this.#greet());
  }

  async request<Request, Response>(
    api: Api<Request, Response>,
    request: Request,
    { heldMs = 0 }: RequestOptions = {},
  ): Promise<Response> {
    if (performance.now() >= this.#logInAtMs) {
      this.#logInAtMs = Number.POSITIVE_INFINITY;
      this.#beforeNextRequest(() => this.#logIn());
    }
    await this.#preparations.finished;
    return this.#exchange(api, request, this.#settings.requestTimeoutMs + heldMs);
  }

  async serves(api: Api<unknown, unknown>): Promise<boolean> {
    await this.#preparations.finished;
    if (this.failure) throw this.failure;
    return commonVersion(api, this.#versions?.get(api.key)) !== undefined;
  }

  close(cause = 'the client has stopped', mayBeMismatch = false): void {
    if (this.failure) return;
    const hint = mayBeMismatch && !this.#versions && this.#wire.socket.bytesWritten > 0 ? HINT : '';
    this.failure = new Error(`Kafka broker ${this.#name}: ${cause}${hint}`);
    this.#wire.close();
    while (this.#pending.length > 0) this.#pending.shift()?.reject(this.failure);
  }

  #beforeNextRequest(step: () => Promise<void>): void {
    void this.#preparations.run(() => step().catch((error) => this.close(messageOf(error))));
  }

  async #greet(): Promise<void> {
    const { error, apis } = await this.#exchange(ApiVersions, {}, this.#settings.connectTimeoutMs);
    throwIfRefused(error, 'the list of its requests');
    this.#versions = new Map(apis.map((api) => [api.key, api]));
    await this.#logIn();
  }

  async #logIn(): Promise<void> {
    const { credentials, connectTimeoutMs } = this.#settings;
    if (!credentials) return;
    const { mechanism } = credentials;
    const offer = await this.#exchange(SaslHandshake, { mechanism }, connectTimeoutMs);
    throwIfRefused(offer.error, mechanism, `it offers ${offer.mechanisms.join(', ') || 'no SASL'}`);
    await logIn(credentials, this.#host, async (token, who) => {
      const answer = await this.#exchange(SaslAuthenticate, { token }, connectTimeoutMs);
      throwIfRefused(answer.error, who, answer.message);
      if (answer.lifetimeMs) this.#logInAtMs = performance.now() + answer.lifetimeMs * LOGIN_SHARE;
      return answer.token;
    });
  }

  #versionOf(api: Api<unknown, unknown>): number {
    const [oldest, newest] = api.versions;
    if (!this.#versions) return newest;
    const served = this.#versions.get(api.key);
    const version = commonVersion(api, served);
    if (version !== undefined) return version;
    throw new Error(
      `${this.#name} is too ${served && served.oldest > newest ? 'new' : 'old'} for version ${oldest} of ${api.name}`,
    );
  }

  async #exchange<Request, Response>(
    api: Api<Request, Response>,
    request: Request,
    timeoutMs: number,
  ): Promise<Response> {
    if (this.failure) throw this.failure;
    const version = this.#versionOf(api);
    const id = this.#nextId++ & 0x7fffffff;
    const chunks = encodeInChunks(api.request, request, version);
    const header = encode(RequestHeader, { size: 0, key: api.key, version, id, clientId: this.#settings.clientId });
    header.writeInt32BE(header.length - 4 + totalBytes(chunks));
    this.#wire.send(header, ...chunks);
    const body = await new Promise<Buffer>((resolve, reject) => {
      this.#pending.push({ id, timeoutMs, resolve, reject });
      if (this.#pending.length === 1) this.#watchOldest();
    });
    const response = decode(api.response, body, version);
    const { throttleMs } = response as { throttleMs?: number };
    if (throttleMs) {
      this.#settings.onThrottle?.(throttleMs);
      this.#throttledUntilMs = performance.now() + throttleMs;
      this.#watchOldest();
    }
    return response;
  }

  /** A broker serves one request of a connection at a time, so each one's clock starts when its turn comes. */
  #watchOldest(): void {
    const timeoutMs = this.#pending.peek()?.timeoutMs;
    const throttleMs = Math.max(0, this.#throttledUntilMs - performance.now());
    if (timeoutMs) this.#wire.setDeadline(throttleMs + timeoutMs, `no answer within ${timeoutMs} ms`);
    else this.#wire.clearDeadline();
  }

  async #receive(): Promise<never> {
    for (;;) {
      const frame = await this.#wire.readFrame((size) => expect(size >= 4 && size <= MAX_RESPONSE_BYTES));
      expect(frame.readInt32BE() === this.#pending.peek()?.id);
      this.#pending.shift()?.resolve(frame.subarray(4));
      this.#watchOldest();
    }
  }
}
