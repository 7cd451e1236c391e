// The SASL exchange with which a connection to a secured region server begins.
import { type Connection, withLength } from '../../net/connection.ts';
import type { Account } from '../../net/kerberos/environment.ts';
import type { Protection, SecurityLayer } from '../../net/sasl/protection.ts';
import { checkLength, RemoteError } from './errors.ts';

/** In place of a token's length. */
const SWITCH_TO_SIMPLE = -88;

export interface Security {
  readonly account: Account;
  /** The region servers', which may hold `_HOST`. */
  readonly principal: string;
  readonly protections: readonly Protection[];
}

async function readToken(wire: Connection): Promise<Buffer> {
  const status = (await wire.read(4)).readInt32BE();
  const first = await wire.readFrame((length) => {
    if (length === SWITCH_TO_SIMPLE) throw new Error('it does not use Kerberos, although hbase-site.xml says so');
    checkLength(length);
  });
  if (status === 0) return first;
  throw new RemoteError({ className: String(first), trace: String(await wire.readFrame(checkLength)) });
}

export async function logIn(wire: Connection, host: string, security: Security): Promise<SecurityLayer | undefined> {
  const { authenticateByGssapi, Login, withHost } = await import('../../net/kerberos/index.ts');
  const login = Login.of(security.account);
  const service = await login.withRealm(await withHost(security.principal, host));
  return authenticateByGssapi(login, service, security.protections, async (token, isLast) => {
    wire.send(...withLength([token]));
    return isLast ? undefined : readToken(wire);
  });
}
