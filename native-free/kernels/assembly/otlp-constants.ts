// What the kernels for OpenTelemetry's logs and their callers agree on. Both compilers read this file.

// The parts of a record, each of which is a column. Up to `DROPPED` they are numbers.
export const TIME = 0;
export const TIME_NANOS = 1;
export const OBSERVED = 2;
export const OBSERVED_NANOS = 3;
export const SEVERITY_NUMBER = 4;
export const FLAGS = 5;
export const DROPPED = 6;
export const TRACE_ID = 7;
export const SPAN_ID = 8;
export const SEVERITY_TEXT = 9;
export const EVENT_NAME = 10;
export const BODY_TYPE = 11;
export const TYPES = 12;
export const PARTS = 13;
/** Decoded attributes have the columns from `PARTS` up to here. */
export const COLUMN_LIMIT = 128;
/** The encoder finds this many headers behind the parts, in which ordinary events have their severity. */
export const LEVELS = 3;

// The types of values; the full list is `TYPE_NAMES`.
export const STRING = 0;
export const INT = 1;
export const DOUBLE = 2;
export const BOOL = 3;
export const BYTES = 4;
export const MISSING = 8;

// What the decoder asks. An answer is a word and bytes.
/** About an AnyValue: its type, and its text. */
export const ATTRIBUTE_VALUE = 0;
/** The same with the bytes of a body. */
export const BODY_VALUE = 1;
/** About a key and a type: the column or `NONE`, and the two as a pair in JSON. */
export const ATTRIBUTE_KEY = 2;
export const TYPE_NAME = 3;

// What the encoder asks.
/** About a text and a type: the fields of an AnyValue. */
export const ENCODED_VALUE = 4;
/** About a level: the fields for the severity. */
export const ENCODED_SEVERITY = 5;
/** About the header that lists the types: two words for each attribute, its header and its type. */
export const ATTRIBUTE_LIST = 6;
export const TYPE_OF_NAME = 7;
/** About the eight bytes of a double: its text. */
export const NUMBER_TEXT = 8;

// Why a request is refused.
export const CUT_SHORT = 0;
export const LONG_NUMBER = 1;
export const NO_FIELD = 2;
export const MANY_ATTRIBUTES = 3;

// The words of a decoded column, which has no `VALUES` if it is unused. The rest is for text.
export const VALUES = 0;
export const ENTRIES = 1;
export const ENTRY_OFFSETS = 2;
export const ENTRY_DATA = 3;
export const ENTRY_BYTES = 4;
export const COLUMN_WORDS = 8;

// The words of a header that is encoded: addresses, which are 0 for what it does not have, and lengths.
export const NUMBERS = 0;
export const CODES = 1;
export const OFFSETS = 2;
export const DATA = 3;
export const SHARED = 4;
export const SHARED_BYTES = 5;
export const KEY = 6;
export const KEY_BYTES = 7;
