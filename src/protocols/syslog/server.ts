// Syslog over TCP and UDP.
import type { Source, SourceContext } from '../../component/source.ts';
import type { Batch } from '../../event/batch.ts';
import { textColumnOf } from '../../event/columns.ts';
import { HostNames } from '../host-names.ts';
import { type ConnectionLimits, type Conversation, serveTcp } from '../tcp-server.ts';
import type { Tls } from '../tls/settings.ts';
import { serveUdp } from '../udp-server.ts';
import { SyslogDecoder } from './decoder.ts';
import { SyslogFramer } from './framer.ts';
import type { SyslogSettings } from './settings.ts';

/** Finishes the decoder's batch, and counts what is wrong in it. */
function finish(decoder: SyslogDecoder, { meter, log }: SourceContext, shared?: ReadonlyMap<string, string>): Batch {
  const { invalidCount, incompleteCount } = decoder;
  if (invalidCount > 0) {
    meter.counter('InvalidEventCount').add(invalidCount);
    log.sparingly('warn', 'invalid', 'A message has no valid syslog header. It is kept whole, marked Invalid.');
  }
  if (incompleteCount > 0) {
    meter.counter('IncompleteEventCount').add(incompleteCount);
    log.sparingly('warn', 'incomplete', 'A message exceeds eventSize or was cut off. Its pieces are kept and marked.');
  }
  return decoder.finish(shared);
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
  return serveTcp(
    {
      bind: syslog.host,
      ports: [...decoders.keys()],
      limits,
      tls,
      oneWay: true,
      async greet(connection): Promise<Conversation> {
        const { localPort, remoteAddress } = connection;
        const headers = new Map<string, string>();
        if (portHeader) headers.set(portHeader, String(localPort));
        if (syslog.addressHeader) headers.set(syslog.addressHeader, remoteAddress);
        if (syslog.hostnameHeader) headers.set(syslog.hostnameHeader, await hostNames.of(remoteAddress));
        // Port 0 stands for whichever the system chose.
        const decoder = (decoders.get(localPort) ?? decoders.get(0)) as SyslogDecoder;
        const framer = new SyslogFramer(maxBytes, decoder);
        const send = (): void => {
          if (decoder.count > 0) connection.answer(context.output.send(finish(decoder, context, headers)));
        };
        return {
          get heldBytes() {
            return framer.heldBytes;
          },
          receive(chunk) {
            framer.push(chunk);
            send();
          },
          end(hasFinished) {
            framer.end(hasFinished);
            send();
          },
        };
      },
    },
    context,
  );
}

export function serveSyslogUdp(syslog: SyslogSettings, port: number, context: SourceContext): Promise<Source> {
  const { host, keepFields, addressHeader, hostnameHeader } = syslog;
  const decoder = new SyslogDecoder({ dialect: 'single', keepFields });
  const hostNames = new HostNames();
  return serveUdp({ bind: host, port }, context, async (received) => {
    const datagrams = received.filter(({ bytes }) => bytes.length > 0);
    decoder.stage(datagrams.map(({ bytes }) => bytes));
    let start = 0;
    for (const { bytes } of datagrams) {
      decoder.add(start, start + bytes.length, 'whole');
      start += bytes.length;
    }
    let batch = finish(decoder, context);
    if (addressHeader) {
      batch = batch.withColumn(
        addressHeader,
        textColumnOf(batch.count, (index) => datagrams[index].address),
      );
    }
    if (hostnameHeader) {
      const names = await Promise.all(datagrams.map(({ address }) => hostNames.of(address)));
      batch = batch.withColumn(
        hostnameHeader,
        textColumnOf(batch.count, (index) => names[index]),
      );
    }
    return batch;
  });
}
