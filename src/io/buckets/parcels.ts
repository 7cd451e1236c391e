// Divides a take by bucket, with each bucket's bodies back to back.
import { ByteWriter } from '../../../native-free/byte-writer.ts';
import { copyBytes } from '../../../native-free/bytes.ts';
import type { Take } from '../../component/take.ts';
import { Batch } from '../../event/batch.ts';
import { Escapes, type Group } from '../escapes/index.ts';

/** Events of one batch that go to one bucket. */
export interface Parcel {
  readonly batch: Batch;
  /** The take's batch that they come from, and their places in it. */
  readonly origin: Batch;
  readonly indices: Uint32Array | number;
}

export interface Bucket {
  readonly text: string;
  readonly parcels: Parcel[];
}

export function sliceParcel({ batch, origin, indices }: Parcel, from: number, to: number): Parcel {
  return {
    batch: batch.slice(from, to),
    origin,
    indices: typeof indices === 'number' ? indices + from : indices.subarray(from, to),
  };
}

/** Visits each event by its place in the take. */
export function forEachEvent(parcels: readonly Parcel[], visit: (origin: Batch, index: number) => void): void {
  for (const { batch, origin, indices } of parcels) {
    for (let at = 0; at < batch.count; at++) visit(origin, typeof indices === 'number' ? indices + at : indices[at]);
  }
}

/** The same events in another order, appended to `scratch`, which has room for them twice. */
function reordered(batch: Batch, order: Uint32Array, scratch: ByteWriter): Batch {
  const { offsets, count } = batch;
  const lines = batch.lines();
  const { buffer } = scratch;
  // Bodies move much faster within private memory than out of shared memory, so they come over in one piece first.
  const shift = buffer.length - lines.length - offsets[0];
  copyBytes(lines, buffer, shift + offsets[0]);
  const moved = new Uint32Array(count + 1);
  let end = scratch.length;
  for (let at = 0; at < count; at++) {
    const from = offsets[order[at]];
    const to = offsets[order[at] + 1];
    buffer.copyWithin(end, from + shift, to + shift);
    moved[at] = end;
    end += to - from;
  }
  moved[count] = scratch.length = end;
  const { shared, columns, overflow } = batch.headers;
  const selected = new Map([...columns].map(([name, column]) => [name, column.select(order)]));
  return new Batch(buffer, moved, { shared, columns: selected, overflow: overflow?.select(order) });
}

/** The buckets by key. They are valid as long as the take is and `scratch` is left alone. */
export function divide(
  { batches }: Take,
  partition: (batch: Batch) => Group[],
  scratch: ByteWriter,
): Map<string, Bucket> {
  const partitions = batches.map((batch) => partition(batch));
  const sizes = batches.map((batch, at) => (partitions[at].length > 1 ? batch.bodyBytes + batch.count : 0));
  scratch.reset();
  scratch.reserve(sizes.reduce((sum, size) => sum + size, 0) + sizes.reduce((most, size) => Math.max(most, size), 0));

  const buckets = new Map<string, Bucket>();
  const add = ({ key, text }: Group, parcel: Parcel): void => {
    const bucket = buckets.get(key);
    if (bucket) bucket.parcels.push(parcel);
    else buckets.set(key, { text, parcels: [parcel] });
  };
  for (const [at, origin] of batches.entries()) {
    const groups = partitions[at];
    if (groups.length === 1) {
      add(groups[0], { batch: origin, origin, indices: 0 });
      continue;
    }
    const order = new Uint32Array(origin.count);
    const starts = [0];
    for (const { indices = order } of groups) {
      order.set(indices, starts[starts.length - 1]);
      starts.push(starts[starts.length - 1] + indices.length);
    }
    const sorted: Parcel = { batch: reordered(origin, order, scratch), origin, indices: order };
    for (const [place, group] of groups.entries()) add(group, sliceParcel(sorted, starts[place], starts[place + 1]));
  }
  return buckets;
}

/** A bucket for each combination of the headers' values. */
export async function divideByHeaders(take: Take, splitBy: readonly string[]): Promise<Map<string, Bucket>> {
  const escapes = await Escapes.compile('', { splitBy });
  return divide(take, (batch) => escapes.partition(batch), new ByteWriter(0));
}
