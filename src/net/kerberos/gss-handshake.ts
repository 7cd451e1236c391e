// How a GSSAPI context comes about (RFC 4121): the initiator shows a ticket, and the acceptor proves that it can open it.
import { application, encode, integer, record, Value } from './der.ts';
import { GssContext } from './gss-context.ts';
import { typeName } from './key.ts';
import type { Login } from './login.ts';
import {
  describeSkew,
  Refusal,
  randomNumber,
  readKey,
  readOptionalKey,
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
import { nameOf } from './principal.ts';

/** The object identifier 1.2.840.113554.1.2.2. */
export const MECHANISM = Buffer.from('06092a864886f712010202', 'hex');
const TOKEN_TAG = 0x60;
const KINDS = { request: 1, reply: 2 };
const MUTUAL_REQUIRED = 0x2000_0000;
const INVALID_TICKET = 0x0100_0000;
const GSS_CHECKSUM = 0x8003;
/** No channel bindings; mutual authentication, detection of replays and of a wrong order, privacy and integrity. */
const CONTEXT_FLAGS = Buffer.from(`10000000${'00'.repeat(16)}3e000000`, 'hex');
const MAX_SKEW_MS = 300_000;

/** A token begins like DER, but its content is not. */
function frame(kind: number, message: Buffer): Buffer {
  const content = Buffer.concat([MECHANISM, Buffer.of(kind, 0), message]);
  const length: number[] = [];
  for (let rest = content.length; rest > 0; rest >>= 8) length.unshift(rest & 0xff);
  if (content.length >= 0x80) length.unshift(0x80 | length.length);
  return Buffer.concat([Buffer.of(TOKEN_TAG, ...length), content]);
}

function unframe(token: Buffer): Value {
  const start = token[1] < 0x80 ? 2 : 2 + (token[1] & 0x7f);
  if (token[0] !== TOKEN_TAG || !token.subarray(start, start + MECHANISM.length).equals(MECHANISM)) {
    throw new Error('the other side did not send a Kerberos token');
  }
  return Value.decode(token.subarray(start + MECHANISM.length + 2));
}

export function firstToken(ticket: Ticket, moment = uniqueMoment(), sequence = randomNumber()): Buffer {
  const checksum = { type: GSS_CHECKSUM, bytes: CONTEXT_FLAGS };
  const proof = { usage: Usage.authenticator, options: MUTUAL_REQUIRED, checksum, moment, sequence };
  return frame(KINDS.request, serviceRequest(ticket, proof));
}

/** `send` carries the token to the service and returns its answer. */
export async function initiate(ticket: Ticket, send: (token: Buffer) => Promise<Buffer>): Promise<GssContext> {
  const [moment, sequence] = [uniqueMoment(), randomNumber()];
  const answer = unframe(await send(firstToken(ticket, moment, sequence)));
  const service = nameOf(ticket.service);
  if (answer.tag === Tag.error) throw new Refusal(`${service} refuses the ticket`, answer);
  const sealed = answer.open(Tag.serviceReply).field(2);
  const reply = unseal([ticket.key], Usage.serviceReply, sealed)?.open(Tag.serviceReplyContent);
  if (reply?.field(0).timeMs !== moment.ms || reply.field(1).integer !== moment.microseconds) {
    throw new Error(`the server did not prove that it is ${service}`);
  }
  const chosen = readOptionalKey(reply, 2);
  return new GssContext({
    role: 'initiator',
    key: chosen ?? ticket.key,
    isAcceptorKey: chosen !== undefined,
    ownSequence: sequence,
    peerSequence: reply.optional(3)?.integer ?? 0,
  });
}

/** The authenticators that this thread has accepted, oldest first, each with the time when it is too old anyway. */
const accepted = new Map<string, number>();

function refuseReplay(sealedAuthenticator: Buffer): void {
  for (const [id, expiryMs] of accepted) {
    if (expiryMs > Date.now()) break;
    accepted.delete(id);
  }
  // The end is a checksum of the whole.
  const id = sealedAuthenticator.subarray(-12).toString('latin1');
  if (accepted.has(id)) throw new Error('its request is a replay of an earlier one');
  accepted.set(id, Date.now() + 2 * MAX_SKEW_MS);
}

async function openTicket(ticket: Value, login: Login): Promise<Value> {
  const { principal, keytab, keys } = await login.ownKeys();
  const [meant, own] = [nameOf(readPrincipal(ticket, 1)), nameOf(principal)];
  if (meant.toLowerCase() !== own.toLowerCase()) throw new Error(`its ticket is for ${meant}, not for ${own}`);
  const sealed = ticket.field(3);
  const content = unseal(
    keys.map(({ key }) => key),
    Usage.ticket,
    sealed,
  );
  if (content) return content.open(Tag.ticketContent);
  const needed = `key version ${sealed.optional(1)?.integer} (${typeName(sealed.field(0).integer)}) of ${own}`;
  throw new Error(`its ticket needs ${needed}, which is not in ${keytab}; the newest there is ${keys[0].version}`);
}

export interface Acceptance {
  readonly client: string;
  readonly context: GssContext;
  /** Undefined if the client does not ask the server to prove itself. */
  readonly reply: Buffer | undefined;
}

export async function accept(token: Buffer, login: Login): Promise<Acceptance> {
  const request = unframe(token).open(Tag.serviceRequest);
  const ticket = await openTicket(request.field(3).open(Tag.ticket), login);
  const sessionKey = readKey(ticket.field(1));
  const client = nameOf(readPrincipal(ticket, 2));
  const authenticator = unseal([sessionKey], Usage.authenticator, request.field(4))?.open(Tag.authenticator);
  if (!authenticator || nameOf(readPrincipal(authenticator, 1)) !== client) {
    throw new Error(`it did not prove that it is ${client}`);
  }
  const sentMs = authenticator.field(5).timeMs;
  if (Math.abs(sentMs - Date.now()) > MAX_SKEW_MS) throw new Error(describeSkew(sentMs));
  const startMs = (ticket.optional(6) ?? ticket.field(5)).timeMs;
  if (ticket.field(0).flags & INVALID_TICKET || startMs > Date.now() + MAX_SKEW_MS) {
    throw new Error(`the ticket of ${client} is not valid yet`);
  }
  if (ticket.field(7).timeMs < Date.now() - MAX_SKEW_MS) throw new Error(`the ticket of ${client} has expired`);
  refuseReplay(request.field(4).field(2).bytes);

  const isMutual = (request.field(2).flags & MUTUAL_REQUIRED) !== 0;
  const peerSequence = authenticator.optional(7)?.integer ?? 0;
  const ownSequence = isMutual ? randomNumber() : peerSequence;
  const key = readOptionalKey(authenticator, 6) ?? sessionKey;
  const context = new GssContext({ role: 'acceptor', key, ownSequence, peerSequence });
  if (!isMutual) return { client, context, reply: undefined };
  const content = record({ 0: authenticator.field(5).der, 1: authenticator.field(4).der, 3: integer(ownSequence) });
  const sealed = seal(sessionKey, Usage.serviceReply, application(Tag.serviceReplyContent, content));
  const reply = application(Tag.serviceReply, record({ 0: integer(VERSION), 1: integer(Tag.serviceReply), 2: sealed }));
  return { client, context, reply: frame(KINDS.reply, encode(reply)) };
}
