// What the kernels for Parquet and their callers agree on. Both compilers read this file.

// What a column takes from JSON.
export const STRING = 0;
export const LONG = 1;
export const DOUBLE = 2;
export const BOOLEAN = 3;
export const TIMESTAMP = 4;
export const LOCAL_TIMESTAMP = 5;
/** Any value, of which only the start and the end are noted. The caller reads it. */
export const LOCATED = 6;
/** Its children are its members. */
export const OBJECT = 7;
/** Its one child has an entry for each item, and the child of that has the items that are not null. */
export const LIST = 8;
/** It has no entries. A value goes to the first of its children that holds it. */
export const CHOICE = 9;

// The words of a node in a tree of columns. Nodes refer to each other, and to keys, by the distance from the root.
/** Four words: the first bytes of the key, which has its quotes and its colon. Then four with those bits set. */
export const KEY_HEAD = 0;
export const KEY_MASK = 4;
export const KEY = 8;
export const KEY_BYTES = 9;
export const KIND = 10;
/** How many digits of a second a timestamp has. */
export const DIGITS = 11;
export const CHILDREN = 12;
export const CHILDREN_END = 13;
/** The member that came after this one last time, and most likely will again. */
export const NEXT = 14;
/** The same for the first member of this object. */
export const OPENING = 15;
/** How many entries and bytes the column had before this run. */
export const EARLIER_ENTRIES = 16;
export const EARLIER_BYTES = 17;
/** How many to make room for at first. */
export const LIKELY_ENTRIES = 18;
export const LIKELY_BYTES = 19;
/** Whether a number in a column of timestamps counts its unit from 1970. */
export const TAKES_COUNTS = 20;
// The kernel's results, which start as zeros.
export const COUNT = 21;
export const CAPACITY = 22;
export const OWNERS = 23;
export const ENDS = 24;
export const VALUES = 25;
export const VALUES_END = 26;
export const VALUES_LIMIT = 27;
/** The first owner that has no entry yet. */
export const FREE_OWNER = 28;
export const NODE_WORDS = 32;

// Parquet's physical types.
export const PHYSICAL_INT32 = 1;
export const PHYSICAL_INT64 = 2;
export const PHYSICAL_FLOAT = 4;
export const PHYSICAL_DOUBLE = 5;
export const PHYSICAL_BYTES = 6;
