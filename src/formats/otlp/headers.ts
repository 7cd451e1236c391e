// The headers in which an event holds the parts of a record. Channels store them, so a name must keep its meaning.
import { attempt } from '../../../native-free/checks/attempt.ts';

export const HEADER = {
  /** Milliseconds. */
  time: 'timestamp',
  /** The nanoseconds within that millisecond. Without it, the record had no time of its own. */
  timeNanos: 'otel.timestamp_nanos',
  observed: 'otel.observed',
  observedNanos: 'otel.observed_nanos',
  severityNumber: 'otel.severity_number',
  severityText: 'otel.severity_text',
  traceId: 'otel.trace_id',
  spanId: 'otel.span_id',
  flags: 'otel.flags',
  eventName: 'otel.event_name',
  dropped: 'otel.dropped_attributes_count',
  bodyType: 'otel.body_type',
  /** JSON pairs of each attribute's key and type, in order. */
  types: 'otel.types',
  /** JSON with the rest of the resource. Every event that came as a record has it. */
  resource: 'otel.resource',
  scope: 'otel.scope',
  scopeName: 'otel.scope.name',
  scopeVersion: 'otel.scope.version',
} as const;

export const RESOURCE_PREFIX = 'otel.resource.';
const ESCAPE_PREFIX = 'otel.attribute.';
const OWN_NAMES = new Set<string>(Object.values(HEADER));

/** In the order of the kernels' columns. */
export const PART_HEADERS: readonly string[] = [
  HEADER.time,
  HEADER.timeNanos,
  HEADER.observed,
  HEADER.observedNanos,
  HEADER.severityNumber,
  HEADER.flags,
  HEADER.dropped,
  HEADER.traceId,
  HEADER.spanId,
  HEADER.severityText,
  HEADER.eventName,
  HEADER.bodyType,
  HEADER.types,
];

const isOwn = (name: string): boolean => OWN_NAMES.has(name) || name.startsWith(RESOURCE_PREFIX);

export function isOriginHeader(name: string): boolean {
  return isOwn(name) && (name.startsWith(HEADER.resource) || name.startsWith(HEADER.scope));
}

/** An attribute's header has its key as the name, unless that name means something else. */
export function headerOfAttribute(key: string): string {
  return isOwn(key) || key.startsWith(ESCAPE_PREFIX) ? ESCAPE_PREFIX + key : key;
}

export function attributeOfHeader(name: string): string | undefined {
  if (isOwn(name)) return undefined;
  const key = name.slice(ESCAPE_PREFIX.length);
  return name.startsWith(ESCAPE_PREFIX) && headerOfAttribute(key) === name ? key : name;
}

/** Anyone can set a header, so what is not as expected is left out. */
export function parseJsonHeader(text: string | undefined): unknown {
  return text === undefined ? undefined : attempt(() => JSON.parse(text));
}

export function typesIn(pairs: unknown): Map<string, string> {
  const isPair = (pair: unknown): boolean => Array.isArray(pair) && typeof pair[0] === 'string';
  return new Map(Array.isArray(pairs) ? pairs.filter(isPair) : []);
}
