import { type Claim, Consumer } from '../../native-free/ring/consumer.ts';
import { Ring } from '../../native-free/ring/ring.ts';
import { TrackingProducer } from '../../native-free/ring/tracking-producer.ts';
import type { DeliveredRange } from '../component/channel.ts';
import { EMPTY_BATCH } from '../event/batch.ts';
import { type Packable, pack, unpack } from '../event/pack.ts';
import { BatchRecord, publishWhenRoom } from './batch-ring.ts';
import type { ChannelLink } from './plan.ts';

/** One sink's end of its channel. Behind a store, each commit also travels there through a ring of its own. */
export class ChannelReader {
  readonly consumer: Consumer;
  readonly #commits: TrackingProducer | undefined;
  readonly #sink: string;

  constructor({ takes, commits }: ChannelLink, sink: string) {
    this.consumer = new Consumer(new Ring(takes));
    this.#commits = commits && new TrackingProducer(new Ring(commits));
    this.#sink = sink;
  }

  async commit(claims: readonly Claim[], cursor: Packable | undefined): Promise<void> {
    if (this.#commits) {
      const ranges = claims.map(({ record, from, to }): DeliveredRange => [unpack(record.note), from, to]);
      await this.#tellStore(this.#commits, ranges, cursor);
    }
    this.consumer.commit(claims);
  }

  async saveCursor(cursor: Packable): Promise<void> {
    if (this.#commits) await this.#commits.whenDone(await this.#tellStore(this.#commits, [], cursor));
  }

  close(): void {
    this.consumer.close();
    this.#commits?.close();
  }

  #tellStore(commits: TrackingProducer, ranges: DeliveredRange[], cursor: Packable | undefined): Promise<number> {
    const record = new BatchRecord(EMPTY_BATCH, pack({ sink: this.#sink, cursor, ranges }));
    return publishWhenRoom(commits, record) as Promise<number>;
  }
}
