// Where each event's document goes: its index and its id.
import { randomFillSync } from 'node:crypto';
import { JsonFinder } from '../../../../native-free/text/json/finder.ts';
import type { JsonPath } from '../../../../native-free/text/json/path.ts';
import { Refusal } from '../../../engines/batched-request/outbox.ts';
import type { Batch } from '../../../event/index.ts';
import type { IndexNamer } from './index-names.ts';

const SERIAL_BYTES = 3;
const IDS_PER_PREFIX = 256 ** SERIAL_BYTES;
/** A multiple of 3, so that many ids can be turned into base 64 in one call. */
const ID_BYTES = 15;
const ID_CHARACTERS = (ID_BYTES / 3) * 4;
const IDS_AT_ONCE = 256;
const MAX_ID_BYTES = 512;

/** It is kept for a retry, and may then go to an equal event. So an id that is one event's own is not part of it. */
export interface Address {
  readonly indexName: string;
  /** From `idField`, as a JSON string. */
  readonly givenId: string | undefined;
  /** Unless the channel numbers its events. */
  readonly madeId: string | undefined;
}

/** Servers store an id that is base 64 as its bytes. These ascend, which Lucene finds to be new faster than random ones. */
export function documentIds(): () => string {
  const [first, run] = [Buffer.alloc(ID_BYTES), Buffer.alloc(IDS_AT_ONCE * ID_BYTES)];
  let text = '';
  let serial = 0;
  return () => {
    const at = serial % IDS_AT_ONCE;
    if (serial === 0) randomFillSync(first);
    if (at === 0) {
      first.writeUIntBE(serial, ID_BYTES - SERIAL_BYTES, SERIAL_BYTES);
      run.fill(first);
      for (let last = 0; last < IDS_AT_ONCE; last++) run[(last + 1) * ID_BYTES - 1] = last;
      text = run.toString('base64url');
    }
    serial = (serial + 1) % IDS_PER_PREFIX;
    return text.slice(at * ID_CHARACTERS, (at + 1) * ID_CHARACTERS);
  };
}

function idReader(path: JsonPath): (batch: Batch, index: number) => string | undefined {
  const finder = new JsonFinder();
  const place = finder.want(path);
  return ({ data, offsets }, index) => {
    if (!finder.find(data, offsets[index], offsets[index + 1] - 1) || place.start < 0) return undefined;
    const [id, isString] = [place.text(data), place.quotes(data) > 0];
    if (id === '' || (!isString && id === 'null')) return undefined;
    if (!isString && /^[[{]/.test(id)) throw new Refusal('The value of idField is an object or an array.');
    // The server would refuse the whole request.
    if (Buffer.byteLength(id) > MAX_ID_BYTES) throw new Refusal(`The id is longer than ${MAX_ID_BYTES} bytes.`);
    // Ids that differ only there would be stored alike, and replace each other.
    if (/\p{Surrogate}|\ufffd/u.test(id)) throw new Refusal('The id is not valid Unicode.');
    return JSON.stringify(id);
  };
}

export type Addresser = (batch: Batch, index: number, nowMs: number, isNumbered: boolean) => Address;

export function addresser(nameOf: IndexNamer, idField: JsonPath | undefined): Addresser {
  const idOf = idField && idReader(idField);
  const nextId = documentIds();
  return (batch, index, nowMs, isNumbered) => {
    const indexName = nameOf(batch, index, nowMs);
    if (!indexName) throw new Refusal('The name of the index is empty for this event.');
    const givenId = idOf?.(batch, index);
    return { indexName, givenId, madeId: givenId || isNumbered ? undefined : nextId() };
  };
}
