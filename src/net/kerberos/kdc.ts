// Carries one request to whichever KDC of a realm answers.
import { createSocket } from 'node:dgram';
import { lookup, resolveSrv } from 'node:dns/promises';
import { once } from 'node:events';
import { messageOf } from '../../errors.ts';
import { Connection, type Endpoint, withLength } from '../connection.ts';
import type { KerberosConfig } from './config.ts';
import { Value } from './der.ts';
import { Code, Refusal, Tag } from './messages.ts';

const DEFAULT_PORT = 88;
const REPLY_TIMEOUT_MS = 3000;
const MAX_REPLY_BYTES = 1 << 20;

async function byTcp(kdc: Endpoint, request: Buffer): Promise<Buffer> {
  const connection = new Connection(kdc, { silenceMs: REPLY_TIMEOUT_MS });
  connection.send(...withLength([request]));
  const check = (bytes: number): void => {
    if (bytes <= 0 || bytes > MAX_REPLY_BYTES) throw new Error('it does not speak Kerberos');
  };
  return connection.readFrame(check).finally(() => connection.close());
}

async function byUdp({ host, port }: Endpoint, request: Buffer): Promise<Buffer> {
  const { address, family } = await lookup(host);
  const socket = createSocket(family === 6 ? 'udp6' : 'udp4');
  socket.connect(port, address);
  socket.once('connect', () => socket.send(request));
  const signal = AbortSignal.timeout(REPLY_TIMEOUT_MS);
  return (await once(socket, 'message', { signal }).finally(() => socket.close()))[0];
}

async function kdcsOf(realm: string, config: KerberosConfig): Promise<Endpoint[]> {
  const listed = config.kdcsOf(realm).map((address) => {
    const [, host, port = DEFAULT_PORT] = /^(?:tcp\/|udp\/)?\[?(.*?)\]?(?::(\d+))?$/.exec(address) as RegExpExecArray;
    return { host, port: Number(port) };
  });
  if (listed.length > 0) return listed;
  const records = config.findsKdcsInDns ? await resolveSrv(`_kerberos._tcp.${realm}`).catch(() => []) : [];
  if (records.length === 0) {
    throw new Error(
      `no KDC for the realm ${realm} is named in ${config.origin}${config.findsKdcsInDns ? ' or DNS' : ''}`,
    );
  }
  return records.sort((a, b) => a.priority - b.priority).map(({ name, port }) => ({ host: name, port }));
}

/** For each realm, the way that worked last. It is tried first, so a dead KDC delays only one request. */
const lastRoutes = new Map<string, string>();

/** TCP comes first, because a ticket with many groups does not fit in a datagram. */
export async function askKdc(realm: string, request: Buffer, config: KerberosConfig): Promise<Value> {
  const kdcs = await kdcsOf(realm, config);
  const routes = [byTcp, byUdp].flatMap((send) =>
    kdcs.map((kdc) => ({ send, kdc, id: `${send === byTcp} ${kdc.host} ${kdc.port}` })),
  );
  const last = lastRoutes.get(realm);
  lastRoutes.delete(realm);
  const failures: string[] = [];
  for (const { send, kdc, id } of routes.sort((a, b) => Number(b.id === last) - Number(a.id === last))) {
    try {
      const reply = Value.decode(await send(kdc, request));
      const refusal = reply.tag === Tag.error ? new Refusal('it refuses', reply) : undefined;
      if (refusal?.number === Code.unavailable) throw refusal;
      if (send === byTcp) lastRoutes.set(realm, id);
      return reply;
    } catch (error) {
      if (send === byTcp) failures.push(`${kdc.host}:${kdc.port}: ${messageOf(error)}`);
    }
  }
  throw new Error(`no KDC of the realm ${realm} answers (${failures.join('; ')})`);
}
