// What Kerberos takes from the agent's variables and system properties. Settings are read on the main thread, so this
// file loads nothing heavy.
import type { Launch } from '../../config/topology.ts';

export interface KerberosEnvironment {
  readonly configFiles: readonly string[];
  readonly realm?: string | undefined;
  readonly kdcs?: readonly string[] | undefined;
  readonly ticketCache?: string | undefined;
}

/** Who logs in. Without a keytab, it is whoever has run `kinit`. */
export interface Account {
  /** May hold `_HOST`, and may lack the realm. */
  readonly principal?: string | undefined;
  readonly keytab?: string | undefined;
  readonly environment: KerberosEnvironment;
}

export function kerberosEnvironment({ properties, env }: Pick<Launch, 'properties' | 'env'>): KerberosEnvironment {
  const file = properties['java.security.krb5.conf'];
  return {
    configFiles: file ? [file] : (env.KRB5_CONFIG || '/etc/krb5.conf').split(':'),
    realm: properties['java.security.krb5.realm'],
    // Java separates KDCs by colons, and takes a number for the port of the one before it.
    kdcs: properties['java.security.krb5.kdc']?.split(/:(?!\d+(?::|$))/),
    ticketCache: env.KRB5CCNAME || undefined,
  };
}

export function accountOf(login: Pick<Account, 'principal' | 'keytab'> | undefined, launch: Launch): Account {
  return { principal: login?.principal, keytab: login?.keytab, environment: kerberosEnvironment(launch) };
}
