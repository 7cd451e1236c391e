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
import { endOf, fieldAt, lastTag, sizeOf, startOf, varintAt } from './protobuf';

const NANOS_PER_MS: u64 = 1_000_000;
const GROUP = memory.data(20, 4);
const DIGITS_END = memory.data(i32(MAX_DECIMAL_BYTES)) + MAX_DECIMAL_BYTES;
const FALSE_TRUE = memory.data<u8>([0x66, 0x61, 0x6c, 0x73, 0x65, 0x74, 0x72, 0x75, 0x65]);
/** The start and the length of the last trace id, and of the last span id. */
const LAST_IDS = memory.data(16, 4);
/** The answer to `ATTRIBUTE_KEY`, and what it is about. */
const SEEN_PAIR = 0;
const SEEN_KEY = 1;
const SEEN_KEY_BYTES = 2;
const SEEN_TYPE = 3;
const SEEN_WORDS = 4;

let row: usize = 0;
let offsets: usize = 0;
let arrivalMs: f64 = 0;
let maxAttributes: usize = 0;
/** `SEEN_WORDS` for each attribute of the last record. Neighbours mostly have the same keys and types. */
let seen: usize = 0;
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
  for (let at = start; at < end; ) {
    const field = inline.always(fieldAt(at, end));
    const tag = lastTag();
    at = endOf(field);
    if (tag === T.MEMBER_TAG) members++;
    else if (tag === T.ORIGIN_TAG || tag === T.SCHEMA_URL_TAG) {
      const word: usize = tag === T.ORIGIN_TAG ? 1 : 3;
      setWord(GROUP, word, startOf(field));
      setWord(GROUP, word + 1, at);
    }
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
  seen = allocate(4 * SEEN_WORDS * attributeLimit);
  setWord(offsets, 0, 0);
  return offsets;
}

function found(type: i32, start: usize, end: usize): i32 {
  text = start;
  textBytes = end - start;
  return type;
}

/** The type of an AnyValue's field that is a boolean or a short number; otherwise `NONE`. */
function readScalar(tag: i32, field: u64): i32 {
  const start = startOf(field);
  if (tag === T.BOOL_TAG)
    return varintAt(start) ? found(C.BOOL, FALSE_TRUE + 5, FALSE_TRUE + 9) : found(C.BOOL, FALSE_TRUE, FALSE_TRUE + 5);
  const hasLostBits = sizeOf(field) === 10 && byteAt(start + 9) > 1;
  if (tag === T.INT_TAG && !hasLostBits)
    return found(C.INT, putInteger(DIGITS_END, inline.always(varintAt(start))), DIGITS_END);
  const digits = tag === T.DOUBLE_TAG ? putShortDouble(DIGITS_END, load<f64>(start)) : 0;
  return digits ? found(C.DOUBLE, digits, DIGITS_END) : NONE;
}

function askAboutValue(question: i32, value: u64): i32 {
  const answer = ask(question, 0, startOf(value), sizeOf(value));
  return found(answerWord(answer), answer, answer + answerBytes(answer));
}

/** Of an AnyValue. Returns the type. */
function readValue(question: i32, value: u64): i32 {
  if (!sizeOf(value)) return askAboutValue(question, value);
  const field = inline.always(fieldAt(startOf(value), endOf(value)));
  if (endOf(field) !== endOf(value)) return askAboutValue(question, value);
  if (lastTag() === T.STRING_TAG) return found(C.STRING, startOf(field), endOf(field));
  const type = readScalar(lastTag(), field);
  return type === NONE ? askAboutValue(question, value) : type;
}

function seenAt(index: usize): usize {
  return seen + 4 * SEEN_WORDS * index;
}

/** The answer to `ATTRIBUTE_KEY`. */
function pairOf(index: usize, key: u64, type: i32): usize {
  const last = seenAt(index);
  const isAlike =
    index < typedCount && wordAt(last, SEEN_KEY_BYTES) === sizeOf(key) && wordAt(last, SEEN_TYPE) === type;
  if (!isAlike || !inline.always(areEqual(wordAt(last, SEEN_KEY), startOf(key), sizeOf(key)))) {
    setWord(last, SEEN_PAIR, ask(C.ATTRIBUTE_KEY, type, startOf(key), sizeOf(key)));
    setWord(last, SEEN_KEY, startOf(key));
    setWord(last, SEEN_KEY_BYTES, sizeOf(key));
    setWord(last, SEEN_TYPE, type);
    typedCount = 0;
  }
  return wordAt(last, SEEN_PAIR);
}

function readAttribute(start: usize, end: usize, index: usize): void {
  if (index === maxAttributes) refuseProtobuf(C.MANY_ATTRIBUTES, start);
  let key: u64 = 0;
  let value: u64 = 0;
  for (let at = start; at < end; ) {
    const field = inline.always(fieldAt(at, end));
    at = endOf(field);
    if (lastTag() === T.KEY_TAG) key = field;
    else if (lastTag() === T.VALUE_TAG) value = field;
  }
  const column = answerWord(pairOf(index, key, inline.always(readValue(C.ATTRIBUTE_VALUE, value))));
  if (column === NONE) spillAttribute(row, startOf(key), endOf(key), text, text + textBytes);
  else setText(column, row, text, textBytes);
}

/** Joins the pairs to an array in JSON. */
function setTypes(count: usize): void {
  if (count === typedCount) {
    setCode(C.TYPES, row, typesCode);
    return;
  }
  let bytes = count + 1;
  for (let index: usize = 0; index < count; index++) bytes += answerBytes(wordAt(seenAt(index), SEEN_PAIR));
  // With room for what `copy` writes beyond the end.
  const start = allocateBriefly(bytes + 64);
  let at = start;
  for (let index: usize = 0; index < count; index++) {
    const pair = wordAt(seenAt(index), SEEN_PAIR);
    store<u8>(at, index ? 0x2c : 0x5b);
    at = inline.always(copy(at + 1, pair, answerBytes(pair)));
  }
  store<u8>(at, 0x5d);
  typesCode = setText(C.TYPES, row, start, bytes);
  typedCount = count;
}

/** Ids are random, so only a neighbour's is worth comparing. */
function readId(column: i32, start: usize, bytes: usize): void {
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

function readText(column: i32, field: u64): void {
  if (sizeOf(field)) setText(column, row, startOf(field), sizeOf(field));
}

/** For fields in which zero is the same as no value. */
function setCount(column: i32, value: u64): void {
  if (value > 0 && value >> 32 === 0) inline.always(setNumber(column, row, f64(value)));
}

/** Zero is an unknown time. Every event gets one all the same, because sinks that sort by time need it. */
function setTimes(time: u64, observed: u64): void {
  const timeMs = time / NANOS_PER_MS;
  const observedMs = observed / NANOS_PER_MS;
  inline.always(setNumber(C.TIME, row, time ? f64(timeMs) : observed ? f64(observedMs) : arrivalMs));
  if (time) inline.always(setNumber(C.TIME_NANOS, row, f64(time - timeMs * NANOS_PER_MS)));
  if (observed) inline.always(setNumber(C.OBSERVED, row, f64(observedMs)));
  inline.always(setCount(C.OBSERVED_NANOS, observed - observedMs * NANOS_PER_MS));
}

/** `body` is 0 if the record has none. */
function addBody(body: u64): void {
  const type = body ? inline.always(readValue(C.BODY_VALUE, body)) : found(C.MISSING, 0, 0);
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
  let body: u64 = 0;
  let time: u64 = 0;
  let observed: u64 = 0;
  for (let at = start; at < end; ) {
    const field = inline.always(fieldAt(at, end));
    const tag = lastTag();
    const value = startOf(field);
    at = endOf(field);
    if (tag === T.ATTRIBUTE_TAG) readAttribute(value, at, attributes++);
    else if (tag === T.BODY_TAG) body = field;
    else if (tag === T.TIME_TAG) time = load<u64>(value);
    else if (tag === T.OBSERVED_TAG) observed = load<u64>(value);
    else if (tag === T.SEVERITY_NUMBER_TAG) inline.always(setCount(C.SEVERITY_NUMBER, inline.always(varintAt(value))));
    else if (tag === T.SEVERITY_TEXT_TAG) inline.always(readText(C.SEVERITY_TEXT, field));
    else if (tag === T.TRACE_ID_TAG || tag === T.SPAN_ID_TAG)
      readId(tag === T.TRACE_ID_TAG ? C.TRACE_ID : C.SPAN_ID, value, at - value);
    else if (tag === T.FLAGS_TAG) setCount(C.FLAGS, load<u32>(value));
    else if (tag === T.DROPPED_TAG) setCount(C.DROPPED, varintAt(value));
    else if (tag === T.EVENT_NAME_TAG) readText(C.EVENT_NAME, field);
  }
  setTimes(time, observed);
  if (attributes) setTypes(attributes);
  addBody(body);
}

/** Adds the records of a ScopeLogs. */
export function readOtlpRecords(start: usize, end: usize): void {
  for (let at = start; at < end; ) {
    const field = inline.always(fieldAt(at, end));
    at = endOf(field);
    if (lastTag() !== T.MEMBER_TAG) continue;
    if (inline.always(forgetOldNotes())) typedCount = 0;
    readRecord(startOf(field), at);
    row++;
  }
}
