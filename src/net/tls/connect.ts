// The client's side of TLS. node:tls and node:crypto are loaded only where they are used, as they delay the first event.
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import type { ConnectionOptions, TLSSocket } from 'node:tls';
import type { Tls } from './settings.ts';

/** Reads the stores, so call it once. */
export async function tlsOptionsOf(tls: Tls | undefined): Promise<ConnectionOptions | undefined> {
  return tls && (await import('./options.ts')).clientTlsOptions(tls);
}

/** TLS over a socket to `host`, which may still be connecting. */
export function secured(socket: Duplex, host: string, options: ConnectionOptions): TLSSocket {
  const servername = isIP(host) ? undefined : host;
  return process.getBuiltinModule('node:tls').connect({ ...options, socket, host, servername });
}
