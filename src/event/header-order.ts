// The order in which Flume prints headers: that of Java's HashMap, which follows the size of the map's table.
import { javaHashCode } from '../../native-free/text/java-hash-code.ts';

/**
 * How Flume makes an event's map. A `new` one starts with 16 buckets, while a copy has only as many as it needs.
 * Names in one bucket keep the order of the original, which is a HashMap too or is in the order of arrival.
 */
export type MapOrigin = 'new' | 'copyOfHashMap' | 'copyOfArrivals';

const LOAD_FACTOR = 0.75;
const DEFAULT_BUCKETS = 16;

/** `String.hashCode`, with its upper half folded in. */
function hashOf(name: string): number {
  const hash = javaHashCode(name);
  return hash ^ (hash >>> 16);
}

const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(least));

/** Sorts `entries` as a map iterates that has `size` of them. */
export function inHashMapOrder<T extends { readonly name: string }>(
  entries: readonly T[],
  size: number,
  origin: MapOrigin,
): T[] {
  const grown = powerOfTwoFrom(Math.max(DEFAULT_BUCKETS, size / LOAD_FACTOR));
  const buckets = origin === 'new' ? grown : powerOfTwoFrom(Math.floor(size / LOAD_FACTOR + 1));
  const earlierBuckets = origin === 'copyOfHashMap' ? grown : 1;
  return entries
    .map((entry) => ({ entry, hash: hashOf(entry.name) }))
    .sort(
      ({ hash: a }, { hash: b }) =>
        (a & (buckets - 1)) - (b & (buckets - 1)) || (a & (earlierBuckets - 1)) - (b & (earlierBuckets - 1)),
    )
    .map(({ entry }) => entry);
}
