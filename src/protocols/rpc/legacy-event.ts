// The event of Flume 0.9, which the two legacy sources receive.
import type { BatchBuilder } from '../../event/builder.ts';

export const PRIORITIES: readonly string[] = ['FATAL', 'ERROR', 'WARN', 'INFO', 'DEBUG', 'TRACE'];

export interface LegacyEvent {
  timestamp?: bigint;
  priority?: number;
  body: Buffer;
  nanos?: bigint;
  host?: string;
  fields: Map<string, Buffer>;
}

export function addLegacyEvent(builder: BatchBuilder, event: LegacyEvent): void {
  const { timestamp = 0n, priority = -1, body, nanos = 0n, host, fields } = event;
  const own = Object.entries({ host, timestamp, pri: PRIORITIES[priority], nanos });
  for (const [name, value] of new Map<string, unknown>([...own, ...fields, ['FlumeOG', 'yes']])) {
    if (value !== undefined) builder.setHeader(name, String(value));
  }
  builder.addBody(body);
}
