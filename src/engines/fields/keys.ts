// Chooses events by a key, which is a header or a field. A key is known by a hash, so a long one costs no memory.
import { ByteWriter, withRoom } from '../../../native-free/bytes/index.ts';
import { scrambled } from '../../../native-free/kernels/hash64.ts';
import { JsonFinder } from '../../../native-free/text/json/finder.ts';
import type { JsonPath } from '../../../native-free/text/json/path.ts';
import type { Scope, Setting } from '../../config/scope.ts';
import { setting } from '../../config/settings.ts';
import type { Context } from '../../contracts/context.ts';
import { FILTERED_COUNTER } from '../../contracts/interceptor.ts';
import { ABSENT, type Batch, TextColumn } from '../../event/index.ts';
import { pathSetting } from './settings.ts';

export interface Key {
  readonly header: string | undefined;
  readonly field: JsonPath | undefined;
}

/** For a batch, a function that gives the hash of an event's key; NaN if it has none. */
type Hasher = (batch: Batch) => (index: number) => number;

const NULL_INITIAL = 0x6e;

export const keySettings: Setting<Key> = setting.group({
  header: setting.string('header', { optional: true, doc: 'The header that is the key.' }),
  field: pathSetting('field', 'Or the field of a JSON body that is.'),
});

export function checkKey({ header, field }: Key, scope: Scope): void {
  if (header && field) scope.error('field', 'is set beside header, but only one of them can be the key.');
}

/** 52 bits. Agents must agree on it, so that each of them samples the same keys. */
function hashOf(data: Uint8Array, start = 0, end = data.length): number {
  let low = 0x811c9dc5 | 0;
  let high = end - start;
  for (let at = start; at < end; at++) {
    low = Math.imul(low ^ data[at], 0x01000193);
    high = (Math.imul(high, 0x5bd1e995) + data[at]) | 0;
  }
  return (scrambled(high) >>> 12) * 2 ** 32 + (scrambled(low) >>> 0);
}

const hashOfText = (text: string | undefined): number => (text === undefined ? Number.NaN : hashOf(Buffer.from(text)));

function headerHasher(name: string): Hasher {
  return (batch) => {
    const column = batch.column(name);
    const shared = hashOfText(batch.headers.shared.get(name));
    if (!column) return () => shared;
    if (!(column instanceof TextColumn)) return (index) => hashOfText(batch.header(index, name));
    const { codes, offsets, data } = column;
    return (index) =>
      codes[index] === ABSENT ? shared : hashOf(data, offsets[codes[index]], offsets[codes[index] + 1]);
  };
}

function fieldHasher(path: JsonPath): Hasher {
  const finder = new JsonFinder();
  const place = finder.want(path);
  return ({ data, offsets }) =>
    (index) => {
      const isFound = finder.find(data, offsets[index], offsets[index + 1] - 1) && place.start >= 0;
      if (!isFound || data[place.start] === NULL_INITIAL) return Number.NaN;
      const quotes = place.quotes(data);
      return place.hasEscapes(data)
        ? hashOfText(place.text(data))
        : hashOf(data, place.start + quotes, place.end - quotes);
    };
}

/** The events that are not kept are counted as filtered; with `letterReason` they become dead letters instead. */
export function keyFilter(
  { header, field }: Key,
  { meter, deadLetter }: Context,
  letterReason?: string,
): (batch: Batch, isKept: (hash: number) => boolean) => Batch {
  const hasher: Hasher = field ? fieldHasher(field) : header ? headerHasher(header) : () => () => Number.NaN;
  const filtered = meter.counter(FILTERED_COUNTER);
  const scratch = new ByteWriter(0);
  let kept: Uint32Array = new Uint32Array(0);
  return (batch, isKept) => {
    const hashAt = hasher(batch);
    const letters = [];
    let count = 0;
    kept = withRoom(kept, batch.count);
    for (let index = 0; index < batch.count; index++) {
      if (isKept(hashAt(index))) kept[count++] = index;
      else if (letterReason) letters.push({ event: batch.event(index), reason: letterReason });
    }
    if (letters.length > 0) deadLetter(letters);
    else filtered.add(batch.count - count);
    return batch.select(kept.subarray(0, count), scratch);
  };
}
