// Deflate (RFC 1951): the matches that compress.ts finds, in Huffman codes made for the block.
import { byteAt, setWord, wordAt } from './bytes';
import { findDeflateMatches, MATCH_BYTES } from './compress';

const END_OF_BLOCK: usize = 256;
const FIRST_LENGTH: usize = 257;
/** The three alphabets lie back to back: literals and lengths, distances, and the sizes of the codes of those two. */
const DISTANCES: usize = 286;
const SIZES: usize = DISTANCES + 30;
const SYMBOLS: usize = SIZES + 19;
/** With more matches than this, those whose offset has one of these bits are not counted: 48 of each 64. */
const SAMPLED_MATCHES: usize = 4096;
const SKIPPED_BITS: usize = 48 * MATCH_BYTES;
const SIZE_ORDER = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);
const COUNTS = memory.data(4 * 335, 4);
/** Each symbol's bits, and their number in the upper half. */
const CODES = memory.data(4 * 335, 4);
/** While a code is made: its symbols, the rarest first; and for each node of the tree, its weight and its parent. */
const LEAVES = memory.data(4 * 286, 4);
const WEIGHTS = memory.data(8 * 286, 4);
const PARENTS = memory.data(8 * 286, 4);
const NEXT_CODES = memory.data(4 * 17, 4);

/** The output, and fewer than 8 bits that are not yet a whole byte of it. */
let written: usize = 0;
let pending: u64 = 0;
let pendingBits: u64 = 0;

/** Up to 56 bits. */
function putBits(value: u64, size: u64): void {
  const bits = pending | (value << pendingBits);
  const total = pendingBits + size;
  store<u64>(written, bits);
  written += usize(total >> 3);
  pending = bits >> (total & 56);
  pendingBits = total & 7;
}

function putSymbol(symbol: usize): void {
  const code = wordAt(CODES, symbol);
  putBits(code & 0xffff, code >> 16);
}

function count(symbol: usize): void {
  setWord(COUNTS, symbol, wordAt(COUNTS, symbol) + 1);
}

/** Lengths and distances are a symbol for their top bits, and the others as they are. A length keeps 2, a distance 1. */
function extraBitsOf(value: usize, kept: usize): usize {
  return 31 - kept - clz(value | (1 << kept));
}

function symbolOf(value: usize, kept: usize): usize {
  const extraBits = inline.always(extraBitsOf(value, kept));
  return (extraBits << kept) + (value >> extraBits);
}

/** The bits of a length or a distance, and their number in the upper half. */
function codeOf(first: usize, value: usize, kept: usize): u64 {
  const code = wordAt(CODES, first + inline.always(symbolOf(value, kept)));
  const extraBits = inline.always(extraBitsOf(value, kept));
  const extra = value & ((1 << extraBits) - 1);
  return u64((code & 0xffff) | (extra << (code >> 16))) | (u64((code >> 16) + extraBits) << 32);
}

/** Lists the symbols that occur, and returns their number. Readers want a code of two at least. */
function sortLeaves(first: usize, end: usize): usize {
  let leaves: usize = 0;
  for (let symbol = first; symbol < end; symbol++) {
    const weight = wordAt(COUNTS, symbol);
    if (weight === 0 && leaves + (end - symbol) > 2) continue;
    let at = leaves++;
    for (; at > 0 && wordAt(WEIGHTS, at - 1) > weight; at--) {
      setWord(WEIGHTS, at, wordAt(WEIGHTS, at - 1));
      setWord(LEAVES, at, wordAt(LEAVES, at - 1));
    }
    setWord(WEIGHTS, at, weight);
    setWord(LEAVES, at, symbol);
  }
  return leaves;
}

/** Builds Huffman's tree, and replaces each node's parent with its depth. The first leaf is the deepest. */
function findDepths(leaves: usize): void {
  const root = (leaves - 1) << 1;
  for (let node = leaves, leaf: usize = 0, inner = leaves; node <= root; node++) {
    let weight: usize = 0;
    for (let side = 0; side < 2; side++) {
      const isLeaf = leaf < leaves && (inner === node || wordAt(WEIGHTS, leaf) <= wordAt(WEIGHTS, inner));
      const child = isLeaf ? leaf++ : inner++;
      weight += wordAt(WEIGHTS, child);
      setWord(PARENTS, child, node);
    }
    setWord(WEIGHTS, node, weight);
  }
  setWord(PARENTS, root, 0);
  for (let node = root; node-- > 0; ) setWord(PARENTS, node, wordAt(PARENTS, wordAt(PARENTS, node)) + 1);
}

function makeCode(first: usize, end: usize, maxBits: usize): void {
  const leaves = sortLeaves(first, end);
  // Weights that differ less make a flatter tree.
  for (findDepths(leaves); wordAt(PARENTS, 0) > maxBits; findDepths(leaves))
    for (let leaf: usize = 0; leaf < leaves; leaf++) setWord(WEIGHTS, leaf, (wordAt(WEIGHTS, leaf) >> 1) + 1);
  memory.fill(NEXT_CODES, 0, 4 * 17);
  for (let leaf: usize = 0; leaf < leaves; leaf++) {
    const size = wordAt(PARENTS, leaf);
    setWord(CODES, wordAt(LEAVES, leaf), size << 16);
    setWord(NEXT_CODES, size + 1, wordAt(NEXT_CODES, size + 1) + 1);
  }
  for (let size: usize = 1; size <= maxBits; size++)
    setWord(NEXT_CODES, size, (wordAt(NEXT_CODES, size - 1) + wordAt(NEXT_CODES, size)) << 1);
  for (let symbol = first; symbol < end; symbol++) {
    const size = wordAt(CODES, symbol) >> 16;
    const code = wordAt(NEXT_CODES, size);
    setWord(NEXT_CODES, size, code + 1);
    // A code is written from its top bit on.
    let reversed: usize = 0;
    for (let bit: usize = 0; bit < size; bit++) reversed = (reversed << 1) | ((code >> bit) & 1);
    setWord(CODES, symbol, (size << 16) | reversed);
  }
}

/** Of a long block it counts a sample, and then every symbol once more, since any of them may occur. */
function countSymbols(start: usize, matches: usize, matchesEnd: usize): void {
  const skipped: usize = matchesEnd - matches > SAMPLED_MATCHES * MATCH_BYTES ? SKIPPED_BITS : 0;
  for (let symbol: usize = 0; symbol < SYMBOLS; symbol++) setWord(COUNTS, symbol, usize(skipped > 0 && symbol < SIZES));
  for (let at = start, match = matches; match < matchesEnd; match += MATCH_BYTES) {
    const end = at + load<u32>(match);
    const length: usize = load<u16>(match, 4);
    if (((match - matches) & skipped) === 0) {
      for (; at < end; at++) inline.always(count(byteAt(at)));
      if (length === 0) break;
      inline.always(count(FIRST_LENGTH + inline.always(symbolOf(length - 3, 2))));
      inline.always(count(DISTANCES + inline.always(symbolOf(usize(load<u16>(match, 6)) - 1, 1))));
    }
    at = end + length;
  }
  count(END_OF_BLOCK);
}

function putCodes(): void {
  memory.fill(CODES, 0, 4 * SYMBOLS);
  makeCode(0, DISTANCES, 15);
  makeCode(DISTANCES, SIZES, 15);
  for (let symbol: usize = 0; symbol < SIZES; symbol++) count(SIZES + (wordAt(CODES, symbol) >> 16));
  makeCode(SIZES, SYMBOLS, 7);
  // Not the last block; with codes of its own; and each alphabet in full.
  putBits(0b100 | ((DISTANCES - 257) << 3) | ((SIZES - DISTANCES - 1) << 8) | ((SYMBOLS - SIZES - 4) << 13), 17);
  for (let at: usize = 0; at < SYMBOLS - SIZES; at++) putBits(wordAt(CODES, SIZES + byteAt(SIZE_ORDER + at)) >> 16, 3);
  for (let symbol: usize = 0; symbol < SIZES; symbol++) putSymbol(SIZES + (wordAt(CODES, symbol) >> 16));
}

/** As `putBits` would, but with its state in registers, and with three literals or a whole match in a step. */
function putSymbols(start: usize, matches: usize): void {
  let out = written;
  let bits = pending;
  let size = pendingBits;
  for (let at = start, match = matches; ; match += MATCH_BYTES) {
    const end = at + load<u32>(match);
    do {
      const a: u64 = select(wordAt(CODES, byteAt(at)), 0, at < end);
      const b: u64 = select(wordAt(CODES, byteAt(at + 1)), 0, at + 1 < end);
      const c: u64 = select(wordAt(CODES, byteAt(at + 2)), 0, at + 2 < end);
      bits |= ((a & 0xffff) | (((b & 0xffff) | ((c & 0xffff) << (b >> 16))) << (a >> 16))) << size;
      size += (a >> 16) + (b >> 16) + (c >> 16);
      store<u64>(out, bits);
      out += usize(size >> 3);
      bits >>= size & 56;
      size &= 7;
      at += 3;
    } while (at < end);
    const length: usize = load<u16>(match, 4);
    if (length === 0) break;
    const first = inline.always(codeOf(FIRST_LENGTH, length - 3, 2));
    const second = inline.always(codeOf(DISTANCES, usize(load<u16>(match, 6)) - 1, 1));
    bits |= (u64(u32(first)) | (u64(u32(second)) << (first >> 32))) << size;
    size += (first >> 32) + (second >> 32);
    store<u64>(out, bits);
    out += usize(size >> 3);
    bits >>= size & 56;
    size &= 7;
    at = end + length;
  }
  written = out;
  pending = bits;
  pendingBits = size;
  putSymbol(END_OF_BLOCK);
}

/**
 * Writes a block, and an empty stored one that ends it on a byte, so that another call's may follow. Returns the end.
 * `matches` is room for twice the input, and `MATCH_BYTES`.
 */
export function deflate(start: usize, end: usize, matches: usize, out: usize, isLast: bool): usize {
  countSymbols(start, matches, findDeflateMatches(start, end, matches));
  written = out;
  pending = 0;
  pendingBits = 0;
  putCodes();
  putSymbols(start, matches);
  putBits(u64(isLast), 3);
  putBits(0, -pendingBits & 7);
  putBits(0xffff0000, 32);
  return written;
}
