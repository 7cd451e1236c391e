// STOMP's frames. @stomp/stompjs trims header values, unescapes C:\new wrongly, and keeps a body as an array of numbers.
import { CARRIAGE_RETURN, LINE_FEED } from '../../../../native-free/bytes/index.ts';
import { MAX_RECORD_BYTES } from '../../../../native-free/ring/layout.ts';

export interface Frame {
  readonly command: string;
  readonly headers: ReadonlyMap<string, string>;
  readonly body: Buffer;
}

const NUL = 0;
const MAX_HEAD_BYTES = 1 << 20;
const MEANINGS: Record<string, string> = { n: '\n', r: '\r', c: ':', '\\': '\\' };
const ESCAPES = Object.fromEntries(Object.entries(MEANINGS).map(([letter, meaning]) => [meaning, `\\${letter}`]));

const unescaped = (text: string): string =>
  text.includes('\\') ? text.replace(/\\([nrc\\])/g, (_, letter) => MEANINGS[letter]) : text;

/** A frame without a body. Headers that are undefined are left out. */
export function frameOf(command: string, headers: Record<string, string | undefined>): string {
  let frame = `${command}\n`;
  for (const [name, value] of Object.entries(headers)) {
    if (value === undefined) continue;
    frame += `${name}:${command === 'CONNECT' ? value : value.replace(/[\n\r:\\]/g, (mark) => ESCAPES[mark])}\n`;
  }
  return `${frame}\n\0`;
}

function parseHead(text: string): Omit<Frame, 'body'> {
  const [command, ...lines] = text.split(/\r?\n/);
  const headers = new Map<string, string>();
  for (const line of lines) {
    const colon = line.indexOf(':');
    if (colon < 0) continue;
    const name = unescaped(line.slice(0, colon));
    // Of two headers with one name, the first counts.
    if (!headers.has(name)) headers.set(name, unescaped(line.slice(colon + 1)));
  }
  return { command, headers };
}

/** Where the blank line after the headers ends, or 0 if it has not come yet. */
function endOfHead(bytes: Buffer, start: number): number {
  for (let at = bytes.indexOf(LINE_FEED, start) + 1; at > 0; at = bytes.indexOf(LINE_FEED, at) + 1) {
    if (bytes[at] === LINE_FEED) return at + 1;
    if (bytes[at] === CARRIAGE_RETURN && bytes[at + 1] === LINE_FEED) return at + 2;
  }
  return 0;
}

export class FrameReader {
  /** What has come of the next frame's head, or of its body once there is a `head`. */
  #parts: Buffer[] = [];
  #partBytes = 0;
  #head: Omit<Frame, 'body'> | undefined;

  /** The frames that `chunk` completes. Throws if it is not STOMP. */
  *read(chunk: Buffer): Generator<Frame> {
    const bytes = this.#head ? chunk : this.#joinedWith(chunk);
    let at = 0;
    while (at < bytes.length) {
      if (!this.#head) {
        // Line ends between frames are heartbeats.
        while (bytes[at] === LINE_FEED || bytes[at] === CARRIAGE_RETURN) at++;
        const end = endOfHead(bytes, at);
        if (end === 0) break;
        this.#head = parseHead(bytes.toString('utf8', at, end));
        at = end;
      }
      const { command, headers } = this.#head;
      const length = headers.get('content-length');
      const end = length === undefined ? bytes.indexOf(NUL, at) : at + Number(length) - this.#partBytes;
      if (end === -1 || end >= bytes.length) break;
      if (end < at || bytes[end] !== NUL)
        throw new Error('the answer is not STOMP: a frame has a wrong content-length');
      this.#head = undefined;
      yield { command, headers, body: this.#joinedWith(bytes.subarray(at, end)) };
      at = end + 1;
    }
    if (at === bytes.length) return;
    this.#parts.push(bytes.subarray(at));
    this.#partBytes += bytes.length - at;
    const limit = this.#head ? MAX_RECORD_BYTES : MAX_HEAD_BYTES;
    if (this.#partBytes > limit)
      throw new Error(`a frame has more than ${limit >> 20} MiB of ${this.#head ? 'body' : 'headers'}`);
  }

  #joinedWith(last: Buffer): Buffer {
    if (this.#parts.length === 0) return last;
    this.#partBytes = 0;
    return Buffer.concat([...this.#parts.splice(0), last]);
  }
}
