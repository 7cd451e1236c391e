// An account's tickets. They are fetched when a connection needs one, so nothing has to run between connections.
import { setTimeout as sleep } from 'node:timers/promises';
import { retryPauseMs } from '../../../native-free/async/back-off.ts';
import { KerberosConfig } from './config.ts';
import { readCachedTicket } from './credential-cache.ts';
import type { Account } from './environment.ts';
import { readKeys, type VersionedKey } from './keytab.ts';
import type { Ticket } from './messages.ts';
import { nameOf, type Principal, parsePrincipal, withHost } from './principal.ts';
import { logIn, serviceTicket } from './tickets.ts';

/** As in Hadoop, a ticket is replaced when this much of its life has passed. */
const RENEWAL_SHARE = 0.8;
/** A ticket must still be valid when it arrives. */
const MARGIN_MS = 1000;
/** How long a connection waits for a new ticket if the old one would do. */
const RENEWAL_WAIT_MS = 1000;

/** One ticket, and the request for its successor. */
class RenewingTicket {
  #ticket: Ticket | undefined;
  #renewalMs = 0;
  #fetching: Promise<Ticket> | undefined;
  #failures = 0;

  constructor(private readonly fetch: () => Promise<Ticket>) {}

  /** While the KDC is away, the old ticket serves for as long as it is valid. */
  async get(): Promise<Ticket> {
    const old = this.#ticket;
    if (old && Date.now() < this.#renewalMs) return old;
    this.#fetching ??= this.#renew();
    if (!old || Date.now() > old.endMs - RENEWAL_WAIT_MS - MARGIN_MS) return this.#fetching;
    return Promise.race([this.#fetching.catch(() => old), sleep(RENEWAL_WAIT_MS, old, { ref: false })]);
  }

  async #renew(): Promise<Ticket> {
    const allowNext = (): void => {
      this.#fetching = undefined;
    };
    try {
      const ticket = await this.fetch();
      this.#ticket = ticket;
      this.#renewalMs = ticket.startMs + RENEWAL_SHARE * (ticket.endMs - ticket.startMs);
      this.#failures = 0;
      allowNext();
      return ticket;
    } catch (error) {
      // Until then, callers get this failure again, and the KDC is spared.
      setTimeout(allowNext, retryPauseMs(++this.#failures)).unref();
      throw error;
    }
  }

  /** If `work` fails, the next use asks for a new ticket: the key that sealed this one may have been changed. */
  async use<T>(work: (ticket: Ticket) => Promise<T>): Promise<T> {
    return work(await this.get()).catch((error) => {
      this.#renewalMs = 0;
      throw error;
    });
  }
}

const logins = new Map<string, Login>();

export class Login {
  readonly #granting = new RenewingTicket(() => this.#logIn());
  readonly #services = new Map<string, RenewingTicket>();

  private constructor(private readonly account: Account) {}

  /** Contacts nothing yet. All of a thread's users of an account share its tickets. */
  static of(account: Account): Login {
    const id = JSON.stringify(account);
    const login = logins.get(id) ?? new Login(account);
    logins.set(id, login);
    return login;
  }

  /** Such as `flume/node1.example.com@EXAMPLE.COM`. Logs in if need be. */
  async principal(): Promise<string> {
    return nameOf((await this.#granting.get()).client);
  }

  /** As in Java, a service without a realm is in that of its host, or else in the default one. A KDC may know better. */
  async withRealm(service: string): Promise<string> {
    const { names, realm } = parsePrincipal(service);
    if (realm) return service;
    const config = await KerberosConfig.read(this.account.environment);
    const assumed = config.realmOfHost(names[1] ?? '') ?? config.defaultRealm;
    return nameOf({ names, realm: assumed ?? (await this.#granting.get()).client.realm });
  }

  withTicket<T>(service: string, work: (ticket: Ticket) => Promise<T>): Promise<T> {
    const ticket = this.#services.get(service) ?? new RenewingTicket(() => this.#fetchServiceTicket(service));
    this.#services.set(service, ticket);
    return ticket.use(work);
  }

  /** For a server, which needs no KDC. */
  async ownKeys(): Promise<{ principal: Principal; keytab: string; keys: VersionedKey[] }> {
    const principal = await this.#ownPrincipal(await KerberosConfig.read(this.account.environment));
    const { keytab = '' } = this.account;
    return { principal, keytab, keys: await readKeys(keytab, principal) };
  }

  async #ownPrincipal(config: KerberosConfig): Promise<Principal> {
    const { names, realm } = parsePrincipal(await withHost(this.account.principal ?? ''));
    const chosen = realm || config.defaultRealm;
    if (chosen) return { names, realm: chosen };
    throw new Error(`the principal ${names.join('/')} has no realm, and ${config.origin} gives no default_realm`);
  }

  async #logIn(): Promise<Ticket> {
    const { principal, keytab, environment } = this.account;
    const config = await KerberosConfig.read(environment);
    if (keytab) return logIn(await this.#ownPrincipal(config), keytab, config);
    const ticket = await readCachedTicket(config.ticketCache);
    const [found, wanted] = [nameOf(ticket.client), principal && nameOf(await this.#ownPrincipal(config))];
    if (wanted && wanted !== found) throw new Error(`the login in ${config.ticketCache} is ${found}, not ${wanted}`);
    return ticket;
  }

  async #fetchServiceTicket(name: string): Promise<Ticket> {
    const service = parsePrincipal(await this.withRealm(name));
    const config = await KerberosConfig.read(this.account.environment);
    return this.#granting.use((granting) => serviceTicket(service, granting, config));
  }
}
