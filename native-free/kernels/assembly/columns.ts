// Puts JSON objects into a tree of columns. ../member-columns.ts lays the tree out and collects the results.
// Each add function returns where the value ends in the text, or `GIVE_UP`, which leaves the row to the caller.
import { areEqual, byteAt, CARRIAGE_RETURN, isDigit, SPACE, setWord, wordAt } from './bytes';
import {
  BOOLEAN,
  CAPACITY,
  CHILDREN,
  CHILDREN_END,
  CHOICE,
  COUNT,
  DIGITS,
  DOUBLE,
  EARLIER_BYTES,
  EARLIER_ENTRIES,
  ENDS,
  FREE_OWNER,
  KEY,
  KEY_BYTES,
  KEY_HEAD,
  KEY_MASK,
  KIND,
  LIKELY_BYTES,
  LIKELY_ENTRIES,
  LIST,
  LOCATED,
  LONG,
  NEXT,
  NODE_WORDS,
  OBJECT,
  OPENING,
  OWNERS,
  STRING,
  TAKES_COUNTS,
  TIMESTAMP,
  VALUES,
  VALUES_END,
  VALUES_LIMIT,
} from './column-layout';
import { readTimestamp } from './column-times';
import { FULL, GIVE_UP, hasFraction, readBoolean, readDouble, readLong, readString } from './column-values';
import { skipOrdinary } from './json-strings';
import {
  BACKSLASH,
  CLOSE_LIST,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  LOWER_CASE,
  MINUS,
  NULL,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
} from './json-syntax';

const NODE_BYTES: usize = 4 * NODE_WORDS;
/** What may be written from a column's limit on. */
const SPARE_BYTES: usize = 32;
const SEEN_BITS = 12;
/** By a hash of its key, the number of the node that a search has found. It may be that of another tree. */
const SEEN = memory.data(2 << SEEN_BITS, 16);

const UNUSED_VALUE = memory.data(8, 8);

let text: usize = 0;
/** The columns grow in the memory between these. */
let free: usize = 0;
let freeEnd: usize = 0;

/** Moves `used` bytes of one of a node's arrays to a place of `bytes`, if there is room. */
function move(node: usize, array: usize, used: usize, bytes: usize): bool {
  if (bytes > freeEnd - free) return false;
  if (used) memory.copy(free, wordAt(node, array), used);
  setWord(node, array, free);
  free += bytes;
  return true;
}

function growEntries(node: usize): bool {
  const count = wordAt(node, COUNT);
  const capacity = max(2 * count + 16, wordAt(node, LIKELY_ENTRIES));
  if (!move(node, OWNERS, 4 * count, 4 * capacity) || !move(node, ENDS, 4 * count, 4 * capacity)) return false;
  setWord(node, CAPACITY, capacity);
  return true;
}

function growValues(node: usize): bool {
  const used = wordAt(node, VALUES_END) - wordAt(node, VALUES);
  const bytes = max(2 * (wordAt(node, VALUES_LIMIT) - wordAt(node, VALUES)) + 128, wordAt(node, LIKELY_BYTES)) & ~7;
  if (!move(node, VALUES, used, bytes + SPARE_BYTES)) return false;
  setWord(node, VALUES_END, wordAt(node, VALUES) + used);
  setWord(node, VALUES_LIMIT, wordAt(node, VALUES) + bytes);
  return true;
}

/** `end` is where its value ends in the whole column. */
function addEntry(node: usize, owner: usize, end: usize): bool {
  const count = wordAt(node, COUNT);
  if (count === wordAt(node, CAPACITY) && !growEntries(node)) return false;
  setWord(wordAt(node, OWNERS), count, owner);
  setWord(wordAt(node, ENDS), count, end);
  setWord(node, COUNT, count + 1);
  return true;
}

function lastEntry(node: usize): usize {
  return wordAt(node, EARLIER_ENTRIES) + wordAt(node, COUNT) - 1;
}

function skipSpaces(start: usize): usize {
  let at = start;
  // Most texts have none, and a loop costs a check of the stack even if it does not run.
  if (byteAt(at) === SPACE) while (byteAt(at) === SPACE) at++;
  return at;
}

/** Notes where a value starts and where it must end if it is valid. */
function locate(start: usize, out: usize): usize {
  let at = start;
  for (let depth = 0; ; at++) {
    const byte = byteAt(at);
    if (byte < SPACE) return GIVE_UP;
    if (byte === QUOTE) {
      for (at = skipOrdinary(at + 1); byteAt(at) === BACKSLASH && byteAt(at + 1) >= SPACE; ) at = skipOrdinary(at + 2);
      if (byteAt(at) !== QUOTE) return GIVE_UP;
    } else if (depth === 0 && (byte === COMMA || byte === SPACE || byte === CLOSE_OBJECT)) break;
    else depth += i32((byte | LOWER_CASE) === OPEN_OBJECT) - i32((byte | LOWER_CASE) === CLOSE_OBJECT);
  }
  setWord(out, 0, start - text);
  setWord(out, 1, at - text);
  return at === start ? GIVE_UP : at;
}

function addScalar(node: usize, kind: usize, start: usize, owner: usize): usize {
  if (wordAt(node, VALUES_END) >= wordAt(node, VALUES_LIMIT) && !growValues(node)) return GIVE_UP;
  let out = wordAt(node, VALUES_END);
  let bytes: usize = 8;
  let end: usize;
  if (kind === STRING) {
    end = inline.always(readString(start, out, wordAt(node, VALUES_LIMIT)));
    while (end === FULL) {
      if (!growValues(node)) return GIVE_UP;
      out = wordAt(node, VALUES_END);
      end = readString(start, out, wordAt(node, VALUES_LIMIT));
    }
    bytes = 4 + wordAt(out, 0);
  } else if (kind === LONG) end = inline.always(readLong(start, out));
  else if (kind === DOUBLE) end = inline.always(readDouble(start, out));
  else if (kind === BOOLEAN) {
    end = inline.always(readBoolean(start, out));
    bytes = 1;
  } else if (kind === LOCATED) end = locate(start, out);
  else if (byteAt(start) !== QUOTE && wordAt(node, TAKES_COUNTS)) end = readLong(start, out);
  else end = readTimestamp(start, out, wordAt(node, DIGITS), kind === TIMESTAMP);
  const endInColumn = wordAt(node, EARLIER_BYTES) + out + bytes - wordAt(node, VALUES);
  if (end === GIVE_UP || !inline.always(addEntry(node, owner, endInColumn))) return GIVE_UP;
  setWord(node, VALUES_END, out + bytes);
  return end;
}

function addValue(root: usize, node: usize, start: usize, owner: usize): usize {
  // A null needs no entry.
  if (load<u32>(start) === NULL) return start + 4;
  // The key has occurred before in this object.
  if (owner < wordAt(node, FREE_OWNER)) return GIVE_UP;
  setWord(node, FREE_OWNER, owner + 1);
  const kind = wordAt(node, KIND);
  if (kind < usize(OBJECT)) return inline.always(addScalar(node, kind, start, owner));
  if (kind === CHOICE) return addToFirstFitting(root, node, start, owner);
  if (!addEntry(node, owner, 0)) return GIVE_UP;
  const entry = lastEntry(node);
  return kind === OBJECT ? addMembers(root, node, start, entry) : addItems(root, node, start, entry);
}

/** False only if it is certain that the column does not hold the value. */
function mayHold(node: usize, start: usize): bool {
  const kind = wordAt(node, KIND);
  const first = byteAt(start);
  const isNumber = first === MINUS || isDigit(start);
  if (kind === STRING) return first === QUOTE;
  if (kind === LONG) return isNumber && !hasFraction(start);
  if (kind === DOUBLE) return isNumber;
  if (kind === BOOLEAN) return readBoolean(start, UNUSED_VALUE) !== GIVE_UP;
  if (kind === OBJECT) return first === OPEN_OBJECT;
  if (kind === LIST) return first === OPEN_LIST;
  if (isNumber) return wordAt(node, TAKES_COUNTS) !== 0;
  return readTimestamp(start, UNUSED_VALUE, wordAt(node, DIGITS), kind === TIMESTAMP) !== GIVE_UP;
}

function addToFirstFitting(root: usize, choice: usize, start: usize, owner: usize): usize {
  for (let node = root + wordAt(choice, CHILDREN); node < root + wordAt(choice, CHILDREN_END); node += NODE_BYTES)
    if (mayHold(node, start)) return addValue(root, node, start, owner);
  return GIVE_UP;
}

function addItems(root: usize, list: usize, start: usize, owner: usize): usize {
  if (byteAt(start) !== OPEN_LIST) return GIVE_UP;
  if (byteAt(start + 1) === CLOSE_LIST) return start + 2;
  const items = root + wordAt(list, CHILDREN);
  const element = root + wordAt(items, CHILDREN);
  let at = start;
  do {
    if (!inline.always(addEntry(items, owner, 0))) return GIVE_UP;
    at = addValue(root, element, inline.always(skipSpaces(at + 1)), lastEntry(items));
    if (at === GIVE_UP) return GIVE_UP;
  } while (byteAt(at) === COMMA);
  return byteAt(at) === CLOSE_LIST ? at + 1 : GIVE_UP;
}

function isAt(root: usize, member: usize, at: usize): bool {
  const low = (load<u64>(at) ^ load<u64>(member, 4 * KEY_HEAD)) & load<u64>(member, 4 * KEY_MASK);
  const high = (load<u64>(at, 8) ^ load<u64>(member, 4 * KEY_HEAD + 8)) & load<u64>(member, 4 * KEY_MASK + 8);
  const bytes = wordAt(member, KEY_BYTES);
  return !(low | high) && (bytes <= 16 || areEqual(at + 16, root + wordAt(member, KEY) + 16, bytes - 16));
}

/** The object's member whose key stands between the quotes at `start` and `end`, or 0. */
function findMember(root: usize, object: usize, start: usize, end: usize): usize {
  const first = root + wordAt(object, CHILDREN);
  const last = root + wordAt(object, CHILDREN_END);
  let hash = u32(first - root);
  for (let at = start; at < end; at += 2) hash = (hash + load<u16>(at)) * 0x9e3779b1;
  const slot = usize(hash >> (32 - SEEN_BITS)) << 1;
  let member = root + NODE_BYTES * load<u16>(slot, SEEN);
  if (member >= first && member < last && inline.always(isAt(root, member, start))) return member;
  for (member = first; member < last; member += NODE_BYTES) {
    if (!inline.always(isAt(root, member, start))) continue;
    store<u16>(slot, (member - root) / NODE_BYTES, SEEN);
    return member;
  }
  return 0;
}

function addMembers(root: usize, object: usize, start: usize, owner: usize): usize {
  if (byteAt(start) !== OPEN_OBJECT) return GIVE_UP;
  if (byteAt(start + 1) === CLOSE_OBJECT) return start + 2;
  let guess = object + 4 * OPENING;
  let at = start;
  do {
    at = inline.always(skipSpaces(at + 1));
    let member = root + load<u32>(guess);
    if (!inline.always(isAt(root, member, at))) {
      if (byteAt(at) !== QUOTE) return GIVE_UP;
      const keyEnd = skipOrdinary(at + 1);
      member = findMember(root, object, at, keyEnd);
      if (!member) {
        // A null needs no column either.
        if (byteAt(keyEnd) !== QUOTE || byteAt(keyEnd + 1) !== COLON) return GIVE_UP;
        at = skipSpaces(keyEnd + 2);
        if (load<u32>(at) !== NULL) return GIVE_UP;
        at += 4;
        continue;
      }
      store<u32>(guess, member - root);
    }
    guess = member + 4 * NEXT;
    at = inline.always(addValue(root, member, inline.always(skipSpaces(at + wordAt(member, KEY_BYTES))), owner));
    if (at === GIVE_UP) return GIVE_UP;
  } while (byteAt(at) === COMMA);
  return byteAt(at) === CLOSE_OBJECT ? at + 1 : GIVE_UP;
}

/** Returns how many lines it has taken. Some values of the next one may be in the columns too. */
export function fillColumns(
  data: usize,
  offsets: usize,
  count: usize,
  root: usize,
  room: usize,
  roomBytes: usize,
): usize {
  text = data;
  free = room;
  freeEnd = room + roomBytes;
  const firstRow = wordAt(root, EARLIER_ENTRIES);
  let line: usize = 0;
  for (; line < count; line++) {
    const end = addMembers(root, root, data + wordAt(offsets, line), firstRow + line);
    if (end === GIVE_UP) break;
    if (end + usize(byteAt(end) === CARRIAGE_RETURN) !== data + wordAt(offsets, line + 1) - 1) break;
  }
  return line;
}
