// For sources whose senders each bring a few events. A put costs more than a small request does, so the requests of
// one turn of the event loop make one put where the channels allow it. Each is still accepted or refused whole.
import { ChannelFullError, type SourceContext } from '../../contracts/source.ts';
import type { Batch } from '../../event/index.ts';
import { ABSENT, BatchBuilder, TextColumn } from '../../event/index.ts';

/** A request of this size is a put of its own: joining it with others would save no time. */
const ALONE_BYTES = 32 << 10;
const PUT_BYTES = 256 << 10;
/** Stands for an event's offset and header codes. */
const EVENT_BYTES = 64;

function sizeOf({ bodyBytes, count, headers: { columns, overflow } }: Batch): number {
  let bytes = bodyBytes + EVENT_BYTES * count + (overflow?.data.length ?? 0);
  for (const column of columns.values()) if (column instanceof TextColumn) bytes += column.data.length;
  return bytes;
}

function append(builder: BatchBuilder, batch: Batch): void {
  const { count, offsets, headers } = batch;
  const columns = [...headers.columns].map(([name, from]) => ({ from, to: builder.column(name) }));
  if (
    headers.shared.size > 0 ||
    headers.overflow ||
    !columns.every(({ from, to }) => to && from instanceof TextColumn)
  ) {
    for (const event of batch) builder.add(event);
    return;
  }
  for (const { from, to } of columns) {
    const { codes, offsets: entries, data } = from as TextColumn;
    for (let index = 0; index < count; index++) {
      const code = codes[index];
      if (code !== ABSENT) to?.setBytes(builder.count + index, data, entries[code], entries[code + 1]);
    }
  }
  const distance = builder.bodies.length - offsets[0];
  builder.bodies.bytes(batch.data, offsets[0], offsets[count]);
  for (let index = 1; index <= count; index++) {
    builder.bodies.length = offsets[index] + distance - 1;
    builder.endEvent();
  }
}

/** Why a request is refused at once, if it is. `heldBytes` wait outside the source's output. */
export function refusalOf(
  { output, stopping }: SourceContext,
  maxWaitingBytes: number,
  heldBytes = 0,
): string | undefined {
  if (stopping.aborted) return 'the source is stopping';
  const isFull = output.isCrowded || Math.max(output.waitingBytes, heldBytes) > maxWaitingBytes;
  return isFull ? 'the channel is full' : undefined;
}

export class OfferPool {
  readonly #builder = new BatchBuilder();
  #requests: { count: number; resolve(offer: Promise<void>): void }[] = [];
  #bytes = 0;

  /** With more than `maxWaitingBytes` waiting for room, further requests are refused at once. */
  constructor(
    private readonly context: SourceContext,
    private readonly maxWaitingBytes: number,
  ) {}

  /** As `Output.offer`. */
  offer(batch: Batch): Promise<void> {
    const { output } = this.context;
    const refusal = refusalOf(this.context, this.maxWaitingBytes);
    if (refusal) return Promise.reject(new ChannelFullError(refusal));
    const isAlone = sizeOf(batch) >= ALONE_BYTES;
    if (isAlone || this.#bytes >= PUT_BYTES) this.#flush();
    if (isAlone) return output.offer(batch);
    if (this.#requests.length === 0) setImmediate(() => this.#flush());
    append(this.#builder, batch);
    this.#bytes += sizeOf(batch);
    return new Promise((resolve) => this.#requests.push({ count: batch.count, resolve }));
  }

  #flush(): void {
    const { output } = this.context;
    const requests = this.#requests;
    if (requests.length === 0) return;
    this.#requests = [];
    this.#bytes = 0;
    const events = this.#builder.finish();
    const counts = requests.map(({ count }) => count);
    const together = output.offerTogether(events, counts);
    let from = 0;
    for (const { count, resolve } of requests) {
      resolve(together ?? output.offer(events.slice(from, from + count)));
      from += count;
    }
  }
}
