// Batches as one export request in protobuf. Neighbours with the same resource and scope are grouped, so order is kept.
import { sum } from '../../../native-free/collections/lists.ts';
import { type Batch, type Column, NumberColumn } from '../../event/index.ts';
import { HEADER, isOriginHeader } from './headers.ts';
import { encodeResource, encodeScope, type HeaderMap } from './origins.ts';
import { encodeRecords } from './record-writer.ts';
import { TAG } from './schema.ts';
import { WireWriter } from './wire.ts';

/** Enough for the length of a group from 16 KiB to 2 MiB, which then need not be moved. */
const GROUP_WIDTH = 3;
const SPARE_BYTES = 1024;
const MAX_KEPT_ORIGINS = 256;

interface Origin {
  readonly resource: Buffer;
  readonly scope: Buffer;
  /** Whether its events came as records. */
  readonly hasRecords: boolean;
}

/** A batch with an overflow column, as one for each event. */
function withoutOverflow(batch: Batch): Batch[] {
  if (!batch.headers.overflow) return [batch];
  return Array.from({ length: batch.count }, (_, index) =>
    batch.slice(index, index + 1).withHeaders({
      shared: new Map(Object.entries(batch.headersOf(index))),
      columns: new Map(),
    }),
  );
}

/** Keeps a ResourceLogs and a ScopeLogs open. */
class Groups {
  #origin: Origin | undefined;
  #resourceStart = 0;
  #scopeStart = 0;

  constructor(private readonly out: WireWriter) {}

  enter(origin: Origin): void {
    const { out } = this;
    const isSameResource = this.#origin?.resource.equals(origin.resource);
    if (isSameResource && this.#origin?.scope.equals(origin.scope)) return;
    if (isSameResource) out.close(this.#scopeStart, GROUP_WIDTH);
    else {
      this.close();
      this.#resourceStart = out.open(TAG.resourceLogs, GROUP_WIDTH);
      out.bytes(origin.resource);
    }
    this.#scopeStart = out.open(TAG.member, GROUP_WIDTH);
    out.bytes(origin.scope);
    this.#origin = origin;
  }

  close(): void {
    if (!this.#origin) return;
    this.out.close(this.#scopeStart, GROUP_WIDTH);
    this.out.close(this.#resourceStart, GROUP_WIDTH);
  }
}

export class RequestEncoder {
  readonly #origins = new Map<string, Origin>();
  /** What records took beside their bodies in the last request, from which the next one's memory is sized. */
  #recordBytes = 64;
  /** Those that are free, and those whose requests are under way. */
  readonly #writers: WireWriter[] = [];
  readonly #lent = new WeakMap<Uint8Array, WireWriter>();
  readonly #eventResource: HeaderMap;

  /** Each resource gets the attributes of `resource` that it lacks. Events that did not come as records also get a service. */
  constructor(
    private readonly resource: HeaderMap,
    serviceName: string,
  ) {
    this.#eventResource = new Map([['service.name', serviceName], ...resource]);
  }

  encode(batches: readonly Batch[], nowMs: number): Buffer {
    const [count, bodyBytes] = [sum(batches, (batch) => batch.count), sum(batches, (batch) => batch.bodyBytes)];
    const out = this.#writers.pop() ?? new WireWriter(0);
    out.reserve(bodyBytes + count * this.#recordBytes + SPARE_BYTES);
    const groups = new Groups(out);
    for (const batch of batches.flatMap(withoutOverflow)) {
      const { shared, columns } = batch.headers;
      const names = [...new Set([...shared.keys(), ...columns.keys()])].filter(isOriginHeader);
      const starts = startsOfRuns(
        batch.count,
        names.flatMap((name) => columns.get(name) ?? []),
      );
      const runs = starts.map((from, at) => ({
        from,
        to: starts[at + 1] ?? batch.count,
        origin: this.#originOf(batch, from, names),
      }));
      for (const [at, records] of encodeRecords(batch, runs, nowMs).entries()) {
        groups.enter(runs[at].origin);
        out.bytes(records);
      }
    }
    groups.close();
    this.#recordBytes = Math.min(SPARE_BYTES, 8 + Math.ceil(Math.max(0, out.length - bodyBytes) / (count || 1)));
    const request = out.view();
    this.#lent.set(request, out);
    return request;
  }

  /** Lets a later request use the memory of this one. Fresh memory costs more than the encoding does. */
  recycle(request: Uint8Array): void {
    const out = this.#lent.get(request);
    if (!out) return;
    this.#lent.delete(request);
    out.reset();
    this.#writers.push(out);
  }

  #originOf(batch: Batch, index: number, names: readonly string[]): Origin {
    const pairs = names.flatMap((name): [string, string][] => {
      const value = batch.header(index, name);
      return value === undefined ? [] : [[name, value]];
    });
    const key = JSON.stringify(pairs);
    let origin = this.#origins.get(key);
    if (!origin) {
      const headers = new Map(pairs);
      const hasRecords = headers.has(HEADER.resource);
      const defaults = hasRecords ? this.resource : this.#eventResource;
      origin = { resource: encodeResource(headers, defaults), scope: encodeScope(headers), hasRecords };
      if (this.#origins.size === MAX_KEPT_ORIGINS) this.#origins.clear();
      this.#origins.set(key, origin);
    }
    return origin;
  }
}

/** The first event, and each for which one of the columns may have another value than for the one before it. */
function startsOfRuns(count: number, columns: readonly Column[]): number[] {
  const starts = new Set(count > 0 ? [0] : []);
  for (const column of columns) {
    const values = column instanceof NumberColumn ? column.values : column.codes;
    for (let index = 1; index < count; index++) if (!Object.is(values[index], values[index - 1])) starts.add(index);
  }
  return [...starts].sort((a, b) => a - b);
}
