// The escapes that stand for a part of an event's time.

import { DAY_MS, HOUR_MS } from '../../../native-free/async/clock.ts';
import { dayOfYear } from '../../../native-free/text/date-pattern/calendar.ts';
import { offsetText } from '../../../native-free/text/date-pattern/zones.ts';
import { type ZoneOffset, zoneOffset } from '../../../native-free/text/time-zone.ts';

export interface Rounding {
  readonly unit: 'second' | 'minute' | 'hour';
  readonly value: number;
}

interface Moment {
  /** Its UTC fields show the clock of the zone. */
  readonly wall: Date;
  readonly offsetMs: number;
  readonly roundedMs: number;
  readonly exactMs: number;
}

const UNIT_MS = { second: 1000, minute: 60_000, hour: HOUR_MS };
/** The next larger unit, from whose start the multiples are counted. */
const PERIOD_MS = { second: UNIT_MS.minute, minute: UNIT_MS.hour, hour: DAY_MS };
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

const padded = (value: number, digits = 2): string => String(value).padStart(digits, '0');
const modulo = (value: number, divisor: number): number => ((value % divisor) + divisor) % divisor;

const FIELDS: Readonly<Record<string, (moment: Moment) => string | number>> = {
  a: ({ wall }) => WEEKDAYS[wall.getUTCDay()].slice(0, 3),
  A: ({ wall }) => WEEKDAYS[wall.getUTCDay()],
  b: ({ wall }) => MONTHS[wall.getUTCMonth()].slice(0, 3),
  B: ({ wall }) => MONTHS[wall.getUTCMonth()],
  c: (moment) => 'a b e H:M:S Y'.replace(/\w/g, (letter) => String(FIELDS[letter](moment))),
  d: ({ wall }) => padded(wall.getUTCDate()),
  D: (moment) => `${FIELDS.m(moment)}/${FIELDS.d(moment)}/${FIELDS.y(moment)}`,
  e: ({ wall }) => wall.getUTCDate(),
  H: ({ wall }) => padded(wall.getUTCHours()),
  I: ({ wall }) => padded(wall.getUTCHours() % 12 || 12),
  j: ({ wall }) => padded(dayOfYear(wall), 3),
  k: ({ wall }) => wall.getUTCHours(),
  l: ({ wall }) => wall.getUTCHours() % 12 || 12,
  m: ({ wall }) => padded(wall.getUTCMonth() + 1),
  M: ({ wall }) => padded(wall.getUTCMinutes()),
  n: ({ wall }) => wall.getUTCMonth() + 1,
  p: ({ wall }) => (wall.getUTCHours() < 12 ? 'AM' : 'PM'),
  s: ({ roundedMs }) => Math.trunc(roundedMs / 1000),
  S: ({ wall }) => padded(wall.getUTCSeconds()),
  t: ({ exactMs }) => exactMs,
  y: ({ wall }) => padded(modulo(wall.getUTCFullYear(), 100)),
  Y: ({ wall }) => padded(wall.getUTCFullYear(), 4),
  z: ({ offsetMs }) => offsetText(offsetMs, ''),
};

export const isTimeEscape = (letter: string): boolean => Object.hasOwn(FIELDS, letter);

const MAX_CACHED_STEPS = 4096;

/** Formats the time escapes of one template, once for each step of time in which they cannot change. */
export class TimeEscapes {
  readonly stepMs: number;
  readonly #letters: readonly string[];
  readonly #offsetAt: ZoneOffset;
  readonly #rounding: Rounding | undefined;
  readonly #byStep = new Map<number, readonly string[]>();
  /** Steps with the same texts share one array, so that callers can compare by identity. */
  readonly #byText = new Map<string, readonly string[]>();

  constructor(letters: readonly string[], timeZone: string | undefined, rounding: Rounding | undefined) {
    const uses = (some: string): boolean => letters.some((letter) => some.includes(letter));
    this.stepMs = uses('t') ? 1 : uses('csS') ? UNIT_MS.second : UNIT_MS.minute;
    this.#letters = letters;
    this.#offsetAt = zoneOffset(timeZone);
    this.#rounding = rounding;
  }

  /** A text for each of the letters. */
  at(epochMs: number): readonly string[] {
    const step = Math.floor(epochMs / this.stepMs);
    let texts = this.#byStep.get(step);
    if (texts) return texts;
    if (this.#byStep.size >= MAX_CACHED_STEPS) {
      this.#byStep.clear();
      this.#byText.clear();
    }
    const moment = this.#momentOf(epochMs);
    const formatted = this.#letters.map((letter) => String(FIELDS[letter](moment)));
    const joined = formatted.join('\n');
    texts = this.#byText.get(joined) ?? formatted;
    this.#byText.set(joined, texts);
    this.#byStep.set(step, texts);
    return texts;
  }

  #momentOf(exactMs: number): Moment {
    const roundedMs = this.#rounding ? this.#roundDown(exactMs, this.#rounding) : exactMs;
    const offsetMs = this.#offsetAt(roundedMs);
    return { wall: new Date(roundedMs + offsetMs), offsetMs, roundedMs, exactMs };
  }

  /** On the zone's clock, which may have been moved between the two instants. */
  #roundDown(epochMs: number, { unit, value }: Rounding): number {
    const offset = this.#offsetAt(epochMs);
    const rounded = epochMs - (modulo(epochMs + offset, PERIOD_MS[unit]) % (value * UNIT_MS[unit]));
    const earlierOffset = this.#offsetAt(rounded);
    const onEarlierClock = rounded + offset - earlierOffset;
    return Math.min(onEarlierClock, epochMs);
  }
}
