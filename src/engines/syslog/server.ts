// Syslog over TCP and UDP.
import { stallAwareTimeout } from '../../../native-free/async/stall-aware-timeout.ts';
import type { Source, SourceContext } from '../../contracts/source.ts';
import type { Batch } from '../../event/index.ts';
import { TextColumnBuilder, textColumnOf } from '../../event/index.ts';
import { SyslogDecoder } from '../../formats/syslog/decoder.ts';
import { endOfText, SyslogFramer } from '../../formats/syslog/framer.ts';
import { HostNames } from '../../net/host-names.ts';
import { plainAddress } from '../../net/listener.ts';
import { type Connection, type ConnectionLimits, type Conversation, serveTcp } from '../../net/tcp-server.ts';
import type { Tls } from '../../net/tls/settings.ts';
import { TextStream } from '../listening/text-stream.ts';
import { serveUdp } from '../listening/udp-server.ts';
import type { SyslogSettings } from './settings.ts';

const PUT_BYTES = 128 << 10;
/** How long the rest of a message with several lines may take. */
const NUL_WAIT_MS = 1000;

/** Finishes the decoder's batch, and counts what is wrong in it. */
function finish(decoder: SyslogDecoder, { meter, log }: SourceContext): Batch {
  const { invalidCount, incompleteCount } = decoder;
  if (invalidCount > 0) {
    meter.counter('InvalidEventCount').add(invalidCount);
    log.sparingly('warn', 'invalid', 'A message has no valid syslog header. It is kept whole, marked Invalid.');
  }
  if (incompleteCount > 0) {
    meter.counter('IncompleteEventCount').add(incompleteCount);
    log.sparingly('warn', 'incomplete', 'A message exceeds eventSize or was cut off. Its pieces are kept and marked.');
  }
  return decoder.finish();
}

/** Gathers what all connections to one port bring in one turn of the event loop, so that it costs one put. */
class PortIntake {
  readonly #senderColumns = new Map<string, TextColumnBuilder>();
  /** The events before this have their sender's headers. */
  #claimed = 0;
  #sent: Promise<void> | undefined;
  #resolveSent: (sent: Promise<void>) => void = () => {};

  constructor(
    private readonly decoder: SyslogDecoder,
    private readonly context: SourceContext,
  ) {}

  /** `headers` are those that all events of the connection get. */
  converse(connection: Connection, headers: ReadonlyMap<string, string>, maxBytes: number): Conversation {
    const framer = new SyslogFramer(maxBytes, this.decoder);
    let cancelWait: (() => void) | undefined;
    const waitForNul = (): void => {
      cancelWait = stallAwareTimeout(NUL_WAIT_MS, () => {
        // While the channel is full, the rest may lie unread in the socket.
        if (this.context.output.waitingBytes > 0) return waitForNul();
        framer.stopWaiting();
        this.#claim(connection, headers);
      });
    };
    return {
      get heldBytes() {
        return framer.heldBytes;
      },
      receive: (chunk) => {
        cancelWait?.();
        framer.push(chunk);
        if (framer.isWaitingForNul) waitForNul();
        this.#claim(connection, headers);
      },
      end: (hasFinished) => {
        cancelWait?.();
        framer.end(hasFinished);
        this.#claim(connection, headers);
      },
    };
  }

  /** Gives the events that were decoded since the last call to a connection. */
  #claim(connection: Connection, headers: ReadonlyMap<string, string>): void {
    const { count, bodyBytes } = this.decoder;
    if (count === this.#claimed) return;
    for (const [name, value] of headers) {
      const column = this.#senderColumns.get(name) ?? new TextColumnBuilder();
      this.#senderColumns.set(name, column);
      const bytes = Buffer.from(value);
      const code = column.setBytes(this.#claimed, bytes, 0, bytes.length);
      for (let index = this.#claimed + 1; index < count; index++) column.setCode(index, code);
    }
    this.#claimed = count;
    this.#sent ??= new Promise((resolve) => {
      this.#resolveSent = resolve;
      setImmediate(() => this.#send());
    });
    connection.answer(this.#sent);
    if (bodyBytes >= PUT_BYTES) this.#send();
  }

  #send(): void {
    if (!this.#sent) return;
    const batch = finish(this.decoder, this.context);
    const columns = new Map(batch.headers.columns);
    for (const [name, column] of this.#senderColumns) {
      columns.set(name, column.finish(batch.count));
      column.reset();
    }
    this.#resolveSent(this.context.output.send(batch.withHeaders({ ...batch.headers, columns })));
    this.#sent = undefined;
    this.#claimed = 0;
  }
}

export interface SyslogTcpOptions {
  readonly syslog: SyslogSettings;
  readonly decoders: ReadonlyMap<number, SyslogDecoder>;
  readonly portHeader?: string | undefined;
  readonly maxBytes: number;
  readonly limits: ConnectionLimits;
  readonly tls: Tls | undefined;
}

/** Listens on each port that has a decoder. */
export async function serveSyslogTcp(options: SyslogTcpOptions, context: SourceContext): Promise<Source> {
  const { syslog, decoders, portHeader, maxBytes, limits, tls } = options;
  const hostNames = new HostNames();
  const intakes = new Map([...decoders].map(([port, decoder]) => [port, new PortIntake(decoder, context)]));
  return serveTcp(
    {
      bind: syslog.host,
      ports: [...decoders.keys()],
      limits,
      tls,
      oneWay: true,
      borrowsChunks: true,
      async greet(connection): Promise<Conversation> {
        const { localPort, remoteAddress } = connection;
        const headers = new Map<string, string>();
        if (portHeader) headers.set(portHeader, String(localPort));
        if (syslog.addressHeader) headers.set(syslog.addressHeader, remoteAddress);
        if (syslog.hostnameHeader) headers.set(syslog.hostnameHeader, await hostNames.of(remoteAddress));
        // Port 0 stands for whichever the system chose.
        const intake = (intakes.get(localPort) ?? intakes.get(0)) as PortIntake;
        return new TextStream(connection, { context, converse: (own) => intake.converse(own, headers, maxBytes) });
      },
    },
    context,
  );
}

export function serveSyslogUdp(syslog: SyslogSettings, port: number, context: SourceContext): Promise<Source> {
  const { host, keepFields, addressHeader, hostnameHeader } = syslog;
  const decoder = new SyslogDecoder({ dialect: 'single', keepFields });
  const hostNames = new HostNames();
  const needsSenders = Boolean(addressHeader || hostnameHeader);
  return serveUdp({ bind: host, port, needsSenders }, context, async (datagrams) => {
    const { bytes, count, senders } = datagrams;
    const addresses: string[] = [];
    decoder.stage([bytes], () => {
      for (let index = 0; index < count; index++) {
        const start = datagrams.startOf(index);
        const end = endOfText(bytes, start, datagrams.endOf(index));
        if (end === start) continue;
        decoder.add(start, end);
        if (needsSenders) addresses.push(plainAddress(senders[index].address));
      }
    });
    let batch = finish(decoder, context);
    if (addressHeader) {
      batch = batch.withColumn(
        addressHeader,
        textColumnOf(batch.count, (index) => addresses[index]),
      );
    }
    if (hostnameHeader) {
      const names = await Promise.all(addresses.map((address) => hostNames.of(address)));
      batch = batch.withColumn(
        hostnameHeader,
        textColumnOf(batch.count, (index) => names[index]),
      );
    }
    return batch;
  });
}
