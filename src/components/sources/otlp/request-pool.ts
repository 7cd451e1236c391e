// A batch costs the source and each sink about as much as a few hundred records do. So the requests that arrive in one
// turn of the event loop become one batch. Each is still accepted or refused whole.
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { ChannelFullError } from '../../../contracts/source.ts';
import type { DividedOffers } from '../../../engines/listening/divided-offers.ts';
import { messageOf } from '../../../errors.ts';
import type { Batch } from '../../../event/index.ts';
import { RecordDecoder } from '../../../formats/otlp/record-decoder.ts';

const MAX_POOLED_BYTES = 512 << 10;

interface Request {
  readonly protobuf: Buffer;
  /** As it was sent. */
  readonly body: Buffer;
  resolve(stored: Promise<void>): void;
}

/** After any status but 503, a sender would drop its records. */
function failForNow(error: unknown): never {
  throw new ChannelFullError(messageOf(error));
}

export class RequestPool {
  readonly #decoder = new RecordDecoder();
  #requests: Request[] = [];
  #bytes = 0;

  constructor(private readonly offers: DividedOffers) {}

  /** Rejects with what the decoder throws, or with a `ChannelFullError`. */
  store(protobuf: Buffer, body: Buffer): Promise<void> {
    if (this.#bytes + protobuf.length > MAX_POOLED_BYTES) this.#flush();
    if (protobuf.length > MAX_POOLED_BYTES) return this.#storeAlone(protobuf, body);
    if (this.#requests.length === 0) setImmediate(() => this.#flush());
    this.#bytes += protobuf.length;
    return new Promise((resolve) => this.#requests.push({ protobuf, body, resolve }));
  }

  #flush(): void {
    const requests = this.#requests;
    this.#requests = [];
    this.#bytes = 0;
    const protobufs = requests.map(({ protobuf }) => protobuf);
    // If that fails, or leaves some headers without a column, each request does better on its own.
    const joined = requests.length > 1 && attempt(() => this.#decoder.decodeTogether(protobufs, Date.now()));
    if (!joined || joined.batch.headers.overflow || joined.counts.includes(0)) {
      for (const { protobuf, body, resolve } of requests) resolve(this.#storeAlone(protobuf, body));
      return;
    }
    const { batch, counts } = joined;
    const together = this.offers.offerTogether(batch, counts)?.catch(failForNow);
    let from = 0;
    for (const [at, { body, resolve }] of requests.entries()) {
      resolve(together ?? this.#offer(batch.slice(from, from + counts[at]), body));
      from += counts[at];
    }
  }

  async #storeAlone(protobuf: Buffer, body: Buffer): Promise<void> {
    const batch = this.#decoder.decode(protobuf, Date.now());
    if (batch.count > 0) await this.#offer(batch, body);
  }

  #offer(batch: Batch, body: Buffer): Promise<void> {
    return this.offers.offer(batch, body).catch(failForNow);
  }
}
