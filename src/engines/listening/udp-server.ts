// The UDP socket behind a source. A sender cannot be slowed down, so what finds no room is dropped and counted.
import { createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Doorbell } from '../../../native-free/async/doorbell.ts';
import type { DeadLetter } from '../../contracts/context.ts';
import type { Source, SourceContext } from '../../contracts/source.ts';
import { codeOf, messageOf } from '../../errors.ts';
import type { Batch } from '../../event/index.ts';
import { resolveBind } from '../../net/listener.ts';
import { dropReader, dropsOnPort } from '../../net/udp-drops.ts';
import { unpacked } from './datagram-text.ts';
import { Datagrams } from './datagrams.ts';

interface UdpOptions {
  readonly bind: string | undefined;
  readonly port: number;
  /** Whether `toBatch` looks at the senders. Without them, a burst is read several times as fast. */
  readonly needsSenders: boolean;
}

/** Linux grants no more than net.core.rmem_max. */
export const RECEIVE_BUFFER_BYTES: number = 4 << 20;
const MAX_WAITING_BYTES = 4 << 20;
/** About what the objects around a datagram take. */
const OVERHEAD_BYTES = 256;
/** With this many waiting, the socket is read directly. That pays only in a burst, as it ends with an exception. */
const BURST_DATAGRAMS = 16;
/** A direct read goes on until this much waits. */
const BURST_BYTES = 512 << 10;
/** How long a stop goes on reading what the system has already received. */
const DRAIN_MS = 1000;
/** How long after a datagram the system is asked what it has dropped. */
const DROP_CHECK_MS = 1000;

async function bindSocket(bind: string | undefined, port: number): Promise<{ socket: Socket; newDrops(): number }> {
  const hasIPv6 = (): boolean =>
    Object.values(networkInterfaces())
      .flat()
      .some((own) => own?.family === 'IPv6');
  const address = await resolveBind(bind);
  const type = (address ? isIPv6(address) : hasIPv6()) ? 'udp6' : 'udp4';
  const socket = createSocket({ type, recvBufferSize: RECEIVE_BUFFER_BYTES });
  const others = dropsOnPort(type, port);
  await once(socket.bind(port, address), 'listening').catch((error) => {
    socket.close();
    throw error;
  });
  return { socket, newDrops: dropReader(type, socket.address().port, others) };
}

/** `toBatch` is not called again before its last batch is in the channels. */
export async function serveUdp(
  { bind, port, needsSenders }: UdpOptions,
  context: SourceContext,
  toBatch: (datagrams: Datagrams) => Batch | Promise<Batch>,
): Promise<Source> {
  const { log, meter, output, stopping } = context;
  const dropCounters = ['EventDroppedCount', 'EventReceivedCount', 'ChannelWriteFail'].map((name) =>
    meter.counter(name),
  );
  const arrival = new Doorbell(stopping);
  let [waiting, spare] = [new Datagrams(), new Datagrams()];
  const damaged: DeadLetter[] = [];
  let damagedBytes = 0;
  const waitingBytes = (): number => waiting.byteCount + waiting.count * OVERHEAD_BYTES + damagedBytes;
  let dropCheck: NodeJS.Timeout | undefined;

  const { socket, newDrops } = await bindSocket(bind, port);
  function countSystemDrops(): void {
    clearTimeout(dropCheck);
    dropCheck = undefined;
    const count = newDrops();
    if (count === 0) return;
    meter.counter('EventDroppedCount').add(count);
    const cause = 'they came faster than they were read. A larger net.core.rmem_max, up to 4 MiB, leaves more room';
    log.sparingly('warn', 'overrun', `The system dropped ${count} datagram(s), as ${cause}.`);
  }
  function complain(error: unknown): void {
    log.sparingly('warn', 'receive', `Cannot receive: ${messageOf(error)}`);
  }
  function accept(message: Buffer, sender?: RemoteInfo): void {
    try {
      waiting.add(unpacked(message));
      if (sender && needsSenders) waiting.senders.push(sender);
    } catch (error) {
      damaged.push({ event: { headers: {}, body: message }, reason: messageOf(error) });
      damagedBytes += message.length + OVERHEAD_BYTES;
    }
  }
  /** For each `message`, Node allocates 64 KiB and an address. A plain read of the descriptor does neither. */
  function readBurst(): void {
    const { fd } = (socket as Socket & { _handle: { fd: number } })._handle;
    try {
      while (waitingBytes() < BURST_BYTES) {
        const unusual = waiting.readFrom(fd);
        if (unusual) accept(unusual);
      }
    } catch (error) {
      if (codeOf(error) !== 'EAGAIN') complain(error);
    }
  }
  socket.on('error', complain);
  socket.on('message', (message, sender) => {
    if (waitingBytes() > MAX_WAITING_BYTES) {
      for (const counter of dropCounters) counter.add();
      log.sparingly('warn', 'dropped', 'Dropped a datagram, as too many wait for the channel.');
      return;
    }
    accept(message, sender);
    if (!needsSenders && waiting.count === BURST_DATAGRAMS) readBurst();
    arrival.ring();
  });
  log.info(`Listening on ${bind ?? '0.0.0.0'}:${socket.address().port} (UDP).`);

  /** Lets the rest of a burst arrive first. Returns false if nothing was waiting. */
  async function forward(): Promise<boolean> {
    await nextTurn();
    if (waitingBytes() === 0) return false;
    dropCheck ??= setTimeout(countSystemDrops, DROP_CHECK_MS).unref();
    const datagrams = waiting;
    spare.clear();
    [waiting, spare] = [spare, datagrams];
    damagedBytes = 0;
    if (damaged.length > 0) context.deadLetter(damaged.splice(0));
    const batch = await toBatch(await datagrams.inUtf8());
    if (batch.count > 0) await output.put(batch);
    return true;
  }

  return {
    async run() {
      try {
        while (!stopping.aborted) if (!(await forward())) await arrival.wait();
        await nextTurn();
        for (const endMs = performance.now() + DRAIN_MS; (await forward()) && performance.now() < endMs; );
      } finally {
        countSystemDrops();
        socket.close();
      }
      await forward();
    },
  };
}
