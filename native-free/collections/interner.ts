import { javaHashCode } from '../text/java-hash-code.ts';

const SLOT_BITS = 12;
/** V8 keeps a longer cut as a view, which would hold on to the whole text that it was cut from. */
const MAX_LENGTH = 12;

/**
 * Swaps a short string for an equal one that was seen lately. The fresh one then dies young, which is free, and a map
 * already knows the hash of the old one.
 */
export function interner(): (text: string | undefined) => string | undefined {
  const recent = new Array<string>(1 << SLOT_BITS).fill('');
  return (text) => {
    if (text === undefined || text.length > MAX_LENGTH) return text;
    // The low bits alone would give names such as h1 and h31 one slot.
    const slot = Math.imul(javaHashCode(text), 0x9e3779b1) >>> (32 - SLOT_BITS);
    if (recent[slot] !== text) recent[slot] = text;
    return recent[slot];
  };
}
