// Checks a JSON text and finds the values at some places, in one pass. A line feed must stand at its end.
// Each skip function takes where a thing starts and returns where it ends, or 0 if it is not valid.
import { areEqual, byteAt, isDigit, SPACE, setWord, wordAt } from './bytes';
import { childForEscapedName } from './callbacks';
import {
  CHILDREN_END,
  DAMAGED,
  ELEMENTS_SEEN,
  FIRST_CHILD,
  FOUND_END,
  FOUND_NAME,
  FOUND_PLACE,
  FOUND_START,
  FOUND_WORDS,
  INDEX,
  NAME,
  NAME_BYTES,
  NAME_LENGTHS,
  NO_ROOM,
  OPEN_FIND,
  OTHERS,
  PARENT,
  PLACE_WORDS,
} from './constants';
import { skipEscapedRest, skipOrdinary } from './json-strings';
import {
  ALSE,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  LETTER_E,
  LETTER_F,
  LOWER_CASE,
  MINUS,
  NULL,
  OPEN_OBJECT,
  PLUS,
  POINT,
  QUOTE,
  TRUE,
  ZERO,
} from './json-syntax';

/** A bit for the blank, the tab and the two ends of a line. */
const BLANKS: u64 = (u64(1) << SPACE) | (1 << 0x09) | (1 << 0x0a) | (1 << 0x0d);
const PLACE_BYTES: usize = 4 * PLACE_WORDS;

function skipBlanks(start: usize, end: usize): usize {
  let at = start;
  // Most texts have none, and a loop costs a check of the stack even if it does not run.
  if (byteAt(at) <= SPACE) while (at < end && byteAt(at) <= SPACE && (BLANKS >> byteAt(at)) & 1) at++;
  return at;
}

function skipDigits(start: usize): usize {
  let at = start;
  while (isDigit(at)) at++;
  return at === start ? 0 : at;
}

function skipNumber(start: usize): usize {
  let at = byteAt(start) === MINUS ? start + 1 : start;
  at = byteAt(at) === ZERO ? at + 1 : inline.always(skipDigits(at));
  if (at && byteAt(at) === POINT) at = inline.always(skipDigits(at + 1));
  if (!at || (byteAt(at) | LOWER_CASE) !== LETTER_E) return at;
  return inline.always(skipDigits(byteAt(at + 1) === MINUS || byteAt(at + 1) === PLUS ? at + 2 : at + 1));
}

function skipWord(start: usize): usize {
  if (byteAt(start) === LETTER_F) return load<u32>(start, 1) === ALSE ? start + 5 : 0;
  return load<u32>(start) === TRUE || load<u32>(start) === NULL ? start + 4 : 0;
}

/** The distance from the root of the holder's child of that name, or 0. */
function childNamed(root: usize, holder: usize, start: usize, length: usize): usize {
  if (!(wordAt(holder, NAME_LENGTHS) & (1 << length))) return 0;
  for (let child = wordAt(holder, FIRST_CHILD); child < wordAt(holder, CHILDREN_END); child += PLACE_BYTES) {
    const isAsLong = wordAt(root + child, NAME_BYTES) === length;
    if (isAsLong && inline.always(areEqual(root + wordAt(root + child, NAME), start, length))) return child;
  }
  return 0;
}

function nextElement(root: usize, holder: usize): usize {
  const index = wordAt(holder, ELEMENTS_SEEN);
  setWord(holder, ELEMENTS_SEEN, index + 1);
  for (let child = wordAt(holder, FIRST_CHILD); child < wordAt(holder, CHILDREN_END); child += PLACE_BYTES)
    if (wordAt(root + child, INDEX) === index) return child;
  return 0;
}

/**
 * Notes what it finds at `finds`, in the order of the text, and returns where those notes end; or `DAMAGED` or
 * `NO_ROOM`. `closers` gets a byte for each open container. Each round reads a value, the brackets that close after
 * it, a comma and the next name.
 */
export function findInJson(start: usize, end: usize, root: usize, closers: usize, finds: usize, limit: usize): i32 {
  let at = (load<u32>(start) & 0xffffff) === 0xbfbbef ? start + 3 : start;
  let next = finds;
  let depth: usize = 0;
  let closer = 0;
  // The place of the value in hand if it is wanted, and the quote before its name.
  let place = root;
  let name: usize = 0;
  // The innermost open container that has a place, and its depth.
  let holder = root;
  let holderDepth: usize = 0;
  while (at <= end) {
    at = inline.always(skipBlanks(at, end));
    const valueStart = at;
    const first = byteAt(at);
    let isOpening = false;
    if (first === QUOTE) {
      at = inline.always(skipOrdinary(at + 1));
      at = byteAt(at) === QUOTE ? at + 1 : skipEscapedRest(at);
    } else if ((first | LOWER_CASE) === OPEN_OBJECT) {
      store<u8>(closers + depth++, closer);
      closer = first + (CLOSE_OBJECT - OPEN_OBJECT);
      if (place) {
        holder = place;
        holderDepth = depth;
        setWord(holder, ELEMENTS_SEEN, 0);
        setWord(holder, OPEN_FIND, next);
      }
      at = inline.always(skipBlanks(at + 1, end));
      isOpening = byteAt(at) !== closer;
    } else at = first < COLON ? inline.always(skipNumber(at)) : inline.always(skipWord(at));
    if (!at) return DAMAGED;
    if (place) {
      if (next === limit) return NO_ROOM;
      setWord(next, FOUND_END, at);
      setWord(next, FOUND_START, valueStart);
      setWord(next, FOUND_NAME, name);
      setWord(next, FOUND_PLACE, (place - root) / PLACE_BYTES);
      next += 4 * FOUND_WORDS;
    }

    while (!isOpening) {
      at = inline.always(skipBlanks(at, end));
      if (depth === 0) return at === end ? next : DAMAGED;
      const after = byteAt(at++);
      if (after === COMMA) break;
      if (after !== closer) return DAMAGED;
      if (depth === holderDepth) {
        setWord(wordAt(holder, OPEN_FIND), FOUND_END, at);
        holder = root + wordAt(holder, PARENT);
        holderDepth--;
      }
      closer = byteAt(closers + --depth);
    }

    const isHeld = depth === holderDepth;
    let child: usize = 0;
    name = 0;
    if (closer === CLOSE_OBJECT) {
      name = inline.always(skipBlanks(at, end));
      if (byteAt(name) !== QUOTE) return DAMAGED;
      at = inline.always(skipOrdinary(name + 1));
      if (byteAt(at) === QUOTE) {
        if (isHeld) child = inline.always(childNamed(root, holder, name + 1, at - name - 1));
        at++;
      } else {
        at = skipEscapedRest(at);
        if (!at) return DAMAGED;
        if (isHeld) child = PLACE_BYTES * childForEscapedName((holder - root) / PLACE_BYTES, name, at);
      }
      at = inline.always(skipBlanks(at, end));
      if (byteAt(at++) !== COLON) return DAMAGED;
    } else if (isHeld) child = inline.always(nextElement(root, holder));
    if (isHeld && !child) child = wordAt(holder, OTHERS);
    place = child ? root + child : 0;
  }
  return DAMAGED;
}
