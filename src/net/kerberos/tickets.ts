// The two exchanges with a KDC: a login with a key gets a ticket-granting ticket, and that gets tickets for services.
import type { KerberosConfig } from './config.ts';
import { application, type Der, encode, flags, integer, list, octets, record, text, time, Value } from './der.ts';
import { askKdc } from './kdc.ts';
import { AES_TYPES, type Key } from './key.ts';
import { readKeys } from './keytab.ts';
import {
  Code,
  principalName,
  Refusal,
  randomNumber,
  readKey,
  readPrincipal,
  seal,
  serviceRequest,
  Tag,
  type Ticket,
  Usage,
  uniqueMoment,
  unseal,
  VERSION,
} from './messages.ts';
import { nameOf, type Principal, ticketService } from './principal.ts';

const PREAUTHENTICATION = { ticket: 1, timestamp: 2, keyTypes: 19 };
/** Lets the KDC answer with a referral to the realm that knows the service. */
const CANONICALIZE = 0x0001_0000;
/** The KDC cuts this to the longest life that it allows. */
const LIFETIME_MS = 24 * 3600_000;
const MAX_REALMS = 10;

interface Request {
  readonly service: Principal;
  /** Set for a login. */
  readonly client?: Principal;
  readonly keyTypes: readonly number[];
  preauthenticate(body: Der): { type: number; value: Buffer } | undefined;
  /** One of these opens the reply. */
  readonly keys: readonly Key[];
}

/** Undefined if none of the keys opens the reply. */
async function exchange(request: Request, config: KerberosConfig): Promise<Ticket | undefined> {
  const { service, client } = request;
  const nonce = randomNumber();
  const body = record({
    0: flags(client ? 0 : CANONICALIZE),
    1: client && principalName(client, 'client'),
    2: text(service.realm),
    3: principalName(service, 'service'),
    5: time(Date.now() + LIFETIME_MS),
    7: integer(nonce),
    8: list(request.keyTypes.map(integer)),
  });
  const proof = request.preauthenticate(body);
  const tag = client ? Tag.loginRequest : Tag.ticketRequest;
  const proofs = proof && list([record({ 1: integer(proof.type), 2: octets(proof.value) })]);
  const message = application(tag, record({ 1: integer(VERSION), 2: integer(tag), 3: proofs, 4: body }));
  const answer = await askKdc(service.realm, encode(message), config);
  const subject = client ? `the login of ${nameOf(client)}` : `a ticket for ${nameOf(service)}`;
  if (answer.tag === Tag.error) throw new Refusal(`the KDC refuses ${subject}`, answer);

  const reply = answer.open(client ? Tag.loginReply : Tag.ticketReply);
  const opened = unseal(request.keys, client ? Usage.loginReply : Usage.ticketReply, reply.field(6));
  // MIT's KDC uses the second tag for both.
  const content = opened?.open(Tag.loginReplyContent, Tag.ticketReplyContent);
  if (!content) return undefined;
  if (content.field(2).integer !== nonce)
    throw new Error(`the KDC's answer does not belong to the request for ${subject}`);
  return {
    client: readPrincipal(reply, 3),
    service: readPrincipal(content, 9),
    sealed: reply.field(5).der,
    key: readKey(content.field(0)),
    startMs: Date.now(),
    endMs: content.field(7).timeMs,
  };
}

/** The types of the client's keys that the KDC has, in the order in which it prefers them. */
function offeredKeyTypes({ details }: Refusal): number[] {
  const methods = details ? Value.decode(details).items : [];
  const offer = methods.find((method) => method.field(1).integer === PREAUTHENTICATION.keyTypes);
  return offer ? Value.decode(offer.field(2).bytes).items.map((entry) => entry.field(0).integer) : [];
}

function timestampProof(key: Key): { type: number; value: Buffer } {
  const { ms, microseconds } = uniqueMoment();
  const timestamp = record({ 0: time(ms), 1: integer(microseconds) });
  return { type: PREAUTHENTICATION.timestamp, value: encode(seal(key, Usage.timestamp, timestamp)) };
}

export async function logIn(client: Principal, keytab: string, config: KerberosConfig): Promise<Ticket> {
  const versioned = await readKeys(keytab, client);
  const keys = versioned.map(({ key }) => key);
  // The reply is sealed with the first of these that the principal has. The session key may be of any.
  const keyTypes = [...new Set([...keys.map(({ type }) => type), ...AES_TYPES.keys()])];
  const ask = (proving?: Key): Promise<Ticket | undefined> => {
    const service = ticketService(client.realm, client.realm);
    return exchange(
      { service, client, keyTypes, keys, preauthenticate: () => proving && timestampProof(proving) },
      config,
    );
  };
  const ticket = await ask()
    .catch((error) => {
      if (!(error instanceof Refusal && error.number === Code.preauthenticationRequired)) throw error;
      const offered = offeredKeyTypes(error);
      // Only one key is tried, because each wrong one counts towards locking the account.
      return ask(keys.find(({ type }) => offered.includes(type)) ?? keys[0]);
    })
    .catch((error) => {
      const wrongKey: number[] = [Code.preauthenticationFailed, Code.wrongKey];
      if (!(error instanceof Refusal && wrongKey.includes(error.number))) throw error;
    });
  if (ticket) return ticket;
  const key = `key version ${versioned[0].version} of ${nameOf(client)} in ${keytab}`;
  throw new Error(`${key} is not the one that the KDC has. If the key has been changed, export the keytab again`);
}

async function requestTicket(service: Principal, granting: Ticket, config: KerberosConfig): Promise<Ticket> {
  const { key } = granting;
  const preauthenticate = (body: Der): { type: number; value: Buffer } => {
    const checksum = { type: key.kind.checksumType, bytes: key.checksum(Usage.ticketRequestChecksum, [encode(body)]) };
    const proof = { usage: Usage.ticketRequestAuthenticator, options: 0, checksum, moment: uniqueMoment() };
    return { type: PREAUTHENTICATION.ticket, value: serviceRequest(granting, proof) };
  };
  const ticket = await exchange({ service, keyTypes: [...AES_TYPES.keys()], keys: [key], preauthenticate }, config);
  if (!ticket) throw new Error(`the KDC's answer with a ticket for ${nameOf(service)} cannot be decrypted`);
  return ticket;
}

/** Goes from realm to realm until one has the service. A KDC may refer to a realm that is not on the route. */
export async function serviceTicket(service: Principal, login: Ticket, config: KerberosConfig): Promise<Ticket> {
  const route = [...config.realmsBetween(login.client.realm, service.realm), service.realm];
  let granting = login;
  for (let asked = 0; asked < MAX_REALMS; asked++) {
    const realm = granting.service.names[1];
    route.splice(0, route.indexOf(realm) + 1);
    granting = await requestTicket(
      route.length > 0 ? ticketService(route[0], realm) : { ...service, realm },
      granting,
      config,
    );
    if (granting.service.names[0] !== 'krbtgt') return granting;
  }
  throw new Error(`the KDCs' referrals for ${service.names.join('/')} lead in a circle`);
}
