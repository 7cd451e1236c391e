import { NO_BYTES } from '../../native-free/bytes.ts';
import { Ring } from '../../native-free/ring/ring.ts';
import { TrackingProducer } from '../../native-free/ring/tracking-producer.ts';
import type { SourceCursor } from '../component/source.ts';
import type { ChannelLimits } from '../config/topology.ts';
import type { Batch } from '../event/batch.ts';
import { pack } from '../event/pack.ts';
import type { Counter, Meter } from '../observe/meter.ts';
import { BatchRecord, REPLAYABLE } from './batch-ring.ts';
import type { ChannelLink } from './plan.ts';

/** The note of a record on its way to a store. */
export type PutNote = [source: string, cursorKey?: string, cursorValue?: SourceCursor['value']];

/** One source's end of one channel. */
export class ChannelWriter {
  readonly name: string;
  readonly limits: ChannelLimits;
  readonly stored: boolean;
  readonly producer: TrackingProducer;
  readonly eventsPut: Counter;
  /** An optional channel that stayed full for its keep-alive. Nobody waits for it until it takes events again. */
  lagging = false;
  readonly #source: string;
  readonly #plainNote: Uint8Array;

  constructor({ node, puts }: ChannelLink, source: string, meter: Meter) {
    this.name = node.name;
    this.limits = node.limits;
    this.stored = node.stored;
    this.producer = new TrackingProducer(new Ring(puts));
    this.eventsPut = meter.counter(`EventPutCount.${node.name}`);
    this.#source = source;
    this.#plainNote = node.stored ? pack([source] satisfies PutNote) : NO_BYTES;
  }

  record(batch: Batch, cursor: SourceCursor | undefined): BatchRecord {
    if (!cursor) return new BatchRecord(batch, this.#plainNote);
    return new BatchRecord(batch, this.stored ? pack([this.#source, cursor.key, cursor.value]) : REPLAYABLE);
  }
}
