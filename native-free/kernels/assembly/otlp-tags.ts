// The first byte of each field that the kernels read and write. src/formats/otlp/schema.ts has the messages.

// A ResourceLogs or a ScopeLogs.
export const ORIGIN_TAG = 0x0a;
export const MEMBER_TAG = 0x12;
export const SCHEMA_URL_TAG = 0x1a;

// A LogRecord.
export const TIME_TAG = 0x09;
export const SEVERITY_NUMBER_TAG = 0x10;
export const SEVERITY_TEXT_TAG = 0x1a;
export const BODY_TAG = 0x2a;
export const ATTRIBUTE_TAG = 0x32;
export const DROPPED_TAG = 0x38;
export const FLAGS_TAG = 0x45;
export const TRACE_ID_TAG = 0x4a;
export const SPAN_ID_TAG = 0x52;
export const OBSERVED_TAG = 0x59;
export const EVENT_NAME_TAG = 0x62;

// A KeyValue.
export const KEY_TAG = 0x0a;
export const VALUE_TAG = 0x12;

// An AnyValue.
export const STRING_TAG = 0x0a;
export const BOOL_TAG = 0x10;
export const INT_TAG = 0x18;
export const DOUBLE_TAG = 0x21;
export const BYTES_TAG = 0x3a;
