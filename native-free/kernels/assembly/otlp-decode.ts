// OpenTelemetry's log records into bodies, which are the arena's output, and columns.
import { allocate, allocateBriefly, endOutputAt, outputBytes, outputRoom } from './arena';
import { areEqual, byteAt, copy, LINE_FEED, setWord, wordAt } from './bytes';
import { refuseProtobuf, spillAttribute } from './callbacks';
import { NONE } from './constants';
import { MAX_DECIMAL_BYTES, putInteger, putShortDouble } from './decimal';
import { answerBytes, answerWord, ask, forgetOldNotes } from './notes';
import { addEntry, lastCode, setCode, setNumber, setText, startColumns } from './otlp-columns';
import * as C from './otlp-constants';
import * as T from './otlp-tags';
import { position, readDelimited, readVarint, seek, skip, skipValue } from './protobuf';

const NANOS_PER_MS: u64 = 1_000_000;
const GROUP = memory.data(20, 4);
const DIGITS_END = memory.data(i32(MAX_DECIMAL_BYTES)) + MAX_DECIMAL_BYTES;
const FALSE_TRUE = memory.data<u8>([0x66, 0x61, 0x6c, 0x73, 0x65, 0x74, 0x72, 0x75, 0x65]);
/** The start and the length of the last trace id, and of the last span id. */
const LAST_IDS = memory.data(16, 4);

let row: usize = 0;
let offsets: usize = 0;
let arrivalMs: f64 = 0;
let maxAttributes: usize = 0;
/** The answer to `ATTRIBUTE_KEY` for each attribute of the record. */
let pairs: usize = 0;
/** The code in `TYPES` of the first `typedCount` of those. That is 0 once one of them has changed. */
let typesCode: usize = 0;
let typedCount: usize = 0;
/** What `readValue` found. */
let text: usize = 0;
let textBytes: usize = 0;

/** Of a ResourceLogs or a ScopeLogs. Returns five words: how many members, and the ranges of its origin and its URL. */
export function scanOtlpGroup(start: usize, end: usize): usize {
  let members: usize = 0;
  for (let word: usize = 1; word < 5; word++) setWord(GROUP, word, start);
  for (seek(start); position() < end; ) {
    const tag = inline.always(readVarint(end));
    if (tag === T.MEMBER_TAG) {
      inline.always(readDelimited(end));
      members++;
    } else if (tag === T.ORIGIN_TAG || tag === T.SCHEMA_URL_TAG) {
      const word: usize = tag === T.ORIGIN_TAG ? 1 : 3;
      setWord(GROUP, word, readDelimited(end));
      setWord(GROUP, word + 1, position());
    } else skipValue(tag, end);
  }
  setWord(GROUP, 0, members);
  return GROUP;
}

/** `count` is the sum of the members of all groups that will be read. Returns the offsets of their bodies. */
export function startOtlpDecoding(count: usize, attributeLimit: usize, nowMs: f64): usize {
  startColumns(count);
  memory.fill(LAST_IDS, 0, 16);
  row = typedCount = 0;
  arrivalMs = nowMs;
  maxAttributes = attributeLimit;
  offsets = allocate(4 * (count + 1));
  pairs = allocate(4 * attributeLimit);
  setWord(offsets, 0, 0);
  return offsets;
}

function found(type: i32, start: usize, end: usize): i32 {
  text = start;
  textBytes = end - start;
  return type;
}

/** The type of an AnyValue that is a string, a boolean or a short number and has no further field; otherwise `NONE`. */
function readSimpleValue(start: usize, end: usize): i32 {
  const tag = start < end ? byteAt(start) : 0;
  let type = NONE;
  seek(start + 1);
  if (tag === T.STRING_TAG) type = found(C.STRING, inline.always(readDelimited(end)), position());
  else if (tag === T.INT_TAG) {
    const value = inline.always(readVarint(end));
    const hasLostBits = end - start > 10 && byteAt(end - 1) > 1;
    if (!hasLostBits) type = found(C.INT, putInteger(DIGITS_END, value), DIGITS_END);
  } else if (tag === T.BOOL_TAG) {
    type = readVarint(end) ? found(C.BOOL, FALSE_TRUE + 5, FALSE_TRUE + 9) : found(C.BOOL, FALSE_TRUE, FALSE_TRUE + 5);
  } else if (tag === T.DOUBLE_TAG) {
    const digits = putShortDouble(DIGITS_END, load<f64>(skip(8, end)));
    if (digits) type = found(C.DOUBLE, digits, DIGITS_END);
  }
  return position() === end ? type : NONE;
}

/** Returns the type. */
function readValue(question: i32, start: usize, end: usize): i32 {
  const type = inline.always(readSimpleValue(start, end));
  if (type !== NONE) return type;
  const answer = ask(question, 0, start, end - start);
  return found(answerWord(answer), answer, answer + answerBytes(answer));
}

function readAttribute(start: usize, end: usize, index: usize): void {
  if (index === maxAttributes) refuseProtobuf(C.MANY_ATTRIBUTES, start);
  let key = start;
  let keyEnd = start;
  let value = start;
  let valueEnd = start;
  for (seek(start); position() < end; ) {
    const tag = inline.always(readVarint(end));
    if (tag === T.KEY_TAG) {
      key = inline.always(readDelimited(end));
      keyEnd = position();
    } else if (tag === T.VALUE_TAG) {
      value = inline.always(readDelimited(end));
      valueEnd = position();
    } else skipValue(tag, end);
  }
  const pair = ask(C.ATTRIBUTE_KEY, readValue(C.ATTRIBUTE_VALUE, value, valueEnd), key, keyEnd - key);
  if (answerWord(pair) === NONE) spillAttribute(row, key, keyEnd, text, text + textBytes);
  else setText(answerWord(pair), row, text, textBytes);
  if (wordAt(pairs, index) !== pair) typedCount = 0;
  setWord(pairs, index, pair);
  seek(end);
}

/** Joins the pairs to an array in JSON. */
function setTypes(count: usize): void {
  if (count === typedCount) {
    setCode(C.TYPES, row, typesCode);
    return;
  }
  let bytes = count + 1;
  for (let index: usize = 0; index < count; index++) bytes += answerBytes(wordAt(pairs, index));
  // With room for what `copy` writes beyond the end.
  const start = allocateBriefly(bytes + 64);
  let at = start;
  for (let index: usize = 0; index < count; index++) {
    const pair = wordAt(pairs, index);
    store<u8>(at, index ? 0x2c : 0x5b);
    at = inline.always(copy(at + 1, pair, answerBytes(pair)));
  }
  store<u8>(at, 0x5d);
  typesCode = setText(C.TYPES, row, start, bytes);
  typedCount = count;
}

/** Ids are random, so only a neighbour's is worth comparing. */
function readId(column: i32, end: usize): void {
  const start = inline.always(readDelimited(end));
  const bytes = position() - start;
  if (!bytes) return;
  const last = LAST_IDS + 8 * (column - C.TRACE_ID);
  if (wordAt(last, 1) !== bytes || !inline.always(areEqual(wordAt(last, 0), start, bytes))) {
    const digits = i8x16(48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102);
    const hex = addEntry(column, 2 * bytes);
    for (let done: usize = 0; done < bytes; done += 8) {
      const wide = v128.load8x8_u(start + done);
      const nibbles = v128.and(v128.or(i16x8.shr_u(wide, 4), i16x8.shl(wide, 8)), i8x16.splat(15));
      v128.store(hex + 2 * done, i8x16.swizzle(digits, nibbles));
    }
    setWord(last, 0, start);
    setWord(last, 1, bytes);
  }
  inline.always(setCode(column, row, lastCode(column)));
}

function readText(column: i32, end: usize): void {
  const start = inline.always(readDelimited(end));
  if (start < position()) setText(column, row, start, position() - start);
}

/** For fields in which zero is the same as no value. */
function setCount(column: i32, value: u64): void {
  if (value > 0 && value >> 32 === 0) inline.always(setNumber(column, row, f64(value)));
}

/** Zero is an unknown time. Every event gets one all the same, because sinks that sort by time need it. */
function setTimes(time: u64, observed: u64): void {
  inline.always(setNumber(C.TIME, row, time | observed ? f64((time ? time : observed) / NANOS_PER_MS) : arrivalMs));
  if (time) inline.always(setNumber(C.TIME_NANOS, row, f64(time % NANOS_PER_MS)));
  if (observed) inline.always(setNumber(C.OBSERVED, row, f64(observed / NANOS_PER_MS)));
  setCount(C.OBSERVED_NANOS, observed % NANOS_PER_MS);
}

/** `start` is 0 if the record has no body. */
function addBody(start: usize, end: usize): void {
  const type = start ? readValue(C.BODY_VALUE, start, end) : found(C.MISSING, 0, 0);
  const bodyEnd = inline.always(copy(inline.always(outputRoom(textBytes + 1)), text, textBytes));
  store<u8>(bodyEnd, LINE_FEED);
  endOutputAt(bodyEnd + 1);
  setWord(offsets, row + 1, outputBytes());
  if (type === C.STRING) return;
  const name = ask(C.TYPE_NAME, type, 0, 0);
  setText(C.BODY_TYPE, row, name, answerBytes(name));
}

function readRecord(start: usize, end: usize): void {
  let attributes: usize = 0;
  let body: usize = 0;
  let bodyEnd: usize = 0;
  let time: u64 = 0;
  let observed: u64 = 0;
  for (seek(start); position() < end; ) {
    const tag = inline.always(readVarint(end));
    if (tag === T.ATTRIBUTE_TAG) readAttribute(inline.always(readDelimited(end)), position(), attributes++);
    else if (tag === T.BODY_TAG) {
      body = inline.always(readDelimited(end));
      bodyEnd = position();
    } else if (tag === T.TIME_TAG) time = load<u64>(inline.always(skip(8, end)));
    else if (tag === T.OBSERVED_TAG) observed = load<u64>(inline.always(skip(8, end)));
    else if (tag === T.SEVERITY_NUMBER_TAG) setCount(C.SEVERITY_NUMBER, inline.always(readVarint(end)));
    else if (tag === T.SEVERITY_TEXT_TAG) readText(C.SEVERITY_TEXT, end);
    else if (tag === T.TRACE_ID_TAG) readId(C.TRACE_ID, end);
    else if (tag === T.SPAN_ID_TAG) readId(C.SPAN_ID, end);
    else if (tag === T.FLAGS_TAG) setCount(C.FLAGS, load<u32>(skip(4, end)));
    else if (tag === T.DROPPED_TAG) setCount(C.DROPPED, readVarint(end));
    else if (tag === T.EVENT_NAME_TAG) readText(C.EVENT_NAME, end);
    else skipValue(tag, end);
  }
  setTimes(time, observed);
  if (attributes) setTypes(attributes);
  addBody(body, bodyEnd);
  seek(end);
}

/** Adds the records of a ScopeLogs. */
export function readOtlpRecords(start: usize, end: usize): void {
  for (seek(start); position() < end; ) {
    const tag = inline.always(readVarint(end));
    if (tag !== T.MEMBER_TAG) {
      skipValue(tag, end);
      continue;
    }
    if (inline.always(forgetOldNotes())) typedCount = 0;
    readRecord(inline.always(readDelimited(end)), position());
    row++;
  }
}
