// Dates and times in RFC 3339's form, such as "2024-05-06T07:08:09.5+02:00". They are read as in column-values.ts, but
// these readers give up only on what the column cannot hold.
import { byteAt, isDigit, SPACE } from './bytes';
import { GIVE_UP, powerOfTen } from './column-values';
import { COLON, LOWER_CASE, MINUS, PLUS, POINT, QUOTE, ZERO } from './json-syntax';

const LETTER_T = 0x74;
const LETTER_Z = 0x7a;
/** Nanoseconds since 1970 leave 64 bits within the second that is this far from it. */
const MAX_SECONDS_IN_NANOS: i64 = 9_223_372_037;
const DAYS_BEFORE_MONTH = memory.data<u16>([0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]);
export const DAYS_FROM_YEAR_1_TO_1970 = 719_162;
/** Is negative in every sum of the fields of a time. */
const NO_NUMBER = -1_000_000;

export function twoDigits(at: usize): i32 {
  const tens = u32(byteAt(at) - ZERO);
  const ones = u32(byteAt(at + 1) - ZERO);
  return max(tens, ones) < 10 ? i32(tens * 10 + ones) : NO_NUMBER;
}

/** Since the year 1; negative if there is no such day. */
export function daysAt(at: usize): i32 {
  const year = inline.always(twoDigits(at)) * 100 + inline.always(twoDigits(at + 2));
  const month = inline.always(twoDigits(at + 5));
  const day = inline.always(twoDigits(at + 8));
  if (byteAt(at + 4) !== MINUS || byteAt(at + 7) !== MINUS || year < 1 || u32(month - 1) > 11) return -1;
  const leapDay = i32(year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0));
  const dayOfYear = i32(load<u16>((month - 1) << 1, DAYS_BEFORE_MONTH)) + (month > 2 ? leapDay : 0) + day - 1;
  if (day < 1 || dayOfYear >= i32(load<u16>(month << 1, DAYS_BEFORE_MONTH)) + (month > 1 ? leapDay : 0)) return -1;
  const past = year - 1;
  return past * 365 + past / 4 - past / 100 + past / 400 + dayOfYear;
}

/** Negative if they are no time of a day. */
export function minutesAt(hoursAt: usize, at: usize): i32 {
  const hours = inline.always(twoDigits(hoursAt));
  const minutes = inline.always(twoDigits(at));
  return u32(hours) < 24 && u32(minutes) < 60 ? hours * 60 + minutes : -1;
}

/** As days since 1970, in 32 bits. */
export function readDate(start: usize, out: usize): usize {
  const days = daysAt(start + 1);
  store<i32>(out, days - DAYS_FROM_YEAR_1_TO_1970);
  return days >= 0 && byteAt(start) === QUOTE && byteAt(start + 11) === QUOTE ? start + 12 : GIVE_UP;
}

/** `digits` is how many of a second's fraction the column holds. A time with more does not fit, unless they are zeros. */
export function readTimestamp(start: usize, out: usize, digits: usize, hasZone: bool): usize {
  if (byteAt(start) !== QUOTE || byteAt(start + 14) !== COLON || byteAt(start + 17) !== COLON) return GIVE_UP;
  if ((byteAt(start + 11) | LOWER_CASE) !== LETTER_T && byteAt(start + 11) !== SPACE) return GIVE_UP;
  const days = inline.always(daysAt(start + 1));
  let minutes = inline.always(minutesAt(start + 12, start + 15));
  const seconds = inline.always(twoDigits(start + 18));
  if ((days | minutes) < 0 || u32(seconds) >= 60) return GIVE_UP;
  let at = start + 20;
  let fraction: u64 = 0;
  if (byteAt(at) === POINT && isDigit(at + 1)) {
    const first = ++at;
    for (; at - first < digits && isDigit(at); at++) fraction = fraction * 10 + u64(byteAt(at) - ZERO);
    fraction *= inline.always(powerOfTen(digits - (at - first)));
    while (byteAt(at) === ZERO) at++;
  }
  if (hasZone && (byteAt(at) | LOWER_CASE) === LETTER_Z) at++;
  else if (hasZone) {
    const offsetEnd = at + 5 + usize(byteAt(at + 3) === COLON);
    const offset = minutesAt(at + 1, offsetEnd - 2);
    if (offset < 0 || (byteAt(at) !== MINUS && byteAt(at) !== PLUS)) return GIVE_UP;
    minutes += byteAt(at) === MINUS ? offset : -offset;
    at = offsetEnd;
  }
  const whole = i64(days - DAYS_FROM_YEAR_1_TO_1970) * 86_400 + minutes * 60 + seconds;
  const value = whole * i64(inline.always(powerOfTen(digits))) + i64(fraction);
  if (digits === 9 && (abs(whole) > MAX_SECONDS_IN_NANOS || (value ^ whole) < 0)) return GIVE_UP;
  store<i64>(out, value);
  return byteAt(at) === QUOTE ? at + 1 : GIVE_UP;
}
