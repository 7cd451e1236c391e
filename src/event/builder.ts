import { ByteWriter, LINE_FEED, withRoom } from '../../native-free/bytes/index.ts';
import { Batch, type Headers, NO_HEADERS } from './batch.ts';
import { type Column, TextColumnBuilder } from './columns.ts';

export const MAX_COLUMNS = 64;

/** An event as a plugin or a test writes it. */
export interface EventInit {
  readonly headers?: Readonly<Headers>;
  readonly body: Uint8Array | string;
}

/** Builds batches event by event, reusing its memory: set an event's headers, then add its body. */
export class BatchBuilder {
  count = 0;
  #offsets: Uint32Array = new Uint32Array(256);
  readonly #columns = new Map<string, TextColumnBuilder>();
  #overflow: TextColumnBuilder | undefined;
  #overflowPairs: [string, string][] = [];
  readonly #spareColumns: TextColumnBuilder[] = [];

  /** Decoders may write a body to `bodies` in pieces and then call `endEvent`. */
  constructor(readonly bodies: ByteWriter = new ByteWriter()) {}

  /** The column of a header, for decoders that keep it at hand until `finish`; undefined once there are too many. */
  column(name: string): TextColumnBuilder | undefined {
    let column = this.#columns.get(name);
    if (!column && this.#columns.size < MAX_COLUMNS) {
      column = this.#spareColumns.pop() ?? new TextColumnBuilder();
      this.#columns.set(name, column);
    }
    return column;
  }

  /** Sets a header of the event that is added next. */
  setHeader(name: string, value: string): void {
    const column = this.column(name);
    if (column) column.set(this.count, value);
    else this.#overflowPairs.push([name, value]);
  }

  addBody(source: Uint8Array, start = 0, end = source.length): void {
    this.bodies.bytes(source, start, end);
    this.endEvent();
  }

  add({ headers, body }: EventInit): void {
    if (headers) for (const name of Object.keys(headers)) this.setHeader(name, headers[name]);
    if (typeof body === 'string') this.bodies.text(body);
    else this.bodies.bytes(body);
    this.endEvent();
  }

  endEvent(): void {
    if (this.#overflowPairs.length > 0) {
      this.#overflow ??= new TextColumnBuilder();
      this.#overflow.set(this.count, JSON.stringify(this.#overflowPairs));
      this.#overflowPairs = [];
    }
    this.bodies.byte(LINE_FEED);
    if (++this.count === this.#offsets.length) this.#offsets = withRoom(this.#offsets, this.count + 1);
    this.#offsets[this.count] = this.bodies.length;
  }

  /** For lines that were just written to `bodies`, with their line feeds. `ends` count from the first of them. */
  endEvents(ends: Uint32Array): void {
    const offsets = withRoom(this.#offsets, this.count + ends.length + 2);
    const base = offsets[this.count];
    for (let at = 0, index = this.count + 1; at < ends.length; ) offsets[index++] = base + ends[at++];
    this.#offsets = offsets;
    this.count += ends.length;
  }

  /** Returns the events so far and starts again. The batch is valid until the builder is next written to. */
  finish(): Batch {
    const { count } = this;
    const columns = new Map<string, Column>();
    for (const [name, column] of this.#columns) {
      columns.set(name, column.finish(count));
      column.reset();
      this.#spareColumns.push(column);
    }
    const overflow = this.#overflow?.finish(count);
    const headers = columns.size > 0 ? { shared: NO_HEADERS.shared, columns, overflow } : NO_HEADERS;
    const batch = new Batch(this.bodies.view(), this.#offsets.subarray(0, count + 1), headers);
    this.#columns.clear();
    this.#overflow = undefined;
    this.#overflowPairs = [];
    this.bodies.reset();
    this.count = 0;
    return batch;
  }
}

/** A batch that owns its memory. */
export function batchOf(events: Iterable<EventInit>): Batch {
  const builder = new BatchBuilder();
  for (const event of events) builder.add(event);
  return builder.finish();
}
