import type { SinkContext } from '../../../contracts/sink.ts';
import type { Take } from '../../../contracts/take.ts';
import type { Destination, Verdict } from '../../../engines/batched-request/index.ts';
import { jsonOfProtobuf } from '../../../formats/otlp/messages.ts';
import { RequestEncoder } from '../../../formats/otlp/request-encoder.ts';
import { JSON_TYPE, PROTOBUF_TYPE, REQUEST } from '../../../formats/otlp/schema.ts';
import type { Reply } from './replies.ts';
import { grpcTransport, httpTransport, type TransportSettings } from './transports.ts';

interface Settings extends TransportSettings {
  readonly protocol: 'http/protobuf' | 'http/json' | 'grpc';
  readonly resource: ReadonlyMap<string, string>;
}

function rejectAll(events: Take, reason: string): void {
  for (const batch of events.batches) for (let at = 0; at < batch.count; at++) events.reject(batch, at, reason);
}

function verdictOn(reply: Reply, events: Take, { meter, log }: SinkContext): Verdict {
  const reason = `The receiver answered ${reply.message}`;
  if (reply.kind === 'retry') return { outcome: 'retry', reason, afterMs: reply.afterMs };
  if (reply.kind === 'bad data') return { outcome: 'refused', reason };
  if (reply.kind !== 'accepted') rejectAll(events, reason);
  else if (reply.rejected > 0) {
    // The answer does not say which, and the specification forbids sending any of them again.
    const rejection = `The receiver rejected ${reply.rejected} of ${events.count} records: ${reply.message || 'no cause given'}`;
    meter.counter('RecordRejectedCount').add(Math.min(reply.rejected, events.count));
    log.sparingly('warn', 'partial success', rejection);
    if (reply.rejected >= events.count) rejectAll(events, rejection);
  } else if (reply.message) log.sparingly('warn', 'warning', `The receiver warns: ${reply.message}`);
  return { outcome: 'delivered' };
}

export async function otlpDestination(settings: Settings, context: SinkContext): Promise<Destination<Reply>> {
  const isJson = settings.protocol === 'http/json';
  const transport = await (settings.protocol === 'grpc'
    ? grpcTransport(settings)
    : httpTransport(settings, isJson ? JSON_TYPE : PROTOBUF_TYPE));
  const encoder = new RequestEncoder(settings.resource, context.launch.agentName);
  const failures = context.meter.counter('ConnectionFailedCount');
  return {
    encode(batches) {
      const protobuf = encoder.encode(batches, Date.now());
      return isJson ? jsonOfProtobuf(REQUEST, protobuf) : protobuf;
    },
    async send(request) {
      try {
        const reply = await transport.send(request);
        // HTTP/2 may still be sending a body when its answer comes.
        if (settings.protocol !== 'grpc') encoder.recycle(request.body);
        return reply;
      } catch (error) {
        failures.add();
        throw error;
      }
    },
    judge: (reply, events) => verdictOn(reply, events, context),
    close: transport.close,
  };
}
