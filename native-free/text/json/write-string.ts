import type { ByteWriter } from '../../bytes/index.ts';
import { ASIDE_ADDRESS, ASIDE_BYTES, ownWorkspace } from '../../kernels/workspace.ts';

const [SPACE, QUOTE, BACKSLASH] = Buffer.from(' "\\');
/** Up to here, copying a text that needs no escapes costs less than a call of the kernel. */
const SHORT_BYTES = 24;
export const LONGEST_ESCAPE = 6;
/** This leaves room for a copy and for the result. */
const STRETCH_BYTES = ASIDE_BYTES / 8;
const ESCAPED = ASIDE_ADDRESS + STRETCH_BYTES;

function writeEscaped(out: ByteWriter, data: Uint8Array, start: number, end: number): void {
  const space = ownWorkspace();
  for (let from = start; from < end; from += STRETCH_BYTES) {
    const to = Math.min(end, from + STRETCH_BYTES);
    const base = space.placeAt(ASIDE_ADDRESS, data, from, to);
    const at = space.roomFor(out, LONGEST_ESCAPE * (to - from), ESCAPED);
    space.append(out, at, space.kernels.escapeJson(base + from, base + to, at));
  }
}

/** Appends a range of valid UTF-8 as a JSON string, with its quotes. */
export function writeJsonString(out: ByteWriter, data: Uint8Array, start: number, end: number): void {
  const target = out.reserve(SHORT_BYTES + 1);
  let to = out.length;
  let at = start;
  target[to++] = QUOTE;
  if (end - start <= SHORT_BYTES) {
    for (let byte = data[at]; at < end && byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH; byte = data[++at])
      target[to++] = byte;
  }
  out.length = to;
  if (at < end) writeEscaped(out, data, at, end);
  out.byte(QUOTE);
}
