// STOMP 1.1, with the subscription headers of ActiveMQ Classic, Artemis and RabbitMQ. Under 1.2 the library undoes the
// escapes in headers itself, and damages a value such as C:\new; under 1.1 it leaves them to us.
import type { Socket } from 'node:net';
import {
  Client,
  type IMessage,
  type IStompSocket,
  type StompHeaders,
  StompSocketState,
  Versions,
} from '@stomp/stompjs';
import type { Headers } from '../../event/batch.ts';
import { corkForTurn, HEARTBEAT_MS, type Protocol, WINDOW } from './link.ts';

const ANYTHING = /^/;
/** Headers that are not properties. A property of the same name replaces one, and shows by its value. */
const FRAME_HEADERS = new Map([
  ...['message-id', 'subscription', 'ack', 'content-length', 'content-type', 'correlation-id', 'reply-to'].map(
    (name): [string, RegExp] => [name, ANYTHING],
  ),
  ['original-destination', ANYTHING],
  ['destination', /^\//],
  ['expires', /^\d+$/],
  ['timestamp', /^0$/],
  ['priority', /^\d$/],
  ['persistent', /^(true|false)$/],
  ['redelivered', /^(true|false)$/],
]);

const MEANINGS: Record<string, string> = { n: '\n', r: '\r', c: ':', '\\': '\\' };
const unescaped = (text: string): string => text.replace(/\\([nrc\\])/g, (_, letter) => MEANINGS[letter]);
const escaped = (text: string): string => text.replaceAll('\\', '\\\\').replaceAll('\n', '\\n').replaceAll(':', '\\c');

/** The library expects a WebSocket. */
function asWebSocket(socket: Socket): IStompSocket {
  const adapter: IStompSocket = {
    url: '',
    onopen: null,
    onmessage: null,
    onerror: null,
    onclose: null,
    get readyState() {
      return socket.destroyed ? StompSocketState.CLOSED : StompSocketState.OPEN;
    },
    send(data) {
      corkForTurn(socket);
      if (socket.writable) socket.write(typeof data === 'string' ? data : new Uint8Array(data as ArrayBuffer));
    },
    close: () => socket.end(),
    terminate: () => socket.destroy(new Error('the broker has stopped sending heartbeats')),
  };
  socket.on('data', (data) => adapter.onmessage?.({ data })).on('close', () => adapter.onclose?.({}));
  return adapter;
}

function defined(headers: Record<string, string | undefined>): StompHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined)) as StompHeaders;
}

export const subscribe: Protocol = (socket, subscription, listener) => {
  const { name, isTopic, selector, clientId, durableName, user, password } = subscription;
  const receive = (frame: IMessage): void => {
    const body = frame.binaryBody;
    const isText = frame.headers['content-length'] === undefined;
    if (isText && body.length === 0) {
      frame.nack();
      const reason = 'it has no body: over STOMP an object, map or stream message arrives as an empty text message';
      listener.refused(unescaped(frame.headers['message-id']), reason);
      return;
    }
    const headers: Headers = Object.create(null);
    for (const [key, value] of Object.entries(frame.headers))
      if (!FRAME_HEADERS.get(key)?.test(value)) headers[unescaped(key)] = unescaped(value);
    listener.received({ headers, body, isText, acknowledge: () => void (socket.writable && frame.ack()) });
  };
  const client = new Client({
    webSocketFactory: () => asWebSocket(socket),
    stompVersions: new Versions([Versions.V1_1]),
    connectHeaders: defined({ host: '/', login: user, passcode: password, 'client-id': clientId }),
    heartbeatIncoming: HEARTBEAT_MS,
    heartbeatOutgoing: HEARTBEAT_MS / 3,
    discardWebsocketOnCommFailure: true,
    reconnectDelay: 0,
    onStompError: ({ headers, body }) => socket.destroy(new Error(unescaped(headers.message ?? body))),
    onConnect({ headers: { server = '' } }) {
      if (selector && server.startsWith('RabbitMQ')) {
        socket.destroy(new Error('RabbitMQ would ignore messageSelector'));
        return;
      }
      const headers = defined({
        id: durableName,
        ack: 'client-individual',
        receipt: 'subscribed',
        selector,
        'activemq.prefetchSize': String(WINDOW),
        'prefetch-count': String(WINDOW),
        'activemq.subscriptionName': durableName,
        'durable-subscription-name': durableName,
        ...(durableName && { durable: 'true', 'auto-delete': 'false' }),
      });
      client.watchForReceipt('subscribed', listener.subscribed);
      const destination = name.startsWith('/') ? name : `/${isTopic ? 'topic' : 'queue'}/${name}`;
      for (const [key, value] of Object.entries(headers)) headers[key] = escaped(value);
      client.subscribe(escaped(destination), receive, headers);
    },
  });
  client.activate();
  return () => void (client.connected ? client.deactivate() : socket.destroy());
};
