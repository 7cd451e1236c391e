// What each pattern letter prints and reads.
import { escapeRegex } from '../escape-regex.ts';
import { localZoneName } from '../time-zone.ts';
import { dayOfYear, weekdayOf, weekOf } from './calendar.ts';
import { offsetText, ZONE_SOURCE } from './zones.ts';

/** `java` is SimpleDateFormat and `joda` is Joda-Time's DateTimeFormat. */
export type Dialect = 'java' | 'joda';

export interface Style {
  readonly dialect: Dialect;
  /** The local one unless given. */
  readonly timeZone?: string;
  /** For the names of months and days, as `de` or `de_DE`; English unless given. */
  readonly locale?: string;
}

/** What a text has said so far. */
export class Parts {
  year = Number.NaN;
  weekYear = Number.NaN;
  week = Number.NaN;
  weekday = Number.NaN;
  month = Number.NaN;
  day = Number.NaN;
  dayOfYear = Number.NaN;
  hour = Number.NaN;
  hourOfHalf = 0;
  half = 0;
  minute = 0;
  second = 0;
  millisecond = 0;
  era = 1;
  /** Made NaN by a number that is out of its range. */
  validity = 0;
  zone: string | undefined;
}

type Part = Exclude<keyof Parts, 'zone'>;

export interface Field {
  print(wall: Date, offsetMs: number): string;
  /** A regex without groups. */
  readonly source: string;
  read(text: string, parts: Parts): void;
}

/** A run of one letter. */
export interface Token {
  readonly letter: string;
  readonly count: number;
  /** Whether a number follows at once, so that only its width can end this one. */
  readonly abuts: boolean;
}

export const LETTERS: Readonly<Record<Dialect, string>> = {
  java: 'GyYMLwWDdFEuaHkKhmsSzZX',
  joda: 'GCYxweEyDMdaKhHkmsSzZ',
};

export function isNumeric(letter: string, count: number): boolean {
  return 'ML'.includes(letter) ? count <= 2 : !'GEazZX'.includes(letter);
}

const padded = (value: number, width: number): string => String(value).padStart(width, '0');
const hourOf = (wall: Date): number => wall.getUTCHours();

type Numeric = [get: (wall: Date, isIso: boolean) => number, min: number, max: number, part?: Part, modulus?: number];

const NUMBERS: Readonly<Record<string, Numeric>> = {
  C: [(wall) => Math.floor(wall.getUTCFullYear() / 100), 0, 99],
  M: [(wall) => wall.getUTCMonth() + 1, 1, 12, 'month'],
  w: [(wall, isIso) => weekOf(wall, isIso).week, 1, 53, 'week'],
  W: [(wall) => Math.floor((wall.getUTCDate() - wall.getUTCDay() + 12) / 7), 1, 6],
  D: [dayOfYear, 1, 366, 'dayOfYear'],
  d: [(wall) => wall.getUTCDate(), 1, 31, 'day'],
  F: [(wall) => Math.ceil(wall.getUTCDate() / 7), 1, 5],
  u: [(wall) => weekdayOf(wall.getTime()), 1, 7, 'weekday'],
  H: [hourOf, 0, 23, 'hour'],
  k: [(wall) => hourOf(wall) || 24, 1, 24, 'hour', 24],
  K: [(wall) => hourOf(wall) % 12, 0, 11, 'hourOfHalf'],
  h: [(wall) => hourOf(wall) % 12 || 12, 1, 12, 'hourOfHalf', 12],
  m: [(wall) => wall.getUTCMinutes(), 0, 59, 'minute'],
  s: [(wall) => wall.getUTCSeconds(), 0, 59, 'second'],
};

function numberField([get, min, max, part, modulus = 1000]: Numeric, { count, abuts }: Token, isJoda: boolean): Field {
  return {
    print: (wall) => padded(get(wall, isJoda), count),
    source: abuts && !isJoda ? `\\d{${count}}` : `\\d{1,${Math.max(count, String(max).length)}}`,
    read(text, parts) {
      const value = Number(text);
      if (value < min || value > max) parts.validity = Number.NaN;
      else if (part) parts[part] = value % modulus;
    },
  };
}

function yearField({ letter, count, abuts }: Token, isJoda: boolean): Field {
  const isWeekYear = letter === (isJoda ? 'x' : 'Y');
  const firstOfCentury = new Date().getUTCFullYear() - 80;
  return {
    print(wall) {
      const year = isWeekYear ? weekOf(wall, isJoda).year : wall.getUTCFullYear();
      return padded(count === 2 ? year % 100 : year, count);
    },
    source: abuts ? `\\d{${count}}` : `\\d{1,${Math.max(count, 4)}}`,
    read(text, parts) {
      const isShort = text.length === 2 && (count === 2 || (count === 1 && !isJoda));
      const year = isShort ? firstOfCentury + ((Number(text) + 100 - (firstOfCentury % 100)) % 100) : Number(text);
      parts[isWeekYear ? 'weekYear' : 'year'] = year;
    },
  };
}

/** Joda's S is a fraction of a second. Java's counts milliseconds, so more than three digits can only be a fraction. */
function fractionField({ count, abuts }: Token, isJoda: boolean): Field {
  return {
    print: (wall) =>
      isJoda
        ? padded(wall.getUTCMilliseconds(), 3).padEnd(count, '0').slice(0, count)
        : padded(wall.getUTCMilliseconds(), count),
    source: abuts ? `\\d{${count}}` : '\\d{1,9}',
    read(text, parts) {
      parts.millisecond = Number(isJoda || text.length > 3 ? text.padEnd(3, '0').slice(0, 3) : text);
    },
  };
}

/** The first list is printed and any is read. The first name of each stands for `first`. */
function nameField(lists: readonly string[][], indexOf: (wall: Date) => number, part: Part, first: number): Field {
  const values = new Map(lists.flatMap((names) => names.map((name, index) => [name.toLowerCase(), index + first])));
  return {
    print: (wall) => lists[0][indexOf(wall)],
    source: [...values.keys()]
      .sort((a, b) => b.length - a.length)
      .map(escapeRegex)
      .join('|'),
    read(text, parts) {
      const value = values.get(text.toLowerCase());
      if (value === undefined) parts.validity = Number.NaN;
      else parts[part] = value;
    },
  };
}

const languageTag = ({ locale }: Style): string => locale?.replaceAll('_', '-') || 'en-US';

function namesOf(unit: 'month' | 'weekday', count: number, style: Style): string[][] {
  // 1 January 2001 was a Monday.
  const dates =
    unit === 'month'
      ? Array.from({ length: 12 }, (_, at) => Date.UTC(2001, at))
      : Array.from({ length: 7 }, (_, at) => Date.UTC(2001, 0, at + 1));
  return (count >= 4 ? ['long', 'short'] : ['short', 'long']).map((width) => {
    const format = new Intl.DateTimeFormat(languageTag(style), { [unit]: width, timeZone: 'UTC' });
    return dates.map((date) => format.format(date));
  });
}

function zonePrinter({ letter, count }: Token, style: Style): Field['print'] {
  if (letter === 'X')
    return (_, offset) => (offset === 0 ? 'Z' : offsetText(offset, count > 2 ? ':' : '').slice(0, count === 1 ? 3 : 6));
  if (letter === 'Z' && (style.dialect === 'java' || count === 1)) return (_, offset) => offsetText(offset, '');
  if (letter === 'Z' && count === 2) return (_, offset) => offsetText(offset, ':');
  const { timeZone = localZoneName() } = style;
  if (timeZone?.startsWith('GMT')) return (_, offset) => (offset === 0 ? 'GMT' : `GMT${offsetText(offset, ':')}`);
  const format = new Intl.DateTimeFormat(languageTag(style), { timeZone, timeZoneName: count >= 4 ? 'long' : 'short' });
  if (letter === 'Z') return () => timeZone ?? format.resolvedOptions().timeZone;
  return (wall, offset) =>
    format.formatToParts(wall.getTime() - offset).find(({ type }) => type === 'timeZoneName')?.value ?? '';
}

export function fieldOf(token: Token, style: Style): Field {
  const { letter, count } = token;
  const isJoda = style.dialect === 'joda';
  if ('yYx'.includes(letter)) return yearField(token, isJoda);
  if (letter === 'S') return fractionField(token, isJoda);
  if (isNumeric(letter, count)) return numberField(NUMBERS[letter.replace('L', 'M').replace('e', 'u')], token, isJoda);
  if (letter === 'G') return nameField([['BC', 'AD']], (wall) => Number(wall.getUTCFullYear() > 0), 'era', 0);
  if (letter === 'a') return nameField([['AM', 'PM']], (wall) => Number(hourOf(wall) >= 12), 'half', 0);
  if (letter === 'E')
    return nameField(namesOf('weekday', count, style), (wall) => weekdayOf(wall.getTime()) - 1, 'weekday', 1);
  if ('ML'.includes(letter)) return nameField(namesOf('month', count, style), (wall) => wall.getUTCMonth(), 'month', 1);
  return {
    print: zonePrinter(token, style),
    source: ZONE_SOURCE,
    read(text, parts) {
      parts.zone = text;
    },
  };
}
