// Clients for the workloads of listening sources. They share the cores with the agent, so their bytes are made
// before the clock starts, and all that they do on the clock is write them and count the answers.

import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { connect as connectTls, createSecureContext } from 'node:tls';
import { UserError } from '../errors.ts';
import { linesIn } from './digest.ts';
import { LOOPBACK } from './loopback.ts';
import { outputFiles } from './output.ts';

export interface Target {
  readonly port: number;
  /** A PEM file; with it, the sender uses TLS. */
  readonly truststore?: string | undefined;
}

/** Connects and sends; resolves when all is written or, if the protocol has answers, acknowledged. */
export interface Sender {
  (): Promise<void>;
  /** Makes the connections beforehand, where that would take longer than sending. */
  readonly connect?: () => Promise<void>;
}

const LINES_PER_LARGE_WRITE = 4096;
const LINES_PER_SMALL_WRITE = 32;
const HTTP_CONNECTIONS = 8;
const SYSLOG_HOSTS = 16;
/** What Linux charges a receive buffer for a datagram, beside its bytes rounded up to a power of two. */
const DATAGRAM_OVERHEAD_BYTES = 1024;
const STALL_MS = 20_000;

/** The input, encoded `count` lines at a time. Text is latin1, one character a byte. */
export async function encodeInput(
  input: string,
  count: number,
  encode: (lines: string[]) => string,
): Promise<Buffer[]> {
  const pieces: Buffer[] = [];
  let lines: string[] = [];
  for await (const read of linesIn(input)) {
    for (const line of read) {
      if (lines.push(line) < count) continue;
      pieces.push(Buffer.from(encode(lines), 'latin1'));
      lines = [];
    }
  }
  if (lines.length > 0) pieces.push(Buffer.from(encode(lines), 'latin1'));
  return pieces;
}

export function openAll({ port, truststore }: Target, count: number): Promise<Socket[]> {
  const address = { host: LOOPBACK, port };
  const secureContext = truststore && createSecureContext({ ca: readFileSync(truststore) });
  const open = async (): Promise<Socket> => {
    const socket = secureContext ? connectTls({ ...address, secureContext }) : connect(address);
    await once(socket, secureContext ? 'secureConnect' : 'connect');
    // A broken connection shows in the next write, or in the missing output.
    return socket.setNoDelay().on('error', () => {});
  };
  return Promise.all(Array.from({ length: count }, open));
}

/** Deals the pieces out to the sockets in turn, and closes them. */
export async function stream(sockets: readonly Socket[], pieces: readonly Buffer[]): Promise<void> {
  for (const [index, piece] of pieces.entries()) {
    const socket = sockets[index % sockets.length];
    if (socket.writableNeedDrain) await once(socket, 'drain');
    socket.write(piece);
  }
  await Promise.all(sockets.map((socket) => new Promise<void>((resolve) => socket.end(resolve))));
}

/** Each line as the body of an RFC 3164 message, with changing priorities, hosts and times. */
export async function syslogSender(target: Target, input: string, connections = 1): Promise<Sender> {
  let sent = 0;
  let time = '';
  const message = (line: string): string => {
    if (sent++ % 1000 === 0) {
      const [, day, month, , clock] = new Date(1.7e12 + sent).toUTCString().split(' ');
      time = `${month} ${day.replace(/^0/, ' ')} ${clock}`;
    }
    return `<${8 + (sent % 31)}>${time} web-${sent % SYSLOG_HOSTS} ${line || ' '}\n`;
  };
  const linesPerWrite = connections === 1 ? LINES_PER_LARGE_WRITE : LINES_PER_SMALL_WRITE;
  const pieces = await encodeInput(input, linesPerWrite, (lines) => lines.map(message).join(''));
  let sockets: Socket[] | undefined;
  const open = async (): Promise<void> => {
    sockets ??= (await openAll(target, connections)).map((socket) => socket.resume());
  };
  const send = async (): Promise<void> => {
    await open();
    await stream(sockets as Socket[], pieces);
  };
  return Object.assign(send, { connect: target.truststore && connections > 1 ? open : undefined });
}

export const datagramsOf = (input: string, prefix: string): Promise<Buffer[]> =>
  encodeInput(input, 1, ([line]) => `${prefix}${line || ' '}\n`);

export const bufferCostOf = ({ length }: Buffer): number => 2 * length + DATAGRAM_OVERHEAD_BYTES;

/** A datagram for each line, behind `prefix`. It stays just so far ahead of the output that the kernel drops none. */
export async function udpSender({ port }: Target, input: string, prefix: string, outputDir: string): Promise<Sender> {
  const datagrams = await datagramsOf(input, prefix);
  return async () => {
    const socket = createSocket({ type: 'udp4', recvBufferSize: 2 << 20 });
    socket.connect(port, LOOPBACK);
    await once(socket, 'connect');
    let failure: Error | undefined;
    socket.on('error', (error) => {
      failure = error;
    });
    // The agent asks for more, so it is granted at least as much.
    const window = socket.getRecvBufferSize() / 2;
    let underWay = 0;
    let arrived = 0;
    let arrivedBytes = 0;
    try {
      for (const datagram of datagrams) {
        for (const endMs = performance.now() + STALL_MS; underWay > window; ) {
          if (failure) throw failure;
          if (performance.now() > endMs) throw new UserError('Datagrams were lost.');
          await nextTurn();
          const written = outputFiles(outputDir).reduce((sum, path) => sum + statSync(path).size, 0);
          for (; arrivedBytes < written; arrived++) {
            arrivedBytes += datagrams[arrived].length - prefix.length;
            underWay -= bufferCostOf(datagrams[arrived]);
          }
        }
        socket.send(datagram);
        underWay += bufferCostOf(datagram);
      }
      await nextTurn();
    } finally {
      socket.close();
    }
  };
}

/** The lines as they are, without waiting for each OK. */
export async function netcatSender(target: Target, input: string): Promise<Sender> {
  let lineCount = 0;
  const pieces = await encodeInput(input, LINES_PER_LARGE_WRITE, (lines) => {
    lineCount += lines.length;
    return `${lines.join('\n')}\n`;
  });
  return async () => {
    const sockets = await openAll(target, 1);
    const [answers] = await Promise.all([sockets[0].toArray(), stream(sockets, pieces)]);
    if (!Buffer.concat(answers).equals(Buffer.alloc(lineCount * 3, 'OK\n'))) {
      throw new UserError('Not every line was answered with OK.');
    }
  };
}

/** JSON events with two headers, on several connections that each wait for their answer. */
export async function httpSender(target: Target, input: string, eventsPerRequest: number): Promise<Sender> {
  const requests = await encodeInput(input, eventsPerRequest, (lines) => {
    const json = JSON.stringify(
      lines.map((body, index) => ({ headers: { app: 'shop', host: `web-${index & 7}` }, body })),
    );
    const head = `POST / HTTP/1.1\r\nHost: ${LOOPBACK}\r\nContent-Type: application/json\r\n`;
    return `${head}Content-Length: ${json.length}\r\n\r\n${json}`;
  });
  return async () => {
    let next = 0;
    const converse = (socket: Socket): Promise<unknown> => {
      const sendNext = (): unknown => (next < requests.length ? socket.write(requests[next++]) : socket.end());
      let answer = '';
      socket.on('data', (chunk: Buffer) => {
        answer += chunk.toString('latin1');
        if (!answer.includes('\r\n\r\n')) return;
        if (answer.startsWith('HTTP/1.1 200')) sendNext();
        else socket.destroy(new UserError(`A request was answered with ${answer.split('\r')[0]}.`));
        answer = '';
      });
      sendNext();
      return once(socket, 'close');
    };
    await Promise.all((await openAll(target, HTTP_CONNECTIONS)).map(converse));
  };
}
