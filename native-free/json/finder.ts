// Finds the values at some paths while it checks a JSON text, in one pass over its bytes.
import {
  BACKSLASH,
  COMMA,
  INVALID,
  OPEN_OBJECT,
  QUOTE,
  skipBlanks,
  skipColon,
  skipOrdinary,
  skipRestOfString,
  skipValue,
  TO_CLOSING,
} from './syntax.ts';

/** Names of members; one that is a number also names an element of an array. */
export type JsonPath = readonly string[];

const MAX_STEPS = 64;

/** Reads `a.b`, `a[0].b`, `$.a` and `['a.b']`. */
export function parseJsonPath(text: string): JsonPath {
  const rooted = text.replace(/^\$(?=[.[])/, '');
  const dotted = rooted === text && !text.startsWith('[') ? `.${text}` : rooted;
  const steps = [...dotted.matchAll(/\.([^.[\]*]+)|\[(?:(\d+)|'([^']*)'|"([^"]*)")\]/gy)];
  if (steps.map(([step]) => step).join('') !== dotted || steps.length > MAX_STEPS)
    throw new SyntaxError(`must be a path such as a.b, a[0].b or ['a.b'], not "${text}".`);
  return steps.map((step) => step[1] ?? step[2] ?? step[3] ?? step[4]);
}

/** A place on the way to the wanted values. After `find`, its value is the bytes from `start` to `end`. */
export class Place {
  /** INVALID if the text has no such value. */
  start = INVALID;
  end = 0;
  readonly name: string;
  readonly nameBytes: Uint8Array;
  readonly index: number;
  readonly children: Place[] = [];

  constructor(name: string) {
    this.name = name;
    this.nameBytes = Buffer.from(name);
    this.index = /^\d+$/.test(name) ? Number(name) : INVALID;
  }

  /** A string without its quotes and escapes, and anything else as it is written. */
  text(data: Buffer): string {
    const written = data.toString('utf8', this.start, this.end);
    if (data[this.start] !== QUOTE) return written;
    return written.includes('\\') ? JSON.parse(written) : written.slice(1, -1);
  }

  forget(): void {
    this.start = INVALID;
    for (let at = 0; at < this.children.length; at++) this.children[at].forget();
  }
}

function childNamed({ children }: Place, data: Uint8Array, start: number, end: number): Place | undefined {
  for (let child = 0; child < children.length; child++) {
    const { nameBytes } = children[child];
    if (nameBytes.length !== end - start) continue;
    let at = 0;
    while (at < nameBytes.length && nameBytes[at] === data[start + at]) at++;
    if (at === nameBytes.length) return children[child];
  }
  return undefined;
}

function childWithEscapes({ children }: Place, data: Buffer, start: number, end: number): Place | undefined {
  const name = JSON.parse(data.toString('utf8', start, end));
  return children.find((child) => child.name === name);
}

function childAt({ children }: Place, index: number): Place | undefined {
  return children.find((child) => child.index === index);
}

function visit(place: Place, data: Buffer, start: number, end: number): number {
  // Of a repeated name the last counts, with all that is in it.
  if (place.start !== INVALID) place.forget();
  const goesDeeper = place.children.length > 0 && (data[start] | 0x20) === OPEN_OBJECT;
  place.start = start;
  place.end = goesDeeper ? visitContents(place, data, start, end) : skipValue(data, start, end);
  return place.end;
}

function visitContents(place: Place, data: Buffer, start: number, end: number): number {
  const isObject = data[start] === OPEN_OBJECT;
  const closer = data[start] + TO_CLOSING;
  let at = skipBlanks(data, start + 1, end);
  if (data[at] === closer) return at + 1;
  for (let index = 0; ; index++) {
    let child: Place | undefined;
    if (isObject) {
      if (data[at] !== QUOTE) return INVALID;
      const stop = skipOrdinary(data, at + 1);
      const nameEnd = data[stop] === QUOTE ? stop + 1 : skipRestOfString(data, stop);
      if (nameEnd === INVALID) return INVALID;
      child =
        data[stop] === BACKSLASH ? childWithEscapes(place, data, at, nameEnd) : childNamed(place, data, at + 1, stop);
      at = skipColon(data, nameEnd, end);
      if (at === INVALID) return INVALID;
    } else child = childAt(place, index);
    at = child ? visit(child, data, at, end) : skipValue(data, at, end);
    if (at === INVALID) return INVALID;
    at = skipBlanks(data, at, end);
    if (data[at] !== COMMA) return data[at] === closer ? at + 1 : INVALID;
    at = skipBlanks(data, at + 1, end);
  }
}

export class JsonFinder {
  readonly #root = new Place('');

  /** Asks for the value at `path` from now on. */
  want(path: JsonPath): Place {
    return path.reduce(({ children }: Place, name) => {
      if (!children.some((child) => child.name === name)) children.push(new Place(name));
      return children.find((child) => child.name === name) as Place;
    }, this.#root);
  }

  /** Whether the bytes are valid JSON; only then do the places tell anything. `data[end]` must be a line feed. */
  find(data: Buffer, start: number, end: number): boolean {
    const hasBom = data[start] === 0xef && data[start + 1] === 0xbb && data[start + 2] === 0xbf;
    const after = visit(this.#root, data, skipBlanks(data, hasBom ? start + 3 : start, end), end);
    return after !== INVALID && skipBlanks(data, after, end) === end;
  }
}
