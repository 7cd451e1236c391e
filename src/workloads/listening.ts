// Workloads in which a sender drives a listening source, with a memory channel and file_roll behind it.
import { freePort, LOOPBACK, writeSelfSigned } from './loopback.ts';
import { fileRoll, memoryChannel, oneFlow } from './parts.ts';
import { httpSender, netcatSender, type Sender, syslogSender, type Target, udpSender } from './senders.ts';
import type { AgentConfig, Flow, Setup, Workload } from './workload.ts';

const MULTIPORT = 'multiport_syslogtcp';
export const SYSLOG_PREFIX = '<13>Nov 14 22:13:20 web-1 ';

/** A syslog message without a body would keep its header, so the senders give it a blank. */
const neverEmpty = (line: string): string => line || ' ';

interface Listening extends Pick<Flow, 'expect' | 'unordered'> {
  readonly summary: string;
  readonly source: AgentConfig;
  sender(target: Target, setup: Setup): Promise<Sender>;
}

export function listening({ summary, source, sender, ...checks }: Listening, transport: Transport): Workload {
  return {
    summary: transport === 'TLS' ? `${summary}, over TLS` : summary,
    async prepare(setup) {
      const port = await freePort();
      const stores = transport === 'TLS' ? await writeSelfSigned(setup.dir) : undefined;
      const settings = {
        ...source,
        [source.type === MULTIPORT ? 'ports' : 'port']: port,
        ...(stores && { ssl: true, keystore: stores.keystore }),
      };
      const drive = await sender({ port, truststore: stores?.truststore }, setup);
      return {
        agents: { a1: oneFlow(settings, memoryChannel(setup), fileRoll(setup)) },
        connect: drive.connect,
        drive,
        ...checks,
      };
    },
  };
}

type Transport = 'plain' | 'TLS';

export function syslogWorkload(
  connections: number,
  transport: Transport,
  type: 'syslogtcp' | typeof MULTIPORT = 'syslogtcp',
): Workload {
  return listening(
    {
      summary: `${type}, RFC 3164 on ${connections === 1 ? 'one connection' : `${connections} connections`}`,
      source: { type, host: LOOPBACK },
      sender: (target, { input }) => syslogSender(target, input, connections),
      expect: neverEmpty,
      unordered: connections > 1,
    },
    transport,
  );
}

export function netcatWorkload(transport: Transport): Workload {
  const source = { type: 'netcat', bind: LOOPBACK };
  const sender: Listening['sender'] = (target, { input }) => netcatSender(target, input);
  return listening({ summary: 'netcat, each line answered with OK', source, sender }, transport);
}

export function udpWorkload(type: 'syslogudp' | 'netcatudp'): Workload {
  const [addressKey, prefix] = type === 'syslogudp' ? ['host', SYSLOG_PREFIX] : ['bind', ''];
  return listening(
    {
      summary: `${type}, as fast as no datagram is dropped`,
      source: { type, [addressKey]: LOOPBACK },
      sender: (target, { input, outputDir }) => udpSender(target, input, prefix, outputDir),
      expect: neverEmpty,
    },
    'plain',
  );
}

export function httpWorkload(eventsPerRequest: number, transport: Transport): Workload {
  return listening(
    {
      summary: `http, ${eventsPerRequest === 1 ? 'one JSON event' : `${eventsPerRequest} JSON events`} a request`,
      source: { type: 'http', bind: LOOPBACK },
      sender: (target, { input }) => httpSender(target, input, eventsPerRequest),
      unordered: true,
    },
    transport,
  );
}

export function rpcWorkload(summary: string, type: string, send: typeof netcatSender): Workload {
  const sender: Listening['sender'] = (target, { input }) => send(target, input);
  // The old Avro protocol has a request for each event, on several connections.
  return listening({ summary, source: { type, bind: LOOPBACK }, sender, unordered: type === 'avro_legacy' }, 'plain');
}
