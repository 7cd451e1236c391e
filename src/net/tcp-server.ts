// The TCP and TLS server behind every source that speaks a stream protocol.
import { createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { leaseBuffer } from '../../native-free/kernels/workspace.ts';
import { descriptorShare } from '../../native-free/limits/descriptors.ts';
import type { SourceContext } from '../contracts/source.ts';
import { BufferBudget } from './buffer-budget.ts';
import { type ConnectionLimits, type Listener, listen, SOCKET_OPTIONS } from './listener.ts';
import { readInto } from './shared-read-buffer.ts';
import { type Connection, type Conversation, type ServerState, TcpConnection } from './tcp-connection.ts';
import type { Tls } from './tls/settings.ts';

export { type ConnectionLimits, connectionLimitsSetting } from './listener.ts';
export type { Connection, Conversation, Reply } from './tcp-connection.ts';

export interface TcpServerOptions {
  /** Undefined for every address. */
  readonly bind: string | undefined;
  readonly ports: readonly number[];
  readonly limits: ConnectionLimits;
  readonly tls?: Tls | undefined;
  /** True if senders hear no acknowledgements. What they have sent is then still read during a stop. */
  readonly oneWay?: boolean;
  /** True if conversations are done with a chunk when `receive` returns. That allows larger and cheaper reads. */
  readonly borrowsChunks?: boolean;
  /** The most that one such read brings, up to `LEASE_BYTES`. */
  readonly readBytes?: number;
  /** For a protocol whose clients may wrap their TLS in something: gives the stream that carries it. */
  tlsCarrier?(socket: Socket): Promise<Duplex>;
  /** Called for each connection, before any of it is read. Throw to refuse it. */
  greet(connection: Connection, isTlsWrapped: boolean): Conversation | Promise<Conversation>;
}

/** A source's `create` can return this as it is. */
export interface TcpServer {
  readonly ports: readonly number[];
  /** Takes nothing new, answers what was accepted, and closes every connection. */
  stop(): Promise<void>;
}

const READ_BYTES = 256 << 10;

async function serverFactory(
  serverOptions: TcpServerOptions,
  accept: (socket: Socket, isTlsWrapped?: boolean) => void,
): Promise<() => Server> {
  const { tls, borrowsChunks, readBytes = READ_BYTES, tlsCarrier } = serverOptions;
  const options = { ...SOCKET_OPTIONS, allowHalfOpen: true };
  if (!tls && borrowsChunks) {
    // Each connection keeps the options, and with them the lease.
    const buffer = leaseBuffer(serverOptions).subarray(0, readBytes);
    return () => createServer({ ...options, pauseOnConnect: true }, (socket) => accept(readInto(buffer, socket)));
  }
  if (!tls) return () => createServer(options, accept);
  const [nodeTls, { serverTlsOptions }] = await Promise.all([import('node:tls'), import('./tls/options.ts')]);
  const tlsOptions = await serverTlsOptions(tls);
  // A socket that is half closed during its handshake would otherwise stay until that times out.
  const halfOpen = (socket: Socket): Socket => Object.assign(socket, { allowHalfOpen: true });
  if (!tlsCarrier) {
    return () => nodeTls.createServer({ ...SOCKET_OPTIONS, ...tlsOptions }, (socket) => accept(halfOpen(socket)));
  }

  // TLS over a stream knows no addresses. So each connection has a TLS server of its own, which tells whose they are.
  return () => {
    const server = createServer(SOCKET_OPTIONS, (raw) => {
      const addresses = { remoteAddress: { value: raw.remoteAddress }, localPort: { value: raw.localPort } };
      const named = (socket: Socket): Socket => Object.defineProperties(socket, addresses);
      const fail = (error: unknown, socket = raw): unknown => server.emit('tlsClientError', error, named(socket));
      const deadline = setTimeout(() => raw.destroy(new Error('it sent nothing')), tlsOptions.handshakeTimeout).unref();
      tlsCarrier(raw)
        .finally(() => clearTimeout(deadline))
        .then((carrier) => {
          const secured = (socket: Socket): void => accept(halfOpen(named(socket)), carrier !== raw);
          nodeTls.createServer(tlsOptions, secured).on('tlsClientError', fail).emit('connection', carrier);
        }, fail);
    });
    return server;
  };
}

export async function serveTcp(options: TcpServerOptions, context: SourceContext): Promise<TcpServer> {
  const { bind, limits } = options;
  const shared: ServerState = {
    context,
    budget: new BufferBudget(limits.maxBufferedBytes),
    idleMs: limits.idleSeconds * 1000,
    oneWay: options.oneWay ?? false,
    crowdedOut: new Set(),
  };
  const connections = new Set<TcpConnection>();
  const listeners: Listener[] = [];
  let isStopping = false;
  const newServer = await serverFactory(options, (socket, isTlsWrapped = false) => {
    const connection = new TcpConnection(socket, shared, (accepted) => options.greet(accepted, isTlsWrapped));
    connections.add(connection);
    void connection.closed.then(() => connections.delete(connection));
    if (isStopping) connection.stop();
  });

  const descriptors = descriptorShare();

  async function stop(): Promise<void> {
    isStopping = true;
    for (const listener of listeners) listener.close();
    for (const connection of connections) connection.stop();
    for (const connection of connections) await connection.closed;
    for (const listener of listeners) listener.destroyConnections();
    descriptors.close();
  }

  try {
    for (const port of options.ports)
      listeners.push(await listen(newServer(), { bind, port, limits, descriptors }, context));
  } catch (error) {
    await stop();
    throw error;
  }
  return { ports: listeners.map(({ port }) => port), stop };
}
