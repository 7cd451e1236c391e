import { compileDatePattern, isoParser } from '../../../native-free/date-pattern/index.ts';
import type { Place } from '../../../native-free/json/place.ts';

export const NAMED_FORMATS = ['millis', 'seconds', 'iso'];

/** The range of a date. */
const MAX_EPOCH_MS = 8.64e15;
const DECIMAL = /^\s*([+-]?\d+(?:\.\d+)?)(?:e([+-]?\d+))?\s*$/i;

/** Epoch milliseconds from a value that was found; NaN if it does not fit. */
export type TimeReader = (data: Buffer, place: Place) => number;

/** The usual case, which needs no string: digits alone, quoted or not. */
function wholeNumber(data: Buffer, place: Place): number {
  const { start, end } = place;
  const quotes = place.quotes(data);
  let value = 0;
  for (let at = start + quotes; at < end - quotes; at++) {
    const digit = data[at] ^ 0x30;
    if (digit > 9) return Number.NaN;
    value = value * 10 + digit;
  }
  return end - start > 2 * quotes ? value : Number.NaN;
}

function numberReader(exponent: number): TimeReader {
  const unitMs = 10 ** exponent;
  return (data, place) => {
    let epochMs = wholeNumber(data, place) * unitMs;
    if (Number.isNaN(epochMs)) {
      // Moving the point in the text is exact, where 1.001 * 1000 is not.
      const match = DECIMAL.exec(place.text(data));
      if (match) epochMs = Math.floor(Number(`${match[1]}e${Number(match[2] ?? 0) + exponent}`));
    }
    return Math.abs(epochMs) <= MAX_EPOCH_MS ? epochMs : Number.NaN;
  };
}

export function timeReader(format: string, timeZone: string | undefined): TimeReader {
  if (format === 'millis' || format === 'seconds') return numberReader(format === 'millis' ? 0 : 3);
  const parse =
    format === 'iso' ? isoParser(timeZone) : compileDatePattern(format, { dialect: 'java', timeZone }).parse;
  return (data, place) => parse(place.text(data));
}
