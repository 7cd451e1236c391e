// STOMP 1.2 or 1.1, with the subscription headers of ActiveMQ Classic, Artemis and RabbitMQ.
import { isUtf8 } from 'node:buffer';
import type { Headers } from '../../../event/index.ts';
import { corkForTurn } from '../../../net/connection.ts';
import { HEARTBEAT_MS, type Protocol, WINDOW, WINDOW_BYTES } from './link.ts';
import { type Frame, FrameReader, frameOf } from './stomp-frames.ts';

/** More often than promised, because ActiveMQ allows no delay at all. */
const BEAT_MS = HEARTBEAT_MS / 3;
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

/** ActiveMQ passes on a text as Java stored it: NUL in two bytes, and each half of a surrogate pair in three. */
function fromJavaUtf8(body: Buffer): Buffer {
  if (isUtf8(body)) return body;
  const half = (text: string, at: number): number =>
    0xd000 | ((text.charCodeAt(at + 1) & 0x3f) << 6) | (text.charCodeAt(at + 2) & 0x3f);
  const mended = body
    .toString('latin1')
    .replaceAll('\xc0\x80', '\0')
    .replace(/\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]/g, (pair) =>
      Buffer.from(String.fromCharCode(half(pair, 0), half(pair, 3))).toString('latin1'),
    );
  return Buffer.from(mended, 'latin1');
}

/** The header may be as short as "Bad CONNECT". After its first line, the body is a stack trace or an echo. */
function causeOf({ headers, body }: Frame): string {
  const summary = headers.get('message') ?? '';
  const [detail] = body.toString().trim().split(/\r?\n/, 1);
  if (detail.includes(summary)) return detail || 'the broker reported an error without a cause';
  return summary.includes(detail) ? summary : `${summary}: ${detail}`;
}

export const subscribe: Protocol = (socket, subscription, listener) => {
  const { name, isTopic, selector, clientId, durableName, user, password } = subscription;
  const id = durableName ?? 'sub-0';
  let version: string | undefined;
  let isCumulative = false;
  let heardAtMs = 0;
  let unacknowledgedBytes = 0;
  let isSubscribed = false;
  let hasLeft = false;

  const send = (text: string): void => {
    if (!socket.writable || hasLeft) return;
    corkForTurn(socket);
    socket.write(text);
  };

  const connected = ({ headers }: Frame): void => {
    const server = headers.get('server') ?? '';
    if (selector && server.startsWith('RabbitMQ')) throw new Error('RabbitMQ would ignore messageSelector');
    version = headers.get('version') ?? '1.0';
    if (version !== '1.1' && version !== '1.2') throw new Error(`the broker speaks STOMP ${version}, not 1.1 or 1.2`);
    // One ACK for many halves ActiveMQ Classic's work. With other brokers a NACK would then cover many too.
    isCumulative = server.startsWith('ActiveMQ/');
    const promisedMs = Number.parseInt(headers.get('heart-beat') ?? '0', 10);
    const beats = setInterval(() => {
      send('\n');
      if (socket.isPaused()) heardAtMs = performance.now();
      if (promisedMs > 0 && performance.now() - heardAtMs > 2 * Math.max(promisedMs, HEARTBEAT_MS))
        socket.destroy(new Error('the broker has stopped sending heartbeats'));
    }, BEAT_MS);
    socket.once('close', () => clearInterval(beats));
    send(
      frameOf('SUBSCRIBE', {
        id,
        destination: name.startsWith('/') ? name : `/${isTopic ? 'topic' : 'queue'}/${name}`,
        ack: isCumulative ? 'client' : 'client-individual',
        receipt: 'subscribed',
        selector,
        'activemq.prefetchSize': String(WINDOW),
        'prefetch-count': String(WINDOW),
        'activemq.subscriptionName': durableName,
        'durable-subscription-name': durableName,
        ...(durableName && { durable: 'true', 'auto-delete': 'false' }),
      }),
    );
  };

  // A message counts too: the receipt may come behind more of them than are read while the channel is full.
  const subscribed = (): void => {
    if (!isSubscribed) listener.subscribed();
    isSubscribed = true;
  };

  const answer = (command: 'ACK' | 'NACK', { headers }: Frame): string =>
    frameOf(
      command,
      version === '1.2' ? { id: headers.get('ack') } : { subscription: id, 'message-id': headers.get('message-id') },
    );

  // It stands outside `message`, so that waiting for the sink does not keep the body in memory.
  const acknowledger =
    (text: string, bytes: number) =>
    (isLast: boolean): void => {
      if (isLast || !isCumulative) send(text);
      unacknowledgedBytes -= bytes;
      if (unacknowledgedBytes <= WINDOW_BYTES) socket.resume();
    };

  const message = (frame: Frame): void => {
    subscribed();
    const isText = !frame.headers.has('content-length');
    const headers: Headers = Object.create(null);
    for (const [key, value] of frame.headers) if (!FRAME_HEADERS.get(key)?.test(value)) headers[key] = value;
    if (isText && frame.body.length === 0) {
      const reason = 'it has no body: over STOMP an object, map or stream message arrives as an empty text message';
      const isKept = frame.headers.get('persistent') === 'true' && (!isTopic || durableName !== undefined);
      listener.refused(String(frame.headers.get('message-id')), reason, isKept ? undefined : headers);
      send(answer('NACK', frame));
      return;
    }
    const body = isText ? fromJavaUtf8(frame.body) : frame.body;
    unacknowledgedBytes += body.length;
    if (unacknowledgedBytes > WINDOW_BYTES) socket.pause();
    listener.received({ headers, body, isText, acknowledge: acknowledger(answer('ACK', frame), body.length) });
  };

  const reader = new FrameReader();
  socket.on('data', (chunk) => {
    heardAtMs = performance.now();
    try {
      for (const frame of reader.read(chunk)) {
        const { command, headers } = frame;
        if (command === 'CONNECTED') connected(frame);
        else if (command === 'ERROR') throw new Error(causeOf(frame));
        else if (command === 'RECEIPT' && headers.get('receipt-id') === 'left') socket.end();
        else if (command === 'RECEIPT') subscribed();
        else if (command === 'MESSAGE' && !hasLeft) message(frame);
      }
    } catch (error) {
      socket.destroy(error as Error);
    }
  });
  send(
    frameOf('CONNECT', {
      'accept-version': '1.1,1.2',
      host: '/',
      'heart-beat': `${HEARTBEAT_MS},${HEARTBEAT_MS}`,
      login: user,
      passcode: password,
      'client-id': clientId,
    }),
  );
  return () => {
    if (!version) return void socket.destroy();
    send(frameOf('DISCONNECT', { receipt: 'left' }));
    hasLeft = true;
    socket.resume();
  };
};
