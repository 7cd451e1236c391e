// Numbers the distinct values of a column. Value `i` is `values + starts[i]` up to `values + starts[i + 1]`.
import { copy, setWord, wordAt } from './bytes';

/** Values that were made to share a hash cost no more than this many comparisons each. */
const MAX_COLLISIONS = 64;
const MIXER: u64 = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

/** The one to eight bytes at `at`, moved to the top of a word. */
function tailAt(at: usize, bytes: usize): u64 {
  return load<u64>(at) << (64 - 8 * bytes);
}

function hashOf(start: usize, bytes: usize): u64 {
  let hash: u64 = 0;
  let done: usize = 0;
  for (; done + 8 < bytes; done += 8) hash = rotl((hash ^ load<u64>(start + done)) * MIXER, 29);
  hash ^= inline.always(tailAt(start + done, bytes - done));
  return (hash ^ (hash >> 32)) * MIXER;
}

/** Values of different lengths differ in their first word, which holds the length. */
function areSame(first: usize, second: usize, bytes: usize): bool {
  let done: usize = 0;
  for (; done + 8 < bytes; done += 8) if (load<u64>(first + done) !== load<u64>(second + done)) return false;
  return inline.always(tailAt(first + done, bytes - done)) === inline.always(tailAt(second + done, bytes - done));
}

/**
 * Writes each value's number to `codes`, and the distinct values to `distinct`, in the order of their numbers. `addresses`
 * gets the address of each of those, and of their end. `table` has `2 ** bits` words. Returns how many there are, or 0
 * if they are more than `limit` or reach beyond `distinctEnd`.
 */
export function numberValues(
  values: usize,
  starts: usize,
  count: usize,
  limit: usize,
  table: usize,
  bits: u32,
  addresses: usize,
  distinct: usize,
  distinctEnd: usize,
  codes: usize,
): usize {
  const mask = (usize(1) << bits) - 1;
  memory.fill(table, 0, (mask + 1) << 2);
  let size: usize = 0;
  let free = distinct;
  for (let entry: usize = 0; entry < count; entry++) {
    const value = values + wordAt(starts, entry);
    const bytes = values + wordAt(starts, entry + 1) - value;
    // Most numbers take this way, which has no loops.
    const isWord = bytes === 8;
    const word = load<u64>(value);
    const hash = isWord ? (word ^ (word >> 32)) * MIXER : inline.always(hashOf(value, bytes));
    let slot = usize(hash >> (64 - bits));
    // A slot holds a code plus one.
    let found = wordAt(table, slot);
    for (let collisions = 0; found; found = wordAt(table, slot)) {
      const other = wordAt(addresses, found - 1);
      if (isWord ? load<u64>(other) === word : inline.always(areSame(value, other, bytes))) break;
      if (++collisions > MAX_COLLISIONS) return 0;
      slot = (slot + 1) & mask;
    }
    if (!found) {
      if (size === limit || bytes > distinctEnd - free) return 0;
      setWord(addresses, size, free);
      free = copy(free, value, bytes);
      found = ++size;
      setWord(table, slot, found);
    }
    setWord(codes, entry, found - 1);
  }
  setWord(addresses, size, free);
  return size;
}
