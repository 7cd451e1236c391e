// Times that are given as a number since 1970, in a unit that nobody has named.

/** The end of the year 9999. */
export const MAX_MS = 253_402_300_799_999;
/** Seconds from 1973 to 2286. As milliseconds they would all lie in the first months of 1970. */
const [MIN_SECONDS, MAX_SECONDS] = [1e8, 1e10];
const DECIMAL = /^\s*([+-]?\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?\s*$/i;

/** The power of ten that turns the number into milliseconds; NaN if it is too large for any unit. */
function exponentBySize(value: number): number {
  const size = Math.abs(value);
  if (size <= MAX_MS) return size >= MIN_SECONDS && size < MAX_SECONDS ? 3 : 0;
  if (size < MAX_SECONDS * 1e6) return -3;
  return size >= MIN_SECONDS * 1e9 && size < MAX_SECONDS * 1e9 ? -6 : Number.NaN;
}

/**
 * Whole milliseconds, or NaN unless the text is a decimal number. The point is moved in the text, which is exact
 * where 1.001 * 1000 is not, and where nanoseconds have more digits than a number holds.
 */
export function epochMsOfText(text: string, unitExponent?: number): number {
  const match = DECIMAL.exec(text);
  if (!match) return Number.NaN;
  const [, whole, fraction = '', exponent = 0] = match;
  const point = whole.length + Number(exponent) + (unitExponent ?? exponentBySize(Number(text)));
  if (Number.isNaN(point)) return point;
  const digits = (whole + fraction).padEnd(point, '0');
  const cut = Math.max(point, whole.search(/\d/));
  const isRoundedDown = whole[0] === '-' && /[1-9]/.test(digits.slice(cut));
  return (Number(digits.slice(0, cut)) || 0) - Number(isRoundedDown);
}

/** The same for digits alone, without making a string. NaN if there is anything else. */
export function epochMsOfDigits(bytes: Uint8Array, start: number, end: number, unitExponent?: number): number {
  const value = wholeNumber(bytes, start, end);
  const exponent = unitExponent ?? exponentBySize(value);
  if (exponent === 0) return value;
  return exponent < 0 ? wholeNumber(bytes, start, end + exponent) : value * 10 ** exponent;
}

function wholeNumber(bytes: Uint8Array, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] ^ 0x30;
    if (digit > 9) return Number.NaN;
    value = value * 10 + digit;
  }
  return end > start ? value : Number.NaN;
}
