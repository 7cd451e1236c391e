// The request line and the headers, written once for all requests that differ only in their bodies.
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { isIP } from 'node:net';
import type { Endpoint } from '../connection.ts';
import { type HttpRequest, withAuthorization } from '../http-client.ts';

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

export class RequestHead {
  readonly method: string;
  readonly origin: string;
  readonly endpoint: Endpoint;
  readonly isSecure: boolean;
  /** The name that a `Host` header asks for, which the certificate must then have. */
  readonly servername: string | undefined;
  /** Up to the value of `content-length`. */
  readonly #bytes: Buffer;

  constructor(request: Omit<HttpRequest, 'body' | 'keptAliveMs'>) {
    const { method, url } = request;
    const { host = url.host, ...others } = withAuthorization(request);
    const lines = Object.entries({ host, connection: 'keep-alive', ...others }).map(([name, value]) => {
      validateHeaderName(name);
      validateHeaderValue(name, value);
      return `${name}: ${value}\r\n`;
    });
    const name = withoutBrackets(host.replace(/:\d+$/, ''));
    this.method = method;
    this.origin = url.origin;
    this.isSecure = url.protocol === 'https:';
    this.endpoint = { host: withoutBrackets(url.hostname), port: Number(url.port || (this.isSecure ? 443 : 80)) };
    this.servername = isIP(name) ? undefined : name;
    const target = url.pathname + url.search;
    this.#bytes = Buffer.from(`${method} ${target} HTTP/1.1\r\n${lines.join('')}content-length: `, 'latin1');
  }

  /** The whole head for a body of `length`, and as much of the body as is given. */
  write(length: number, body: Uint8Array): Buffer {
    const ending = `${length}\r\n\r\n`;
    let at = this.#bytes.length;
    const bytes = Buffer.allocUnsafe(at + ending.length + body.length);
    bytes.set(this.#bytes);
    for (let index = 0; index < ending.length; index++) bytes[at++] = ending.charCodeAt(index);
    bytes.set(body, at);
    return bytes;
  }
}
