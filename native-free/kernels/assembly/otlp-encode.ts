// The events of a batch as OpenTelemetry's log records, which are the arena's output.
import { allocate, allocateBriefly, endOutputAt, outputBytes, outputRoom, outputStart } from './arena';
import { byteAt, copy, putVarint, wordAt } from './bytes';
import { NONE } from './constants';
import { MAX_DECIMAL_BYTES, parseDigits, parseShortDecimal, putInteger } from './decimal';
import { answerBytes, answerWord, ask, forgetOldNotes } from './notes';
import * as C from './otlp-constants';
import * as T from './otlp-tags';

const NANOS_PER_MS: f64 = 1e6;
/** 2^64 nanoseconds. */
const LAST_MS: f64 = 18_446_744_073_709;
const COUNT_LIMIT: f64 = 4_294_967_296;
/** More than the tags, lengths and numbers that are written in one step. */
const FRAME_BYTES: usize = 32;
/** `true` and `fals` as words. */
const TRUE = 0x65757274;
const FALS = 0x736c6166;
/** The field of a number or a boolean in an AnyValue. */
const SCALAR = memory.data(16);

let parts: usize = 0;
let bodies: usize = 0;
let bodyOffsets: usize = 0;
let binaryRows: usize = 0;
let sendingMs: f64 = 0;
let row: usize = 0;
/** What `findText` found, or what has been made of it. */
let text: usize = 0;
let textBytes: usize = 0;
/** The answer to `ATTRIBUTE_LIST`, or 0, and the text that it is about. */
let attributes: usize = 0;
let typesText: usize = 0;
let typesBytes: usize = 0;

/**
 * `headers` has a word for each part and level: the address of that header's words, or 0. Their texts are valid UTF-8.
 * `binary` is 0 if the bodies are too, and otherwise has a byte for each that tells whether it is not.
 */
export function startOtlpEncoding(headers: usize, data: usize, offsets: usize, binary: usize, nowMs: f64): void {
  parts = headers;
  bodies = data;
  bodyOffsets = offsets;
  binaryRows = binary;
  sendingMs = nowMs;
  attributes = 0;
}

function found(start: usize, bytes: usize): bool {
  text = start;
  textBytes = bytes;
  return true;
}

function foundAnswer(answer: usize): bool {
  return found(answer, answerBytes(answer));
}

function findNumberText(at: usize): bool {
  const value = load<f64>(at);
  if (!(abs(value) < 1e15 && value === floor(value))) return foundAnswer(ask(C.NUMBER_TEXT, 0, at, 8));
  const end = allocateBriefly(MAX_DECIMAL_BYTES) + MAX_DECIMAL_BYTES;
  const start = putInteger(end, i64(value));
  return found(start, end - start);
}

/** Whether the event has the header. */
function findText(header: usize): bool {
  const codes = wordAt(header, C.CODES);
  const numbers = wordAt(header, C.NUMBERS);
  if (codes && i32(wordAt(codes, row)) !== NONE) {
    const entry = wordAt(header, C.OFFSETS) + 4 * wordAt(codes, row);
    return found(wordAt(header, C.DATA) + wordAt(entry, 0), wordAt(entry, 1) - wordAt(entry, 0));
  }
  if (numbers && !Number.isNaN(load<f64>(numbers + 8 * row))) return findNumberText(numbers + 8 * row);
  return wordAt(header, C.SHARED) !== 0 && found(wordAt(header, C.SHARED), wordAt(header, C.SHARED_BYTES));
}

function findPart(part: i32): bool {
  return wordAt(parts, part) !== 0 && findText(wordAt(parts, part));
}

function numberIn(header: usize): f64 {
  const numbers = wordAt(header, C.NUMBERS);
  if (numbers && load<f64>(numbers + 8 * row) >= 0) return load<f64>(numbers + 8 * row);
  return findText(header) ? parseDigits(text, text + textBytes) : Number.NaN;
}

/** NaN unless the event has a whole number there that is not negative. */
function numberOf(part: i32): f64 {
  return wordAt(parts, part) ? numberIn(wordAt(parts, part)) : Number.NaN;
}

function varintBytes(value: usize): usize {
  return usize(((31 - clz(u32(value) | 1)) * 9 + 73) >> 6);
}

/** A tag, and a number or a length. */
function putField(at: usize, tag: i32, value: usize): usize {
  store<u8>(at, tag);
  return inline.always(putVarint(at + 1, value));
}

/** Writes nothing for a time that is NaN or that OTLP cannot hold. */
function writeTime(tag: i32, ms: f64, nanos: f64): void {
  if (!(ms >= 0 && ms <= LAST_MS)) return;
  const at = inline.always(outputRoom(FRAME_BYTES));
  store<u8>(at, tag);
  store<u64>(at + 1, u64(ms) * u64(NANOS_PER_MS) + (nanos < NANOS_PER_MS ? u64(nanos) : 0));
  endOutputAt(at + 9);
}

function writeCount(tag: i32, value: f64): void {
  if (value > 0 && value < COUNT_LIMIT) endOutputAt(putField(outputRoom(FRAME_BYTES), tag, usize(value)));
}

function writeFlags(flags: u32): void {
  const at = outputRoom(FRAME_BYTES);
  store<u8>(at, T.FLAGS_TAG);
  store<u32>(at + 1, flags);
  endOutputAt(at + 5);
}

function writeText(tag: i32): void {
  if (textBytes) endOutputAt(copy(putField(outputRoom(FRAME_BYTES + textBytes), tag, textBytes), text, textBytes));
}

/** Writes nothing for text that is not hexadecimal. */
function writeId(tag: i32): void {
  if (!textBytes || textBytes & 1) return;
  const start = putField(outputRoom(FRAME_BYTES + textBytes), tag, textBytes >> 1);
  for (let done: usize = 0; done < textBytes; done += 16) {
    const characters = v128.load(text + done);
    const digits = i8x16.sub(characters, i8x16.splat(0x30));
    const letters = i8x16.sub(v128.or(characters, i8x16.splat(0x20)), i8x16.splat(0x61));
    const areDigits = i8x16.lt_u(digits, i8x16.splat(10));
    const flaws = ~i8x16.bitmask(v128.or(areDigits, i8x16.lt_u(letters, i8x16.splat(6))));
    if (usize(ctz(flaws)) < min<usize>(textBytes - done, 16)) return;
    const nibbles = v128.bitselect(digits, i8x16.add(letters, i8x16.splat(10)), areDigits);
    const bytes = v128.and(v128.or(i16x8.shl(nibbles, 4), i16x8.shr_u(nibbles, 8)), i16x8.splat(0xff));
    v128.store(start + (done >> 1), i8x16.narrow_i16x8_u(bytes, bytes));
  }
  endOutputAt(start + (textBytes >> 1));
}

function writeSeverity(isRecord: bool): void {
  const severity = inline.always(numberOf(C.SEVERITY_NUMBER));
  let hasText = inline.always(findPart(C.SEVERITY_TEXT));
  if (isRecord || severity > 0) {
    writeCount(T.SEVERITY_NUMBER_TAG, severity);
    if (hasText) writeText(T.SEVERITY_TEXT_TAG);
    return;
  }
  for (let level = 0; level < C.LEVELS && !hasText; level++) hasText = inline.always(findPart(C.PARTS + level));
  if (!hasText) return;
  foundAnswer(ask(C.ENCODED_SEVERITY, 0, text, textBytes));
  endOutputAt(copy(outputRoom(textBytes), text, textBytes));
}

/** Replaces the text with the fields of its AnyValue. */
function encodeValue(type: i32): bool {
  const number = type === C.INT || type === C.DOUBLE ? parseShortDecimal(text, text + textBytes, type === C.INT) : 0;
  if (type === C.DOUBLE && !Number.isNaN(number)) {
    store<u8>(SCALAR, T.DOUBLE_TAG);
    store<f64>(SCALAR + 1, number);
    return found(SCALAR, 9);
  }
  if (type === C.INT && !Number.isNaN(number)) {
    let at = SCALAR;
    let rest = u64(i64(number));
    for (store<u8>(at++, T.INT_TAG); rest > 0x7f; rest >>= 7) store<u8>(at++, u32(rest) | 0x80);
    store<u8>(at++, u32(rest));
    return found(SCALAR, at - SCALAR);
  }
  const isTrue = textBytes === 4 && load<u32>(text) === TRUE;
  if (type === C.BOOL && (isTrue || (textBytes === 5 && load<u32>(text) === FALS && byteAt(text + 4) === 0x65)))
    return found(SCALAR, putField(SCALAR, T.BOOL_TAG, usize(isTrue)) - SCALAR);
  return foundAnswer(ask(C.ENCODED_VALUE, type, text, textBytes));
}

/** The size of an AnyValue that holds the text under `innerTag`. If that is 0, the text is its fields. */
function valueBytesOf(innerTag: i32): usize {
  return innerTag ? 1 + varintBytes(textBytes) + textBytes : textBytes;
}

function putValue(start: usize, tag: i32, innerTag: i32): usize {
  let at = inline.always(putField(start, tag, inline.always(valueBytesOf(innerTag))));
  if (innerTag) at = inline.always(putField(at, innerTag, textBytes));
  return inline.always(copy(at, text, textBytes));
}

function writeBody(start: usize, bytes: usize): void {
  const type = inline.always(findPart(C.BODY_TYPE)) ? answerWord(ask(C.TYPE_OF_NAME, 0, text, textBytes)) : C.STRING;
  if (type === C.MISSING && !bytes) return;
  found(start, bytes);
  // Receivers refuse a string that is not UTF-8, so such a body goes as bytes.
  const isBinary = type === C.BYTES || (binaryRows !== 0 && byteAt(binaryRows + row) !== 0);
  const innerTag = isBinary ? T.BYTES_TAG : type === C.STRING ? T.STRING_TAG : 0;
  if (!innerTag) encodeValue(type);
  endOutputAt(inline.always(putValue(inline.always(outputRoom(FRAME_BYTES + textBytes)), T.BODY_TAG, innerTag)));
}

function writeAttribute(header: usize, type: i32): void {
  const innerTag = type === C.STRING ? T.STRING_TAG : 0;
  if (!innerTag) encodeValue(type);
  const keyBytes = wordAt(header, C.KEY_BYTES);
  const valueBytes = inline.always(valueBytesOf(innerTag));
  const bytes = 2 + varintBytes(keyBytes) + keyBytes + varintBytes(valueBytes) + valueBytes;
  let at = inline.always(putField(inline.always(outputRoom(FRAME_BYTES + bytes)), T.ATTRIBUTE_TAG, bytes));
  at = inline.always(copy(inline.always(putField(at, T.KEY_TAG, keyBytes)), wordAt(header, C.KEY), keyBytes));
  endOutputAt(inline.always(putValue(at, T.VALUE_TAG, innerTag)));
}

function writeAttributes(): void {
  if (!inline.always(findPart(C.TYPES))) found(0, 0);
  if (!attributes || text !== typesText || textBytes !== typesBytes) {
    typesText = text;
    typesBytes = textBytes;
    attributes = ask(C.ATTRIBUTE_LIST, 0, text, textBytes);
  }
  for (let at = attributes, end = at + answerBytes(at); at < end; at += 8)
    if (inline.always(findText(wordAt(at, 0)))) writeAttribute(wordAt(at, 0), wordAt(at, 1));
}

/** Puts the length before the record that starts at this offset, which is moved if the width was a wrong guess. */
function closeRecord(offset: usize, width: usize): usize {
  const bytes = outputBytes() - offset;
  const needed = varintBytes(bytes);
  if (needed !== width) {
    endOutputAt(outputRoom(FRAME_BYTES) + needed - width);
    memory.copy(outputStart() + offset + needed - width, outputStart() + offset, bytes);
  }
  let at = outputStart() + offset - width;
  let rest = bytes;
  for (; rest > 0x7f; rest >>= 7) store<u8>(at++, rest | 0x80);
  store<u8>(at, rest);
  return bytes;
}

/** `time` is the address of a float, or 0 if the event came as a record. */
function writeAllButBody(time: usize): void {
  if (time) {
    inline.always(writeTime(T.TIME_TAG, load<f64>(time), 0));
    inline.always(writeTime(T.OBSERVED_TAG, sendingMs, 0));
  } else {
    const nanos = numberOf(C.TIME_NANOS);
    if (nanos >= 0) writeTime(T.TIME_TAG, numberOf(C.TIME), nanos);
    writeTime(T.OBSERVED_TAG, numberOf(C.OBSERVED), numberOf(C.OBSERVED_NANOS));
  }
  writeSeverity(!time);
  if (wordAt(parts, C.DROPPED)) writeCount(T.DROPPED_TAG, numberOf(C.DROPPED));
  const flags = inline.always(numberOf(C.FLAGS));
  if (flags > 0 && flags < COUNT_LIMIT) writeFlags(u32(flags));
  if (inline.always(findPart(C.TRACE_ID))) writeId(T.TRACE_ID_TAG);
  if (inline.always(findPart(C.SPAN_ID))) writeId(T.SPAN_ID_TAG);
  if (inline.always(findPart(C.EVENT_NAME))) writeText(T.EVENT_NAME_TAG);
  writeAttributes();
}

/** For rows that differ in nothing but their bodies, which are strings. */
function writeAlikeRecords(to: usize, time: usize): void {
  const offset = outputBytes();
  writeAllButBody(time);
  const commonBytes = outputBytes() - offset;
  const common = allocate(commonBytes);
  memory.copy(common, outputStart() + offset, commonBytes);
  endOutputAt(outputStart() + offset);
  for (let index = row; index < to; index++) {
    const body = wordAt(bodyOffsets, index);
    const bodyBytes = wordAt(bodyOffsets, index + 1) - 1 - body;
    const valueBytes = 1 + inline.always(varintBytes(bodyBytes)) + bodyBytes;
    const bytes = commonBytes + 1 + inline.always(varintBytes(valueBytes)) + valueBytes;
    let at = inline.always(putField(inline.always(outputRoom(FRAME_BYTES + bytes)), T.MEMBER_TAG, bytes));
    at = inline.always(putField(inline.always(copy(at, common, commonBytes)), T.BODY_TAG, valueBytes));
    endOutputAt(inline.always(copy(inline.always(putField(at, T.STRING_TAG, bodyBytes)), bodies + body, bodyBytes)));
  }
}

/**
 * Appends these rows as members of a ScopeLogs. `times` is 0 if they came as records. Otherwise it has their times as
 * floats that lie `timeStep` bytes apart.
 */
export function writeOtlpRecords(from: usize, to: usize, times: usize, timeStep: usize, hasColumns: bool): void {
  row = from;
  if (!hasColumns && !binaryRows && !wordAt(parts, C.BODY_TYPE)) {
    writeAlikeRecords(to, times);
    return;
  }
  for (let besideBody: usize = 0; row < to; row++) {
    if (inline.always(forgetOldNotes())) attributes = 0;
    const body = wordAt(bodyOffsets, row);
    const bodyBytes = wordAt(bodyOffsets, row + 1) - 1 - body;
    const width = varintBytes(bodyBytes + besideBody);
    const at = inline.always(outputRoom(FRAME_BYTES));
    store<u8>(at, T.MEMBER_TAG);
    endOutputAt(at + 1 + width);
    const offset = outputBytes();
    writeAllButBody(times ? times + row * timeStep : 0);
    writeBody(bodies + body, bodyBytes);
    besideBody = closeRecord(offset, width) - bodyBytes;
  }
}
