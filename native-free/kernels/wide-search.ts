import { ASIDE_ADDRESS, ownWorkspace } from './workspace.ts';

/** Short, because a search for the end of each line copies this much unless the text lies in the workspace. */
const STRETCH_BYTES = 2048;

/**
 * Where a character of two or four bytes first stands at a multiple of its width from `from`; -1 if nowhere. In UTF-16
 * most high bytes are zero, and `Buffer.indexOf` would stop at each of them.
 */
export function indexOfWide(bytes: Buffer, character: Buffer, from: number): number {
  const space = ownWorkspace();
  const width = character.length;
  const wanted = character.readIntLE(0, width);
  for (let start = from; start < bytes.length; start += STRETCH_BYTES) {
    const end = Math.min(bytes.length, start + STRETCH_BYTES);
    const base = space.placeAt(ASIDE_ADDRESS, bytes, start, end);
    const at = space.kernels.findWide(base + start, base + end, wanted, width) - base;
    if (at + width <= end) return at;
  }
  return -1;
}
