// Sends one request, and finds the events at fault if it is refused.
import { halvesOf } from '../../../native-free/collections/spans.ts';
import { crc32c } from '../../../native-free/kernels/checksums.ts';
import type { Destination, LeaveOut, Verdict } from './destination.ts';
import { gzipBody } from './gzip.ts';
import type { Part } from './part.ts';
import type { RequestKeys } from './request-keys.ts';
import { RetryLater } from './retry-after.ts';
import type { Sender } from './scheduler.ts';

/** A request is repeated whole for this long before an unclear answer is blamed on one of its events. */
const PATIENCE_MS = 10_000;
/** A search ends after this many requests of which none was taken: the destination is unwell. */
const MAX_FRUITLESS_REQUESTS = 48;
/**
 * A few events that fail behind delivered ones hold back all others, so nothing can show that the destination works.
 * After this long it is enough that it took a request beside their first.
 */
const STUCK_MS = 60_000;
const MAX_STUCK_EVENTS = 8;
const MAX_DOUBTS = 256;

type Judged = Exclude<Verdict, { outcome: 'retry' }>;

/** Since when a request gets unclear answers. */
interface Doubt {
  readonly sinceMs: number;
  readonly successesBefore: number;
}

/** A search for the events that cause an unclear answer. */
interface Search {
  readonly successesBefore: number;
  requests: number;
  readonly suspects: Part[];
}

export class HalvingSender<Answer> implements Sender {
  /** By a checksum of the request's first event, which stays first when the request is formed again. */
  readonly #doubts = new Map<number, Doubt>();
  #successes = 0;

  constructor(
    private readonly destination: Destination<Answer>,
    private readonly isGzipped: boolean,
    private readonly keys: RequestKeys | undefined,
  ) {}

  async send(part: Part): Promise<void> {
    // The request before this one counts too: it may be of the same take.
    const successesBefore = Math.max(0, this.#successes - 1);
    const { verdict, key } = await this.#exchange(part);
    if (verdict.outcome === 'delivered' && this.#doubts.size === 0) return;
    const checksum = crc32c(part.batches[0].body(0));
    if (verdict.outcome === 'refused') await this.#halve(part, verdict.reason, key);
    else if (verdict.outcome === 'unclear') {
      if (this.#doubts.size > MAX_DOUBTS) this.#doubts.clear();
      const doubt = this.#doubts.get(checksum) ?? { sinceMs: Date.now(), successesBefore };
      this.#doubts.set(checksum, doubt);
      if (Date.now() - doubt.sinceMs < PATIENCE_MS) throw new Error(verdict.reason);
      await this.#search(part, verdict.reason, key, doubt);
    }
    this.#doubts.delete(checksum);
  }

  close(): void | Promise<void> {
    return this.destination.close?.();
  }

  async #exchange(part: Part): Promise<{ verdict: Judged; key?: string }> {
    const { destination, isGzipped } = this;
    // They are rejected only with the delivery, so that a repeat holds the same events.
    const leftOut: Parameters<LeaveOut>[] = [];
    const encoded = await destination.encode(part.batches, (...event) => leftOut.push(event));
    if (leftOut.length < part.count) {
      const [body, key] = await Promise.all([isGzipped ? gzipBody(encoded) : encoded, this.keys?.keyOf(part)]);
      const verdict = destination.judge(await destination.send({ body, isGzipped, key }), part);
      if (verdict.outcome === 'retry') throw new RetryLater(verdict.reason, verdict.afterMs);
      if (verdict.outcome !== 'delivered') return { verdict, key };
      this.#successes++;
    }
    for (const event of leftOut) part.reject(...event);
    return { verdict: { outcome: 'delivered' } };
  }

  async #halve(part: Part, reason: string, key: string | undefined): Promise<void> {
    this.keys?.forget(key);
    if (part.count === 1) part.reject(part.batches[0], 0, reason);
    for (const [from, to] of halvesOf(0, part.count)) {
      const half = part.slice(from, to);
      await this.send(half);
      half.settleAll();
    }
  }

  async #search(part: Part, reason: string, key: string | undefined, doubt: Doubt): Promise<void> {
    const search: Search = { successesBefore: this.#successes, requests: 0, suspects: [] };
    await this.#narrow(part, reason, key, search);
    const isStuck = part.count <= MAX_STUCK_EVENTS && Date.now() - doubt.sinceMs >= STUCK_MS;
    if (this.#successes === (isStuck ? doubt : search).successesBefore) throw new Error(reason);
    // The destination may have recovered only after their turn.
    for (const suspect of search.suspects) {
      const { verdict } = await this.#exchange(suspect);
      if (verdict.outcome === 'delivered') suspect.settleAll();
      else suspect.reject(suspect.batches[0], 0, `${verdict.reason}, while it took other events`);
    }
  }

  async #narrow(part: Part, reason: string, key: string | undefined, search: Search): Promise<void> {
    if (part.count === 1) search.suspects.push(part);
    else this.keys?.forget(key);
    const isFruitless = (): boolean => this.#successes === search.successesBefore;
    const halves = halvesOf(0, part.count);
    // Each search starts elsewhere, in case many bad events lie together.
    if (isFruitless() && Math.random() < 0.5) halves.reverse();
    const failed: [Part, string | undefined][] = [];
    for (const [from, to] of halves) {
      if (isFruitless() && ++search.requests > MAX_FRUITLESS_REQUESTS) throw new Error(reason);
      const half = part.slice(from, to);
      const { verdict, key: ownKey } = await this.#exchange(half);
      if (verdict.outcome === 'unclear') failed.push([half, ownKey]);
      else {
        if (verdict.outcome === 'refused') await this.#halve(half, verdict.reason, ownKey);
        half.settleAll();
      }
    }
    for (const [half, ownKey] of failed) await this.#narrow(half, reason, ownKey, search);
  }
}
