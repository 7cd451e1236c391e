// Workloads in which a sender drives a listening source, with a memory channel and file_roll behind it.
import { freePort, LOOPBACK, writeSelfSigned } from './loopback.ts';
import { fileRoll, memoryChannel, oneFlow } from './parts.ts';
import { httpSender, netcatSender, type Sender, syslogSender, type Target } from './senders.ts';
import type { AgentConfig, Flow, Workload } from './workload.ts';

interface Listening extends Pick<Flow, 'expect' | 'unordered'> {
  readonly summary: string;
  readonly source: AgentConfig;
  sender(target: Target, input: string): Promise<Sender>;
}

export function listening({ summary, source, sender, ...checks }: Listening, transport: Transport): Workload {
  return {
    summary: transport === 'TLS' ? `${summary}, over TLS` : summary,
    async prepare(setup) {
      const port = await freePort();
      const stores = transport === 'TLS' ? await writeSelfSigned(setup.dir) : undefined;
      const settings = { ...source, port, ...(stores && { ssl: true, keystore: stores.keystore }) };
      return {
        agents: { a1: oneFlow(settings, memoryChannel(setup), fileRoll(setup)) },
        drive: await sender({ port, truststore: stores?.truststore }, setup.input),
        ...checks,
      };
    },
  };
}

type Transport = 'TCP' | 'TLS';

export function syslogWorkload(connections: number, transport: Transport): Workload {
  return listening(
    {
      summary: `syslogtcp, RFC 3164 on ${connections === 1 ? 'one connection' : `${connections} connections`}`,
      source: { type: 'syslogtcp', host: LOOPBACK },
      sender: (target, input) => syslogSender(target, input, connections),
      // A message without a body would keep its header.
      expect: (line) => line || ' ',
      unordered: connections > 1,
    },
    transport,
  );
}

export function netcatWorkload(transport: Transport): Workload {
  const source = { type: 'netcat', bind: LOOPBACK };
  return listening({ summary: 'netcat, each line answered with OK', source, sender: netcatSender }, transport);
}

export function httpWorkload(eventsPerRequest: number, transport: Transport): Workload {
  return listening(
    {
      summary: `http, ${eventsPerRequest === 1 ? 'one JSON event' : `${eventsPerRequest} JSON events`} a request`,
      source: { type: 'http', bind: LOOPBACK },
      sender: (target, input) => httpSender(target, input, eventsPerRequest),
      unordered: true,
    },
    transport,
  );
}
