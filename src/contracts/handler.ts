import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { definer } from '../config/definition.ts';
import type { Batch, EventInit } from '../event/index.ts';
import type { Context } from './context.ts';

export interface HandlerRequest {
  readonly method: string;
  /** The path and the query, as they were sent. */
  readonly url: string;
  /** The names are in lower case. */
  readonly headers: IncomingHttpHeaders;
  /** Names and values in turn, as they were sent. */
  readonly rawHeaders?: readonly string[];
  readonly socket?: Socket;
  /** Whole, and no longer compressed. */
  readonly body: Buffer;
}

/** The sender is told the message, with status 400. Any other error gives 500. */
export class BadRequestError extends Error {
  readonly code = 'ERR_MILLRACE_BAD_REQUEST';
}

export type HandlerEvents = Batch | Iterable<EventInit>;

/** Turns the http source's requests into events, which enter the channels together or not at all. */
export interface Handler {
  /** If true, a body that starts with gzip's magic number is unpacked even where no header says that it is packed. */
  readonly readsText?: boolean;
  /** If true, `Content-Encoding` is left to the handler. */
  readonly readsRawBody?: boolean;
  /** A batch that is returned without a promise need only stay valid until the next call. */
  getEvents(request: HandlerRequest): HandlerEvents | Promise<HandlerEvents>;
}

export const defineHandler = definer<Context, Handler>('handler');

/** Jetty's limit. curl gives a form's type to whatever it sends, so anything larger is taken for a file. */
const MAX_FORM_BYTES = 200_000;

/** Whether the body has the type of an HTML form, and is small enough for Flume to read its fields. */
export function mayBeForm({ headers, body }: HandlerRequest): boolean {
  return /^application\/x-www-form-urlencoded/i.test(headers['content-type'] ?? '') && body.length <= MAX_FORM_BYTES;
}

export function queryOf({ url }: HandlerRequest): string {
  return url.includes('?') ? url.slice(url.indexOf('?') + 1) : '';
}

/** True unless an escape such as `%E9` stands for bytes that are not UTF-8. */
export function isUtf8Encoded(parameters: string): boolean {
  const escapes = parameters.match(/(%[\da-f]{2})+/gi) ?? [];
  return escapes.every((run) => isUtf8(Buffer.from(run.replaceAll('%', ''), 'hex')));
}

/** The first value of each parameter in the request's query, and then in `form`. */
export function parametersOf(request: HandlerRequest, form = ''): Record<string, string> {
  const query = queryOf(request);
  if (!isUtf8Encoded(query)) throw new BadRequestError('the query is not valid UTF-8');
  const parameters: Record<string, string> = Object.create(null);
  for (const [name, value] of new URLSearchParams(`${query}&${form}`)) parameters[name] ??= value;
  return parameters;
}
