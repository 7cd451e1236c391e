// Checks JSON in bytes and builds nothing. Each function takes where a thing starts and returns where it ends.
// The byte at `end` must be a line feed, which stops every loop but the one over blanks.

export const INVALID = -1;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const COLON = 0x3a;
export const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
export const OPEN_OBJECT = 0x7b;
/** How far each closing bracket is from its opening one. */
export const TO_CLOSING = 2;

const MINUS = 0x2d;
const ZERO = 0x30;
const tableOf = (isIn: (char: string) => boolean): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(isIn(String.fromCharCode(byte))));
const ORDINARY = tableOf((char) => char >= ' ' && char !== '"' && char !== '\\');
const SHORT_ESCAPE = tableOf((char) => '"\\/bfnrt'.includes(char));
const HEX = tableOf((char) => /[\da-f]/i.test(char));
const BLANK = tableOf((char) => ' \t\r\n'.includes(char));

export function skipBlanks(data: Uint8Array, start: number, end: number): number {
  if (data[start] > 0x20) return start;
  let at = start;
  while (at < end && BLANK[data[at]] === 1) at++;
  return at;
}

/** Up to the next quote, backslash or control character. */
export function skipOrdinary(data: Uint8Array, start: number): number {
  let at = start;
  while (ORDINARY[data[at]] === 1) at++;
  return at;
}

/** From anywhere inside a string, except inside an escape, to after its closing quote. */
export function skipRestOfString(data: Uint8Array, start: number): number {
  for (let at = skipOrdinary(data, start); ; at = skipOrdinary(data, at)) {
    if (data[at] === QUOTE) return at + 1;
    if (data[at] !== BACKSLASH) return INVALID;
    if (SHORT_ESCAPE[data[at + 1]] === 1) at += 2;
    else if (data[at + 1] === 0x75 && HEX[data[at + 2]] && HEX[data[at + 3]] && HEX[data[at + 4]] && HEX[data[at + 5]])
      at += 6;
    else return INVALID;
  }
}

function skipDigits(data: Uint8Array, start: number): number {
  let at = start;
  while ((data[at] ^ ZERO) < 10) at++;
  return at === start ? INVALID : at;
}

function skipNumber(data: Uint8Array, start: number): number {
  let at = data[start] === MINUS ? start + 1 : start;
  at = data[at] === ZERO ? at + 1 : skipDigits(data, at);
  if (at !== INVALID && data[at] === 0x2e) at = skipDigits(data, at + 1);
  if (at === INVALID || (data[at] | 0x20) !== 0x65) return at;
  return skipDigits(data, data[at + 1] === MINUS || data[at + 1] === 0x2b ? at + 2 : at + 1);
}

function skipWord(data: Uint8Array, start: number, word: string): number {
  for (let at = 1; at < word.length; at++) if (data[start + at] !== word.charCodeAt(at)) return INVALID;
  return start + word.length;
}

export function skipScalar(data: Uint8Array, start: number): number {
  const first = data[start];
  if (first === QUOTE) return skipRestOfString(data, start + 1);
  if (first < 0x66) return skipNumber(data, start);
  if (first === 0x74) return skipWord(data, start, 'true');
  if (first === 0x66) return skipWord(data, start, 'false');
  return first === 0x6e ? skipWord(data, start, 'null') : INVALID;
}

/** From after a member's name to the start of its value. */
export function skipColon(data: Uint8Array, start: number, end: number): number {
  if (start === INVALID) return INVALID;
  const at = skipBlanks(data, start, end);
  return data[at] === COLON ? skipBlanks(data, at + 1, end) : INVALID;
}

/** The brackets that are still to be closed. A stack of its own lets any depth cost one byte a level. */
let closers = new Uint8Array(64);

/** An object or an array. */
export function skipContainer(data: Uint8Array, start: number, end: number): number {
  let depth = 0;
  for (let at = start; ; ) {
    const first = data[at];
    let isOpen = false;
    if ((first | 0x20) === OPEN_OBJECT) {
      if (depth === closers.length) closers = Uint8Array.from({ length: depth * 2 }, (_, level) => closers[level] ?? 0);
      closers[depth++] = first + TO_CLOSING;
      at = skipBlanks(data, at + 1, end);
      isOpen = data[at] !== first + TO_CLOSING;
    } else {
      at = skipScalar(data, at);
      if (at === INVALID) return INVALID;
      at = skipBlanks(data, at, end);
    }
    if (!isOpen) {
      while (data[at] === closers[depth - 1]) {
        if (--depth === 0) return at + 1;
        at = skipBlanks(data, at + 1, end);
      }
      if (data[at] !== COMMA) return INVALID;
      at = skipBlanks(data, at + 1, end);
    }
    if (closers[depth - 1] === OPEN_OBJECT + TO_CLOSING) {
      at = data[at] === QUOTE ? skipColon(data, skipRestOfString(data, at + 1), end) : INVALID;
      if (at === INVALID) return INVALID;
    }
  }
}

export function skipValue(data: Uint8Array, start: number, end: number): number {
  return (data[start] | 0x20) === OPEN_OBJECT ? skipContainer(data, start, end) : skipScalar(data, start);
}
