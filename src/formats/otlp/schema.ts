// The messages of OTLP's logs service, with their fields under the names that they have in JSON.
import { DELIMITED, FIXED_32, FIXED_64, tagOf, VARINT } from './wire.ts';

const WIRE_TYPES = {
  string: DELIMITED,
  base64: DELIMITED,
  hex: DELIMITED,
  bool: VARINT,
  severity: VARINT,
  int32: VARINT,
  uint32: VARINT,
  int64: VARINT,
  fixed32: FIXED_32,
  fixed64: FIXED_64,
  double: FIXED_64,
} as const;

export type Scalar = keyof typeof WIRE_TYPES;

export interface Field {
  readonly name: string;
  readonly tag: number;
  readonly type: Scalar | Message;
  readonly isList: boolean;
}

type Declaration = Record<string, readonly [number: number, type: Scalar | Message, list?: 'list']>;

export class Message {
  readonly byName = new Map<string, Field>();
  readonly byTag = new Map<number, Field>();

  constructor(fields: Declaration = {}) {
    this.declare(fields);
  }

  declare(fields: Declaration): void {
    for (const [name, [number, type, list]] of Object.entries(fields)) {
      const tag = tagOf(number, type instanceof Message ? DELIMITED : WIRE_TYPES[type]);
      const field = { name, tag, type, isList: list !== undefined };
      // The specification names only lowerCamelCase, but a dropped `resource_logs` would be a silent loss.
      const asInProto = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
      this.byName.set(name, field).set(asInProto, field);
      this.byTag.set(tag, field);
    }
  }

  tag(name: string): number {
    return (this.byName.get(name) as Field).tag;
  }
}

export const ANY_VALUE = new Message();
export const KEY_VALUE = new Message({ key: [1, 'string'], value: [2, ANY_VALUE] });
ANY_VALUE.declare({
  stringValue: [1, 'string'],
  boolValue: [2, 'bool'],
  intValue: [3, 'int64'],
  doubleValue: [4, 'double'],
  arrayValue: [5, new Message({ values: [1, ANY_VALUE, 'list'] })],
  kvlistValue: [6, new Message({ values: [1, KEY_VALUE, 'list'] })],
  bytesValue: [7, 'base64'],
});

const ENTITY_REF = new Message({
  schemaUrl: [1, 'string'],
  type: [2, 'string'],
  idKeys: [3, 'string', 'list'],
  descriptionKeys: [4, 'string', 'list'],
});

export const RESOURCE = new Message({
  attributes: [1, KEY_VALUE, 'list'],
  droppedAttributesCount: [2, 'uint32'],
  entityRefs: [3, ENTITY_REF, 'list'],
});

export const SCOPE = new Message({
  name: [1, 'string'],
  version: [2, 'string'],
  attributes: [3, KEY_VALUE, 'list'],
  droppedAttributesCount: [4, 'uint32'],
});

const LOG_RECORD = new Message({
  timeUnixNano: [1, 'fixed64'],
  severityNumber: [2, 'severity'],
  severityText: [3, 'string'],
  body: [5, ANY_VALUE],
  attributes: [6, KEY_VALUE, 'list'],
  droppedAttributesCount: [7, 'uint32'],
  flags: [8, 'fixed32'],
  traceId: [9, 'hex'],
  spanId: [10, 'hex'],
  observedTimeUnixNano: [11, 'fixed64'],
  eventName: [12, 'string'],
});

const SCOPE_LOGS = new Message({ scope: [1, SCOPE], logRecords: [2, LOG_RECORD, 'list'], schemaUrl: [3, 'string'] });
const RESOURCE_LOGS = new Message({
  resource: [1, RESOURCE],
  scopeLogs: [2, SCOPE_LOGS, 'list'],
  schemaUrl: [3, 'string'],
});

export const REQUEST = new Message({ resourceLogs: [1, RESOURCE_LOGS, 'list'] });
export const RESPONSE = new Message({
  partialSuccess: [1, new Message({ rejectedLogRecords: [1, 'int64'], errorMessage: [2, 'string'] })],
});

/** google.rpc.Status, which describes a failure, and the detail that says when to try again. */
export const STATUS = new Message({
  code: [1, 'int32'],
  message: [2, 'string'],
  details: [3, new Message({ typeUrl: [1, 'string'], value: [2, 'base64'] }), 'list'],
});
export const RETRY_INFO = new Message({ retryDelay: [1, new Message({ seconds: [1, 'int64'], nanos: [2, 'int32'] })] });

/** The tags that the hand-written loops use. ResourceLogs and ScopeLogs have the same three: origin, members, URL. */
export const TAG = {
  resourceLogs: REQUEST.tag('resourceLogs'),
  origin: RESOURCE_LOGS.tag('resource'),
  member: RESOURCE_LOGS.tag('scopeLogs'),
  schemaUrl: RESOURCE_LOGS.tag('schemaUrl'),
  resourceAttribute: RESOURCE.tag('attributes'),
  severityNumber: LOG_RECORD.tag('severityNumber'),
  severityText: LOG_RECORD.tag('severityText'),
  key: KEY_VALUE.tag('key'),
  value: KEY_VALUE.tag('value'),
  string: ANY_VALUE.tag('stringValue'),
  bool: ANY_VALUE.tag('boolValue'),
  int: ANY_VALUE.tag('intValue'),
  double: ANY_VALUE.tag('doubleValue'),
  array: ANY_VALUE.tag('arrayValue'),
  map: ANY_VALUE.tag('kvlistValue'),
  bytes: ANY_VALUE.tag('bytesValue'),
  /** Of an array or a map. */
  item: tagOf(1, DELIMITED),
} as const;

export const PROTOBUF_TYPE = 'application/x-protobuf';
export const JSON_TYPE = 'application/json';
export const HTTP_PATH = '/v1/logs';
export const GRPC_PATH = '/opentelemetry.proto.collector.logs.v1.LogsService/Export';
