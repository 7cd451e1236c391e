// What the kernels and their callers agree on. Both compilers read this file.

export const NONE = -1;

// How the length of a body is written.
export const ZIGZAG = 0;
export const VARINT = 1;
export const INT32 = 2;

// Block formats.
export const LZ4 = 0;
export const LZO = 1;
export const SNAPPY = 2;
// Why a kernel gives up.
export const DAMAGED = -1;
export const NO_ROOM = -2;

// The words of a syslog header; `SyslogHeader` says what they mean. The time is a float, and takes two.
export const TIME_MS = 0;
export const PRIORITY = 2;
export const PRIORITY_END = 3;
export const VERSION = 4;
export const TIME_START = 5;
export const HOST_START = 6;
export const HOST_END = 7;
export const HOST_IS_PLAIN = 8;
export const BODY_START = 9;
export const HEADER_WORDS = 10;

// The columns of decoded syslog messages, each of `ROWS` words. Again the time takes two.
export const ROWS = 1024;
export const TIMES = 0;
export const BODY_ENDS = 2;
export const FACILITIES = 3;
export const SEVERITIES = 4;
export const PRIORITIES = 5;
export const VERSIONS = 6;
export const HOSTS = 7;
export const COLUMNS = 8;

// A message that is too long, or is cut off, is a head and any number of rests.
export const WHOLE = 0;
export const HEAD = 1;
export const REST = 2;

// The parts of a syslog header that stay in the body.
export const KEEP_PRIORITY = 1;
export const KEEP_VERSION = 2;
export const KEEP_TIME = 4;
export const KEEP_HOST = 8;
export const KEEP_ALL = 16;

// The words of a wanted place in a JSON text. Places refer to each other, and to names, by the distance from the root.
export const PARENT = 0;
export const FIRST_CHILD = 1;
export const CHILDREN_END = 2;
/** The child for every member and element that has none of its own, or 0. */
export const OTHERS = 3;
/** A bit for the length of each child's name, modulo 32, which rules out most names at once. */
export const NAME_LENGTHS = 4;
export const NAME = 5;
export const NAME_BYTES = 6;
/** The name as an index into an array, or `NONE`. */
export const INDEX = 7;
/** The kernel's notes while the place is an open container. */
export const ELEMENTS_SEEN = 8;
export const OPEN_FIND = 9;
export const PLACE_WORDS = 16;

// The words of a value that was found at such a place.
export const FOUND_PLACE = 0;
export const FOUND_NAME = 1;
export const FOUND_START = 2;
export const FOUND_END = 3;
export const FOUND_WORDS = 4;
