import type { Endpoint } from './connection.ts';

const HOST_AND_PORT = /^(?:\[(.+)\]|([^:\s]+))(?::(\d+))?$/;
const HOST_NAME = /^[\w.-]+$/;

/** Reads `host:port` or `[::1]:port`, and takes any word for a host. Undefined if the text is neither. */
export function splitEndpoint(text: string, defaultPort?: number): Endpoint | undefined {
  const [, bracketed, host = bracketed, port = defaultPort] = HOST_AND_PORT.exec(text) ?? [];
  return host && Number(port) <= 65535 ? { host, port: Number(port) } : undefined;
}

/** Like `splitEndpoint`, but a host outside brackets must be a name or an IPv4 address. */
export function parseEndpoint(text: string, defaultPort?: number): Endpoint | undefined {
  const endpoint = splitEndpoint(text, defaultPort);
  return endpoint && (text.startsWith(`[${endpoint.host}]`) || HOST_NAME.test(endpoint.host)) ? endpoint : undefined;
}
