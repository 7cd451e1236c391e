// The lines of a container's log, as the runtimes write them. src/formats/container-log/pieces.ts shows both formats.
// No step passes a line's line feed, since none of them takes that for what it expects.
import { byteAt, CARRIAGE_RETURN, copy, indexOf, isDigit, LINE_FEED, SPACE, setWord, wordAt } from './bytes';
import { readUnusualPiece } from './callbacks';
import { DAYS_FROM_YEAR_1_TO_1970, daysAt, minutesAt, twoDigits } from './column-times';
import { GIVE_UP, readString } from './column-values';
import { CLOSE_OBJECT, COLON, COMMA, MINUS, OPEN_OBJECT, PLUS, POINT, QUOTE, ZERO } from './json-syntax';

const FULL = 0x46;
const PARTIAL = 0x50;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
// Little-endian words: `stdo`, `dout`, `stde`, `derr`; `{"log":"`, `,"stream`, `":"` and `"time":"`.
const STDO: u32 = 0x6f647473;
const DOUT: u32 = 0x74756f64;
const STDE: u32 = 0x65647473;
const DERR: u32 = 0x72726564;
const LOG_KEY: u64 = (u64(0x223a2267) << 32) | 0x6f6c227b;
const STREAM_KEY: u64 = (u64(0x6d616572) << 32) | 0x7473222c;
const KEY_END: u32 = 0x223a22;
const TIME_KEY: u64 = (u64(0x223a2265) << 32) | 0x6d697422;

/** Neighbouring lines mostly share their minute, so only the rest of a time is worked out for each. */
let minuteText = i8x16.splat(0);
let minuteMs = Number.NaN;
// What the last line has shown.
let timeMs: f64 = 0;
let stream = 0;
let isPart = false;

function learnMinute(start: usize): void {
  const days = daysAt(start);
  const minutes = minutesAt(start + 11, start + 14);
  const isValid = (days | minutes) >= 0 && byteAt(start + 10) === LETTER_T && byteAt(start + 13) === COLON;
  minuteText = v128.load(start);
  minuteMs = isValid ? (f64(days - DAYS_FROM_YEAR_1_TO_1970) * 1440 + minutes) * 60_000 : Number.NaN;
}

/** RFC 3339 with any number of decimals, as in 2027-01-04T10:00:00.123456789Z. Returns its end, or 0. */
function readTime(start: usize): usize {
  if (byteAt(start + 16) !== COLON) return 0;
  if (v128.any_true(v128.xor(v128.load(start), minuteText))) learnMinute(start);
  let ms = inline.always(twoDigits(start + 17)) * 1000;
  if (ms < 0 || Number.isNaN(minuteMs)) return 0;
  let at = start + 19;
  if (byteAt(at) === POINT) {
    at++;
    for (let worth = 100; worth > 0 && isDigit(at); worth /= 10) ms += (byteAt(at++) - ZERO) * worth;
    while (isDigit(at)) at++;
  }
  const zone = byteAt(at);
  if (zone !== LETTER_Z) {
    const offset = minutesAt(at + 1, at + 4);
    if ((zone !== PLUS && zone !== MINUS) || byteAt(at + 3) !== COLON || offset < 0) return 0;
    ms += offset * (zone === PLUS ? -60_000 : 60_000);
    at += 5;
  }
  timeMs = minuteMs + ms;
  return at + 1;
}

/** Whether `stdout` or `stderr` stands there, with this byte behind it. */
function readStream(at: usize, after: i32): bool {
  const isOut = load<u32>(at) === STDO && load<u32>(at + 2) === DOUT;
  stream = isOut ? 0 : 1;
  return (isOut || (load<u32>(at) === STDE && load<u32>(at + 2) === DERR)) && byteAt(at + 6) === after;
}

/** Copies the line's text to `out`, and returns where it ends there; 0 if the line has another form. So does the next. */
function readCri(start: usize, end: usize, out: usize): usize {
  const afterTime = readTime(start);
  if (!afterTime || byteAt(afterTime) !== SPACE || !inline.always(readStream(afterTime + 1, SPACE))) return 0;
  const tag = afterTime + 8;
  isPart = byteAt(tag) === PARTIAL;
  if (!isPart && byteAt(tag) !== FULL) return 0;
  // The format allows for more tags, each after a colon.
  const blank = byteAt(tag + 1) === COLON ? indexOf(SPACE, tag, end) : tag + 1;
  if (blank === end) return out;
  return byteAt(blank) === SPACE ? inline.always(copy(out, blank + 1, end - blank - 1)) : 0;
}

/** Only for a line as Docker itself writes it: `log`, `stream`, perhaps `attrs`, and `time`. */
function readDocker(start: usize, end: usize, out: usize): usize {
  if (load<u64>(start) !== LOG_KEY || load<u16>(end - 2) !== (QUOTE | (CLOSE_OBJECT << 8))) return 0;
  // `readString` puts the length in front of the text.
  const earlier = load<u32>(out - 4);
  const afterText = inline.always(readString(start + 7, out - 4, -1));
  const textEnd = out + load<u32>(out - 4);
  store<u32>(out - 4, earlier);
  if (afterText === GIVE_UP || load<u64>(afterText) !== STREAM_KEY) return 0;
  if ((load<u32>(afterText + 8) & 0xffffff) !== KEY_END || !inline.always(readStream(afterText + 11, QUOTE))) return 0;
  let time = afterText + 27;
  if (time > end || load<u64>(time - 8) !== TIME_KEY) for (time = end - 2; byteAt(time - 1) !== QUOTE; ) time--;
  if (load<u64>(time - 8) !== TIME_KEY || byteAt(time - 9) !== COMMA || readTime(time) !== end - 2) return 0;
  isPart = textEnd === out || byteAt(textEnd - 1) !== LINE_FEED;
  return isPart ? textEnd : textEnd - 1;
}

/**
 * Reads the lines of a batch into `texts`, which needs no more room than they take, and fills the four arrays of `Pieces`.
 */
export function readContainerLines(
  data: usize,
  bounds: usize,
  count: usize,
  texts: usize,
  offsets: usize,
  times: usize,
  streams: usize,
  ends: usize,
): void {
  let out = texts;
  setWord(offsets, 0, 0);
  for (let line: usize = 0; line < count; line++) {
    const start = data + wordAt(bounds, line);
    const end = data + wordAt(bounds, line + 1) - 1;
    let to = byteAt(start) === OPEN_OBJECT ? readDocker(start, end, out) : readCri(start, end, out);
    if (to) {
      store<f64>(times + 8 * line, timeMs);
      setWord(streams, line, stream);
      store<u8>(ends + line, !isPart);
    } else to = readUnusualPiece(line, start, end, out);
    if (byteAt(ends + line) && to > out && byteAt(to - 1) === CARRIAGE_RETURN) to--;
    store<u8>(to, LINE_FEED);
    out = to + 1;
    setWord(offsets, line + 1, out - texts);
  }
}
