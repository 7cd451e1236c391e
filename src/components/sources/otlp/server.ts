// Takes export requests into the channels.
import { release } from '../../../../native-free/bytes/release.ts';
import { BadRequestError, type HandlerRequest } from '../../../contracts/handler.ts';
import type { Source, SourceContext } from '../../../contracts/source.ts';
import { DividedOffers } from '../../../engines/listening/divided-offers.ts';
import { LimitError } from '../../../formats/event-collector.ts';
import { JSON_TYPE, PROTOBUF_TYPE } from '../../../formats/otlp/schema.ts';
import { type HttpServerOptions, Refusal, refusalReporter, serveHttp } from '../../../net/http-server.ts';
import { type Dialect, dialectOf, JSON_DIALECT } from './dialects.ts';
import { RequestPool } from './request-pool.ts';

type Settings = Omit<HttpServerOptions, 'respond' | 'onRefusal'> & { readonly transactionCapacity: number };

function checkedDialect({ method, url, headers }: HandlerRequest): Dialect {
  const dialect = dialectOf(headers['content-type']);
  const { path } = dialect ?? JSON_DIALECT;
  if (url.split('?')[0] !== path) throw new Refusal(404, `this source takes only logs, at ${path}`);
  if (method !== 'POST') throw new Refusal(405, `${method} is not allowed`);
  if (!dialect) throw new Refusal(415, `Content-Type must be ${PROTOBUF_TYPE} or ${JSON_TYPE}`);
  return dialect;
}

export function serveLogs(settings: Settings, context: SourceContext): Promise<Source> {
  const offers = new DividedOffers(context, settings.transactionCapacity, settings.limits.maxBufferedBytes);
  const pool = new RequestPool(offers);

  async function respond(request: HandlerRequest): Promise<Dialect['success']> {
    const dialect = checkedDialect(request);
    try {
      const protobuf = dialect.read(request, settings.maxRequestBytes);
      await pool.store(protobuf, request.body);
      release(protobuf === request.body ? protobuf : [protobuf, request.body]);
    } catch (error) {
      if (error instanceof LimitError) throw new Refusal(413, error.message);
      throw error instanceof RangeError ? new BadRequestError(`the body is not valid OTLP: ${error.message}`) : error;
    }
    return dialect.success;
  }

  return serveHttp(
    {
      ...settings,
      hasHttp2: true,
      respond,
      describeRefusal: (status, message, headers) =>
        (dialectOf(headers['content-type']) ?? JSON_DIALECT).refusal(status, message),
      onRefusal: refusalReporter(context),
    },
    context,
  );
}
