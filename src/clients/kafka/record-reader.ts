// Kafka's record batches into our batches, with no object per event.
import { ByteReader } from '../../../native-free/bytes/index.ts';
import { crc32c } from '../../../native-free/kernels/checksums.ts';
import type { DeadLetter } from '../../contracts/context.ts';
import { messageOf } from '../../errors.ts';
import {
  type Batch,
  BatchBuilder,
  type NumberColumn,
  NumberColumnBuilder,
  TextColumnBuilder,
} from '../../event/index.ts';
import { AvroEventReader } from '../../formats/avro/event.ts';
import { type Codec, loadCodec } from './compression.ts';
import { At, Attribute, CODECS, MAGIC } from './record-layout.ts';
import { KEY_HEADER, type RecordFormat } from './record-writer.ts';
import { readInt64 } from './wire.ts';

/** Small enough to stay in the processor's cache between decoding and the copy into a ring. */
const CHUNK_BYTES = 256 << 10;
const ABORT_MARKER = 0;

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
}

/** Consecutive records of one partition. Its memory is valid until the reader goes on. */
export interface Chunk {
  readonly batch: Batch;
  readonly offsets: NumberColumn;
  readonly timestamps: NumberColumn;
  /** Where reading resumes. It may lie past offsets that hold no event. */
  readonly nextOffset: number;
  /** Values that should have been Flume's Avro event and were not. */
  readonly unreadable: readonly DeadLetter[];
}

/** The whole record batches of a fetched partition. A broker may cut the last one short. */
export function splitBatches(records: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let at = 0; at + At.magic < records.length; ) {
    const end = at + At.leaderEpoch + records.readInt32BE(at + At.length);
    if (end > records.length) break;
    const where = `the batch at offset ${readInt64(records, at)}`;
    const format = records[at + At.magic];
    if (format !== MAGIC) throw new Error(`${where} has message format ${format}; format 2 (Kafka 0.11) is needed`);
    if (end - at < At.records) throw new Error(`${where} is damaged`);
    batches.push(records.subarray(at, end));
    at = end;
  }
  return batches;
}

export const firstOffsetOf = (batch: Buffer): number => readInt64(batch, At.baseOffset);

export function offsetAfter(batch: Buffer): number {
  return firstOffsetOf(batch) + batch.readInt32BE(At.lastOffsetDelta) + 1;
}

/** That of the leader that wrote the batch. */
export const epochOf = (batch: Buffer): number => batch.readInt32BE(At.leaderEpoch);

/** Tells, batch by batch in order, which belong to aborted transactions or only mark a transaction's end. */
function transactionFilter(aborted: readonly AbortedTransaction[]): (batch: Buffer) => boolean {
  const waiting = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<number>();
  return (batch) => {
    const attributes = batch.readInt16BE(At.attributes);
    if (!(attributes & (Attribute.transactional | Attribute.control))) return false;
    while ((waiting.at(-1)?.firstOffset ?? Number.POSITIVE_INFINITY) < offsetAfter(batch)) {
      aborting.add((waiting.pop() as AbortedTransaction).producerId);
    }
    const producerId = readInt64(batch, At.producerId);
    if (!(attributes & Attribute.control)) return aborting.has(producerId);
    if (batch.readInt32BE(At.count) > 0 && markerType(batch) === ABORT_MARKER) aborting.delete(producerId);
    return true;
  };
}

/** The key of a control record is a version and a type. */
function markerType(batch: Buffer): number {
  const reader = new ByteReader(batch, At.records);
  for (const _ of ['length', 'attributes', 'timestamp', 'offset', 'key length']) reader.varint();
  return reader.int32() & 0xffff;
}

export class RecordReader {
  readonly #checksCrcs: boolean;
  readonly #codecs: Codec[] = [];
  readonly #builder = new BatchBuilder();
  readonly #avro: AvroEventReader | undefined;
  readonly #offsets = new NumberColumnBuilder();
  readonly #timestamps = new NumberColumnBuilder();
  readonly #keys = new TextColumnBuilder();
  #hasKeys = false;
  readonly #headers: { ours: string; theirs: Buffer; values: TextColumnBuilder }[];
  #unreadable: DeadLetter[] = [];

  constructor({ asFlumeEvent, headerNames = new Map() }: RecordFormat, checksCrcs: boolean) {
    this.#checksCrcs = checksCrcs;
    this.#avro = asFlumeEvent ? new AvroEventReader(this.#builder) : undefined;
    this.#headers = [...headerNames].map(([ours, theirs]) => ({
      ours,
      theirs: Buffer.from(theirs),
      values: new TextColumnBuilder(),
    }));
  }

  /** The records from `firstOffset` on. One call at a time. */
  async *read(
    batches: readonly Buffer[],
    firstOffset: number,
    aborted: readonly AbortedTransaction[],
  ): AsyncGenerator<Chunk> {
    const isSkipped = transactionFilter(aborted);
    let nextOffset = firstOffset;
    for (const batch of batches) {
      const { count } = this.#builder;
      try {
        if (this.#checksCrcs && crc32c(batch.subarray(At.attributes)) !== batch.readUInt32BE(At.crc)) {
          throw new Error('its checksum is wrong');
        }
        const id = batch[At.attributes + 1] & Attribute.codec;
        if (id >= CODECS.length) throw new Error(`its codec (${id}) is unknown`);
        this.#codecs[id] ??= await loadCodec(CODECS[id]);
        if (!isSkipped(batch)) this.#addRecords(batch, this.#codecs[id], firstOffset);
      } catch (error) {
        const sound = this.#finish(nextOffset);
        yield { ...sound, batch: sound.batch.slice(0, count) };
        throw new Error(`the batch at offset ${firstOffsetOf(batch)} cannot be read: ${messageOf(error)}`);
      }
      nextOffset = Math.max(nextOffset, offsetAfter(batch));
      if (this.#builder.bodies.length >= CHUNK_BYTES || batch === batches.at(-1)) yield this.#finish(nextOffset);
    }
  }

  #addRecords(batch: Buffer, codec: Codec, firstOffset: number): void {
    const builder = this.#builder;
    const bytes = codec.decompress(batch.subarray(At.records));
    const reader = new ByteReader(bytes);
    const baseOffset = firstOffsetOf(batch);
    const hasAppendTime = (batch[At.attributes + 1] & Attribute.logAppendTime) !== 0;
    const baseTimestamp = readInt64(batch, hasAppendTime ? At.maxTimestamp : At.baseTimestamp);
    for (let left = batch.readInt32BE(At.count); left > 0; left--) {
      const end = reader.zigzag() + reader.at;
      reader.byte();
      const delay = reader.zigzag();
      const offset = baseOffset + reader.zigzag();
      const keyLength = reader.zigzag();
      const keyStart = reader.skip(Math.max(0, keyLength));
      const valueStart = reader.skip(Math.max(0, reader.zigzag()));
      const index = builder.count;
      if (offset >= firstOffset && this.#addValue(bytes, valueStart, reader.at, offset)) {
        this.#offsets.set(index, offset);
        this.#timestamps.set(index, hasAppendTime ? baseTimestamp : baseTimestamp + delay);
        if (keyLength >= 0) {
          this.#keys.setBytes(index, bytes, keyStart, keyStart + keyLength);
          this.#hasKeys = true;
        }
        if (this.#headers.length > 0) this.#addHeaders(reader, index);
      }
      reader.skip(end - reader.at);
    }
  }

  #addValue(bytes: Buffer, start: number, end: number, offset: number): boolean {
    if (!this.#avro) {
      this.#builder.addBody(bytes, start, end);
      return true;
    }
    try {
      this.#avro.read(bytes, start, end);
      return true;
    } catch (error) {
      const event = { headers: { offset: String(offset) }, body: bytes.subarray(start, end) };
      this.#unreadable.push({ event, reason: messageOf(error) });
      return false;
    }
  }

  #addHeaders(reader: ByteReader, index: number): void {
    const { bytes } = reader;
    for (let left = reader.zigzag(); left > 0; left--) {
      const nameStart = reader.skip(reader.zigzag());
      const nameEnd = reader.at;
      const length = reader.zigzag();
      if (length < 0) continue;
      const start = reader.skip(length);
      for (const { theirs, values } of this.#headers) {
        if (theirs.compare(bytes, nameStart, nameEnd) === 0) values.setBytes(index, bytes, start, reader.at);
      }
    }
  }

  #finish(nextOffset: number): Chunk {
    let batch = this.#builder.finish();
    const { count } = batch;
    for (const { ours, values } of this.#headers) batch = batch.withColumn(ours, values.finish(count));
    if (this.#hasKeys) batch = batch.withColumn(KEY_HEADER, this.#keys.finish(count));
    const [offsets, timestamps] = [this.#offsets.finish(count), this.#timestamps.finish(count)];
    const chunk = { batch, offsets, timestamps, nextOffset, unreadable: this.#unreadable };
    for (const column of [this.#offsets, this.#timestamps, this.#keys]) column.reset();
    for (const { values } of this.#headers) values.reset();
    this.#hasKeys = false;
    this.#unreadable = [];
    return chunk;
  }
}
