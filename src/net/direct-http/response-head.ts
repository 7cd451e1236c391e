// The status line and the headers of an HTTP/1 response, and what they say about its body and its connection.
import type { IncomingHttpHeaders } from 'node:http';

const STATUS_LINE = /^HTTP\/1\.([01]) ([1-9]\d\d)(?: |$)/;
const HEADER = /^([\w!#$%&'*+.^`|~-]+):(.*)$/;
const WITHOUT_BODY = [204, 304];

export interface ResponseHead {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** The length of the body, or how its end is told. */
  readonly framing: number | 'chunked' | 'close';
  /** For how long the server keeps the connection: 0 if it does not, and `Infinity` if it does not say. */
  readonly keptMs: number;
}

function framingOf(status: number, headers: Record<string, string>): ResponseHead['framing'] {
  const { 'transfer-encoding': coding, 'content-length': length } = headers;
  if (status < 200 || WITHOUT_BODY.includes(status)) return 0;
  if (coding !== undefined) return /(^|[\s,])chunked$/i.test(coding) ? 'chunked' : 'close';
  if (length === undefined) return 'close';
  if (!/^\d{1,15}$/.test(length)) throw new Error('the response has no valid Content-Length');
  return Number(length);
}

function keptMsOf(isOldVersion: boolean, headers: Record<string, string>): number {
  const { connection = '', 'keep-alive': hint = '' } = headers;
  if (/\bclose\b/i.test(connection) || (isOldVersion && !/\bkeep-alive\b/i.test(connection))) return 0;
  // With both, it is not certain where the next response starts.
  if ('transfer-encoding' in headers && 'content-length' in headers) return 0;
  return 1000 * Number(/timeout=(\d+)/i.exec(hint)?.[1] ?? Number.POSITIVE_INFINITY);
}

/** Names become lower case, and the values of a repeated name are joined with commas. */
export function parseResponseHead(text: string): ResponseHead {
  const [first, ...lines] = text.trim().split(/\r?\n(?![ \t])/);
  const [, minorVersion, code] = STATUS_LINE.exec(first) ?? [];
  if (!code) throw new Error('the response is not HTTP/1');
  const headers: Record<string, string> = Object.create(null);
  for (const line of lines) {
    const [, typed, value] = HEADER.exec(line.replace(/\r?\n/g, '')) ?? [];
    if (!typed) throw new Error('the response has a malformed header');
    const name = typed.toLowerCase();
    headers[name] = name in headers ? `${headers[name]}, ${value.trim()}` : value.trim();
  }
  const status = Number(code);
  return { status, headers, framing: framingOf(status, headers), keptMs: keptMsOf(minorVersion === '0', headers) };
}
