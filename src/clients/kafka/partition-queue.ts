// The batches on their way to one partition under a producer id, and what a broker's answer says of their fate.
import type { Endpoint } from '../../net/connection.ts';
import { Code, hasCode } from './errors.ts';
import { HELD_BACK, type Parcel } from './produce-requests.ts';
import type { ProducerId } from './producer-messages.ts';
import { stamp } from './record-writer.ts';

/** A broker recognises only a producer's last five batches in each partition. */
const REMEMBERED_BATCHES = 5;
/**
 * A broker that does not know a producer takes any sequence number, so a second batch could overtake a first that it
 * refused. Batches overlap only while a recent answer shows that it knows this one.
 */
const KNOWN_FOR_MS = 30_000;
const SEQUENCES = 2 ** 31;
/** Half of what its field holds, as the takes that are under way go on with the old id. */
const LAST_EPOCH = 2 ** 14;

/** The broker has forgotten the producer, or has lost batches that it confirmed. */
const OUT_OF_STEP = [Code.OUT_OF_ORDER_SEQUENCE_NUMBER, Code.UNKNOWN_PRODUCER_ID, Code.INVALID_PRODUCER_EPOCH];
/** Errors that prove a batch was not stored, and that a retry would meet again. After most others, it may be stored. */
const REFUSED = [
  ...OUT_OF_STEP,
  Code.CORRUPT_MESSAGE,
  Code.MESSAGE_TOO_LARGE,
  Code.RECORD_LIST_TOO_LARGE,
  Code.INVALID_RECORD,
  Code.INVALID_TIMESTAMP,
  Code.INVALID_TOPIC_EXCEPTION,
  Code.TOPIC_AUTHORIZATION_FAILED,
  Code.CLUSTER_AUTHORIZATION_FAILED,
  Code.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
  Code.UNSUPPORTED_FOR_MESSAGE_FORMAT,
  Code.UNSUPPORTED_COMPRESSION_TYPE,
  Code.INVALID_TXN_STATE,
  Code.INVALID_PRODUCER_ID_MAPPING,
  Code.PRODUCER_FENCED,
];

export interface Entry {
  readonly parcel: Parcel;
  readonly id: ProducerId;
  /** Called once, when the parcel is stored or has its last `error`. */
  finish(): void;
  state: 'waiting' | 'sent' | 'stored' | 'failed';
  sequence?: number;
  /** It was sent with nothing unconfirmed before it, so the answer is about this batch alone. */
  wasFirst?: boolean;
  /** Since when it may be stored, though no answer has said so. */
  doubtedSinceMs?: number;
}

export class PartitionQueue {
  /** While it waits before a retry. */
  isPaused = false;
  /** In a row. */
  retries = 0;
  /** From the oldest that is not confirmed. */
  #entries: Entry[] = [];
  /** As it was given, and with the epoch that this partition has reached. */
  #given: ProducerId | undefined;
  #id: ProducerId | undefined;
  #nextSequence = 0;
  #confirmedAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly maxInFlight: number,
    private readonly discardId: () => void,
  ) {}

  get first(): Entry | undefined {
    return this.#entries[0];
  }

  /** The first batch has failed, and all answers are in. */
  get needsDecision(): boolean {
    return !this.isPaused && this.first?.state === 'failed' && !this.#window().some(({ state }) => state === 'sent');
  }

  add(entry: Entry): void {
    this.#entries.push(entry);
  }

  redirect(leader: Endpoint): void {
    for (const { parcel } of this.#entries) parcel.leader = leader;
  }

  /** Whether it holds nothing that a batch with this id would need. */
  isOver(id: ProducerId): boolean {
    return !this.first && this.#given !== id;
  }

  /** Stamps and returns those that may be sent now. */
  release(): Entry[] {
    const { first } = this;
    if (!first || this.isPaused || this.#window().some(({ state }) => state === 'failed')) return [];
    if (first.id !== this.#given) {
      this.#given = first.id;
      this.#startOver(first.id);
    }
    const isKnown = performance.now() - this.#confirmedAtMs < KNOWN_FOR_MS;
    const released: Entry[] = [];
    for (const entry of this.#window().slice(0, isKnown ? this.maxInFlight : 1)) {
      const { parcel } = entry;
      if (entry.id !== this.#given || (entry !== first && parcel.leader !== first.parcel.leader)) break;
      if (entry.state !== 'waiting') continue;
      if (entry.sequence === undefined) {
        entry.sequence = this.#nextSequence;
        this.#nextSequence = (entry.sequence + parcel.count) % SEQUENCES;
        stamp(parcel.records, this.#id, entry.sequence);
      }
      Object.assign(parcel, { error: undefined, isUnsent: false });
      Object.assign(entry, { state: 'sent', wasFirst: entry === first });
      released.push(entry);
    }
    return released;
  }

  noteAnswer(entry: Entry): void {
    const { error, isUnsent } = entry.parcel;
    entry.state = error ? 'failed' : 'stored';
    if (error && !isUnsent && !hasCode(error, ...REFUSED, Code.NOT_ENOUGH_REPLICAS))
      entry.doubtedSinceMs ??= performance.now();
    while (this.first?.state === 'stored') {
      this.#entries.shift()?.finish();
      this.#confirmedAtMs = performance.now();
      this.retries = 0;
    }
  }

  /** For `needsDecision`. True if the first batch may be stored, and only sending it again as it is can tell. */
  decide(): boolean {
    const { parcel, id, sequence, wasFirst, doubtedSinceMs } = this.#entries[0];
    const isOutOfStep = hasCode(parcel.error, ...OUT_OF_STEP);
    // It has only come too early, behind one that had failed.
    if (isOutOfStep && !wasFirst) this.sendAgain();
    else if (isOutOfStep && sequence !== 0 && !id.transactionalId) {
      this.#renumber(true);
      this.sendAgain();
    } else if (doubtedSinceMs === undefined || hasCode(parcel.error, ...REFUSED)) this.giveUp();
    else return true;
    return false;
  }

  sendAgain(): void {
    this.#confirmedAtMs = Number.NEGATIVE_INFINITY;
    for (const entry of this.#window()) if (entry.state === 'failed') entry.state = 'waiting';
  }

  /** The first batch keeps its error. Those behind it are held back, so that none overtakes it. */
  giveUp(): void {
    const [first, ...others] = this.#entries;
    const mayBeStored = this.#window().some(({ state, doubtedSinceMs }) => state === 'stored' || doubtedSinceMs);
    // The brokers would drop other events under the same numbers, and a transaction cannot change its epoch.
    const failure = mayBeStored && first.id.transactionalId ? new Error('a Kafka broker has not answered') : undefined;
    if (failure && hasCode(first.parcel.error, ...REFUSED)) first.parcel.error = failure;
    this.#renumber(mayBeStored || hasCode(first.parcel.error, ...OUT_OF_STEP));
    this.#entries = [];
    this.retries = 0;
    for (const { parcel, state } of others) if (state !== 'stored') parcel.error = HELD_BACK;
    for (const entry of [first, ...others]) entry.finish();
  }

  #window(): Entry[] {
    return this.#entries.slice(0, REMEMBERED_BATCHES);
  }

  /** A higher epoch starts the numbers afresh, and makes the broker refuse what is still on its way under the old. */
  #renumber(needsEpoch: boolean): void {
    const id = this.#id as ProducerId;
    if (!needsEpoch) this.#nextSequence = this.#entries[0].sequence as number;
    else if (!id.transactionalId) {
      if (id.epoch >= LAST_EPOCH) this.discardId();
      this.#startOver({ ...id, epoch: id.epoch + 1 });
    }
    for (const entry of this.#window()) Object.assign(entry, { sequence: undefined, doubtedSinceMs: undefined });
  }

  #startOver(id: ProducerId): void {
    this.#id = id;
    this.#nextSequence = 0;
    this.#confirmedAtMs = Number.NEGATIVE_INFINITY;
  }
}
