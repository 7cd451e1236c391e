import { once } from 'node:events';
import type { Server, ServerOptions } from 'node:http';
import type { Handler } from '../../component/handler.ts';
import { defineSource } from '../../component/source.ts';
import { setting } from '../../config/settings.ts';
import { connectionLimitsSetting, listen, SOCKET_OPTIONS } from '../../protocols/listener.ts';
import { serverTlsSetting, type Tls } from '../../protocols/tls/settings.ts';

/** How long a stop waits for the last answers to leave. */
const LINGER_MS = 500;

async function createServer(options: ServerOptions, tls: Tls | undefined): Promise<Server> {
  if (!tls) return (await import('node:http')).createServer(options);
  const { serverTlsOptions } = await import('../../protocols/tls/options.ts');
  return (await import('node:https')).createServer({ ...options, ...(await serverTlsOptions(tls)) });
}

const jettySetting = (prefix: string) => setting.map(prefix, { doc: "Jetty's tuning, which is ignored." });

export default defineSource({
  type: 'http',
  aliases: ['org.apache.flume.source.http.HTTPSource'],
  summary: 'Takes events by HTTP POST, and answers 200 once all of a request are in the channels.',
  settings: {
    bind: setting.string('bind', { default: '0.0.0.0', doc: 'The host name or address to listen on.' }),
    port: setting.port('port', { doc: 'The port.' }),
    handler: setting.component<Handler>('handler', 'handler', { default: 'json', doc: 'Turns a request into events.' }),
    maxRequestBytes: setting.int('max-request-bytes', {
      default: 32 << 20,
      min: 1,
      max: 128_000_000,
      doc: 'The size of a body, before and after decompression. A larger one gets 413.',
    }),
    maxHeaderSize: setting.int('HttpConfiguration.requestHeaderSize', {
      default: 16384,
      min: 1024,
      doc: "The size of a request's line and headers. Larger ones get 431.",
    }),
    limits: connectionLimitsSetting,
    tls: serverTlsSetting,
    jetty: setting.group({
      pool: jettySetting('QueuedThreadPool.'),
      http: jettySetting('HttpConfiguration.'),
      connector: jettySetting('ServerConnector.'),
    }),
  },
  async create({ bind, port, handler, maxRequestBytes, maxHeaderSize, limits, tls }, context) {
    const { Intake } = await import('./intake.ts');
    const intake = new Intake(await context.create(handler), { ...limits, maxRequestBytes }, context);
    const idleMs = limits.idleSeconds * 1000;
    const server = await createServer({ ...SOCKET_OPTIONS, maxHeaderSize, keepAliveTimeout: idleMs }, tls);
    // Without this, a client that shuts its side after the request would get no answer.
    Object.assign(server, { httpAllowHalfOpen: true });
    server.setTimeout(idleMs).on('request', (request, response) => intake.serve(request, response));
    const listener = await listen(server, { bind, port, limits }, context);
    return {
      async stop() {
        const closed = once(server, 'close');
        listener.close();
        await intake.answered();
        setImmediate(() => server.closeIdleConnections());
        const deadline = setTimeout(listener.destroyConnections, LINGER_MS);
        await closed;
        clearTimeout(deadline);
      },
    };
  },
});
