import type { TLSSocket } from 'node:tls';
import { hostedDescription } from '../../../config/java-class.ts';
import { BadRequestError, defineHandler, type HandlerRequest, mayBeForm, queryOf } from '../../../contracts/handler.ts';
import { plainAddress } from '../../../net/listener.ts';
import { readBatch } from '../batches.ts';
import { HostedClass } from '../hosted-class.ts';
import { type Field, pairFields } from '../message.ts';

/** Jetty takes JSON for UTF-8. Other bodies without a charset are read as ISO-8859-1. */
function charsetOf(contentType = ''): string | undefined {
  if (/^(application|text)\/json$/i.test(contentType)) return 'UTF-8';
  return /;\s*charset="?([^";\s]+)/i.exec(contentType)?.[1];
}

/** What the servlet API's methods without arguments return. */
function factsOf({ method, url, headers, socket }: HandlerRequest): [string, string][] {
  const [, path, query] = /^([^?]*)(?:\?(.*))?/s.exec(url) as RegExpExecArray;
  const scheme = (socket as TLSSocket | undefined)?.encrypted ? 'https' : 'http';
  const facts = {
    getMethod: method,
    getProtocol: 'HTTP/1.1',
    getScheme: scheme,
    getRequestURI: path,
    getRequestURL: `${scheme}://${headers.host ?? ''}${path}`,
    getContextPath: '',
    getServletPath: path,
    getQueryString: query,
    getContentType: headers['content-type'],
    getCharacterEncoding: charsetOf(headers['content-type']),
    getServerName: headers.host?.replace(/:\d+$/, ''),
    getServerPort: socket?.localPort,
    getLocalPort: socket?.localPort,
    getLocalAddr: plainAddress(socket?.localAddress),
    getRemoteAddr: plainAddress(socket?.remoteAddress),
    getRemoteHost: plainAddress(socket?.remoteAddress),
    getRemotePort: socket?.remotePort,
  };
  return Object.entries(facts).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}

function requestFields(request: HandlerRequest): Field[] {
  const { rawHeaders = [], body } = request;
  const form = mayBeForm(request) ? body.toString() : '';
  const parameters = pairFields(new URLSearchParams(`${queryOf(request)}&${form}`));
  return [...pairFields(factsOf(request)), rawHeaders.length / 2, ...rawHeaders, ...parameters, body];
}

export default defineHandler({
  ...hostedDescription({}),
  async create({ java }, context) {
    const hosted = await HostedClass.start(java, context);
    return {
      readsRawBody: true,
      async getEvents(request) {
        const fields = ['call', ...requestFields(request)];
        const reply = await hosted.persist((link) => link.ask(fields));
        if (reply.text() === 'refused') throw new BadRequestError(reply.text());
        return readBatch(reply);
      },
    };
  },
});
