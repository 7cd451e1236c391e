// For senders whose requests are often larger than `transactionCapacity`, and who could only send them again.

import { createHash } from 'node:crypto';
import { ChannelFullError, type SourceContext } from '../../contracts/source.ts';
import { type Batch, decodeBatch, encodeBatch } from '../../event/index.ts';
import { refusalOf } from './offer-pool.ts';

const MAX_REMEMBERED = 1024;

const digestOf = (request: Uint8Array): string => createHash('sha256').update(request).digest('base64');

/**
 * A request enters whole where there is room, and otherwise in parts. If the channel then stays full, the request is
 * refused, and the parts that it has stored are left out when the same bytes come again.
 */
export class DividedOffers {
  /** For each request that was refused halfway, the oldest first: how many of its events are stored. */
  readonly #unfinished: { digest: string; stored: number }[] = [];
  #heldBytes = 0;

  /** With more than `maxWaitingBytes` waiting for room, further requests are refused at once. */
  constructor(
    private readonly context: SourceContext,
    private readonly partEvents: number,
    private readonly maxWaitingBytes: number,
  ) {}

  /** As `Output.offer`. `request` is what the batch was made from. */
  async offer(batch: Batch, request: Uint8Array): Promise<void> {
    const { output } = this.context;
    const refusal = refusalOf(this.context, this.maxWaitingBytes, this.#heldBytes);
    if (refusal) throw new ChannelFullError(refusal);
    if (batch.count <= this.partEvents) return output.offer(batch);
    const stored = this.#claimStored(request);
    const rest = batch.slice(stored);
    const counts: number[] = [];
    for (let left = rest.count; left > 0; left -= this.partEvents) counts.push(Math.min(left, this.partEvents));
    return output.offerTogether(rest, counts) ?? this.#offerParts(encodeBatch(batch), stored, request);
  }

  /** As `Output.offerTogether`, for several requests. */
  offerTogether(batch: Batch, counts: readonly number[]): Promise<void> | undefined {
    return refusalOf(this.context, this.maxWaitingBytes, this.#heldBytes)
      ? undefined
      : this.context.output.offerTogether(batch, counts);
  }

  #claimStored(request: Uint8Array): number {
    if (this.#unfinished.length === 0) return 0;
    const digest = digestOf(request);
    const at = this.#unfinished.findIndex((entry) => entry.digest === digest);
    return at < 0 ? 0 : this.#unfinished.splice(at, 1)[0].stored;
  }

  async #offerParts(encoded: Buffer, from: number, request: Uint8Array): Promise<void> {
    const batch = decodeBatch(encoded);
    let stored = from;
    this.#heldBytes += encoded.length + request.length;
    try {
      for (; stored < batch.count; stored += this.partEvents)
        await this.context.output.offer(batch.slice(stored, Math.min(batch.count, stored + this.partEvents)));
    } catch (error) {
      if (stored > 0 && this.#unfinished.push({ digest: digestOf(request), stored }) > MAX_REMEMBERED)
        this.#unfinished.shift();
      throw error;
    } finally {
      this.#heldBytes -= encoded.length + request.length;
    }
  }
}
