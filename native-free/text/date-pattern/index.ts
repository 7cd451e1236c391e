// Date patterns such as yyyy-MM-dd HH:mm:ss, as SimpleDateFormat and Joda-Time read them.

import { DAY_MS } from '../../async/clock.ts';
import { escapeRegex } from '../escape-regex.ts';
import { type ZoneOffset, zoneOffset } from '../time-zone.ts';
import { instantOf, startOfDay, startOfWeekYear } from './calendar.ts';
import { type Dialect, type Field, fieldOf, isNumeric, LETTERS, Parts, type Style } from './fields.ts';
import { parseZone } from './zones.ts';

export type { Dialect, Style };

export interface DatePattern {
  /** Epoch milliseconds; NaN unless the whole text fits and names a day that exists. */
  parse(text: string): number;
  format(epochMs: number): string;
}

/** Fields, and the literal text between them. */
function piecesOf(pattern: string, style: Style): (Field | string)[] {
  const runs = [...pattern.matchAll(/''|'((?:[^']|'')*)('?)|([a-zA-Z])\3*|[^'a-zA-Z]+/g)];
  return runs.map(([text, quoted, closing, letter], at) => {
    if (closing === '' && style.dialect === 'java') throw new SyntaxError('A quote is not closed.');
    if (!letter) return (quoted ?? text).replaceAll("''", "'");
    // Joda has no X, but it can only have been meant in one way.
    if (letter !== 'X' && !LETTERS[style.dialect].includes(letter))
      throw new SyntaxError(`${letter} is not a pattern letter; write '${letter}' for the letter itself.`);
    const next = runs[at + 1];
    return fieldOf(
      { letter, count: text.length, abuts: Boolean(next?.[3]) && isNumeric(next[3], next[0].length) },
      style,
    );
  });
}

function dayOf(parts: Parts, isJoda: boolean): number {
  const { month, day, week, weekYear } = parts;
  const said = Number.isNaN(parts.year) ? weekYear : parts.year;
  // Joda puts a date without a year into a leap year, so that 29 February fits.
  const fallback = isJoda && (month || day) ? 2000 : 1970;
  const year = Number.isNaN(said) ? fallback : parts.era ? said : 1 - said;
  if (week && !day) {
    const daysIn = isJoda ? (parts.weekday || 1) - 1 : (parts.weekday || 7) % 7;
    return startOfWeekYear(weekYear || year, isJoda) + ((week - 1) * 7 + daysIn) * DAY_MS;
  }
  const inYear = !day && parts.dayOfYear;
  const start = inYear ? startOfDay(year, 1, inYear) : startOfDay(year, month || 1, day || 1);
  const mayOverrun = inYear || day > 28;
  return mayOverrun && start >= startOfDay(year, inYear ? 13 : (month || 1) + 1, 1) ? Number.NaN : start;
}

function resolve(parts: Parts, dialect: Dialect, ownZone: ZoneOffset): number {
  const hour = Number.isNaN(parts.hour) ? parts.hourOfHalf + 12 * parts.half : parts.hour;
  const timeMs = ((hour * 60 + parts.minute) * 60 + parts.second) * 1000 + parts.millisecond;
  const wallMs = dayOf(parts, dialect === 'joda') + timeMs + parts.validity;
  if (Number.isNaN(wallMs)) return wallMs;
  const zone = parts.zone === undefined ? ownZone : parseZone(parts.zone, () => ownZone(wallMs));
  return typeof zone === 'number' ? wallMs - zone : instantOf(wallMs, zone, dialect === 'joda' ? 'earlier' : 'later');
}

/** Throws if the pattern, the zone or the locale is not valid. */
export function compileDatePattern(pattern: string, style: Style): DatePattern {
  const offsetAt = zoneOffset(style.timeZone);
  const pieces = piecesOf(pattern, style);
  const fields = pieces.filter((piece) => typeof piece !== 'string');
  // Blanks may pad a field, as syslog's do a day of one digit.
  const sources = pieces.map((piece) =>
    typeof piece === 'string' ? escapeRegex(piece) : `[ \\t]{0,8}(${piece.source})`,
  );
  const regex = new RegExp(`^${sources.join('')}$`, 'i');
  // Neighbouring events mostly carry the same time.
  let last = { text: undefined as string | undefined, epochMs: Number.NaN };
  return {
    parse(text) {
      if (text === last.text) return last.epochMs;
      const match = regex.exec(text);
      if (!match) return Number.NaN;
      const parts = new Parts();
      for (let at = 0; at < fields.length; at++) fields[at].read(match[at + 1], parts);
      last = { text, epochMs: resolve(parts, style.dialect, offsetAt) };
      return last.epochMs;
    },
    format(epochMs) {
      const offsetMs = offsetAt(epochMs);
      const wall = new Date(epochMs + offsetMs);
      return pieces.map((piece) => (typeof piece === 'string' ? piece : piece.print(wall, offsetMs))).join('');
    },
  };
}

const ISO =
  /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?(?:\[[\w/+-]+\])?)?$/i;

/** Where the seconds stand in 2024-03-01T10:00:59.5Z. */
const SECONDS_AT = 17;

/** Spares `parse` the texts that differ from the last one only in their seconds, as neighbouring events' do. */
function withinMinute(parse: DatePattern['parse']): DatePattern['parse'] {
  let last = { minute: '-', zone: '', epochMs: Number.NaN };
  const digitAt = (text: string, at: number): number => text.charCodeAt(at) ^ 0x30;
  return (text) => {
    const [tens, ones] = [digitAt(text, SECONDS_AT), digitAt(text, SECONDS_AT + 1)];
    if (text[SECONDS_AT - 4] !== ':' || text[SECONDS_AT - 1] !== ':' || tens > 5 || ones > 9) return parse(text);
    let ms = (tens * 10 + ones) * 1000;
    let end = SECONDS_AT + 2;
    if ((text[end] === '.' || text[end] === ',') && digitAt(text, end + 1) <= 9) {
      for (let unit = 100; digitAt(text, ++end) <= 9; unit = Math.floor(unit / 10)) ms += digitAt(text, end) * unit;
    }
    const minute = text.slice(0, SECONDS_AT);
    const zone = text.slice(end);
    if (minute !== last.minute || zone !== last.zone) last = { minute, zone, epochMs: parse(text) - ms };
    return last.epochMs + ms;
  };
}

/** Reads ISO 8601 dates, with or without a time and an offset. Unlike `Date.parse`, it guesses nothing. */
export function isoParser(timeZone?: string): DatePattern['parse'] {
  const offsetAt = zoneOffset(timeZone);
  return withinMinute((text) => {
    const match = ISO.exec(text);
    if (!match) return Number.NaN;
    const parts = new Parts();
    parts.year = Number(match[1]);
    parts.month = Number(match[2]);
    parts.day = Number(match[3]);
    parts.hour = Number(match[4] ?? 0);
    parts.minute = Number(match[5] ?? 0);
    parts.second = Number(match[6] ?? 0);
    parts.millisecond = match[7] ? Number(match[7].padEnd(3, '0').slice(0, 3)) : 0;
    parts.zone = match[8];
    const { month, day, hour, minute, second } = parts;
    const isValid = month >= 1 && month <= 12 && day >= 1 && hour <= 23 && minute <= 59 && second <= 60;
    return isValid ? resolve(parts, 'joda', offsetAt) : Number.NaN;
  });
}
