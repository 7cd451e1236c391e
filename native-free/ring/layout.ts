// Where everything lives in a ring's shared memory. The protocol is described in docs/architecture.md.
import { mapSharedMemory } from '../limits/mapped-memory.ts';

/** Contended words sit two cache lines apart. */
const LINE_WORDS = 32;

export const Control = {
  /** The sequence number that the next record gets. */
  head: 0 * LINE_WORDS,
  /** Every record before this one is done. */
  tail: 1 * LINE_WORDS,
  dataSignal: 2 * LINE_WORDS,
  spaceSignal: 3 * LINE_WORDS,
  /** Counts rollbacks, so that consumers know when to look again from the tail. */
  rollbacks: 4 * LINE_WORDS,
  /** One more than the highest member index ever used. */
  memberCount: 4 * LINE_WORDS + 1,
  /** Producers keep to this many of the arena's first pages; 0 for all of them. */
  pageLimit: 4 * LINE_WORDS + 3,
  /** No page from this one on has ever been used. */
  pagesTouched: 4 * LINE_WORDS + 4,
  /** Units that have left the ring but still count against its capacity. */
  unitsElsewhere: 5 * LINE_WORDS,
  /** Non-zero while nothing may be put, whatever the room. */
  refusing: 5 * LINE_WORDS + 1,
  /** Counts the requests that consumers finish what they hold. */
  hurries: 5 * LINE_WORDS + 2,
} as const;
const CONTROL_WORDS = 6 * LINE_WORDS;

/** Each producer and consumer has these words and is their only writer while it lives. Totals wrap at 2^32. */
export const Member = {
  /** The thread that it runs on, or one of `NO_THREAD` and `DEPARTED`. */
  thread: 0,
  reserved: 1,
  published: 2,
  committed: 3,
  /** What `committed` is about to become. */
  intended: 4,
  heldWeight: 5,
  /** The most units that a consumer takes at once, as a hint to producers; 0 until it has said. */
  takeLimit: 6,
  /** The bytes of the claims that a consumer keeps open on purpose. */
  keptBytes: 7,
  /** 1 if a producer's last record found no room. */
  isWaiting: 8,
} as const;
export const NO_THREAD = 0;
export const DEPARTED = -1;
export const MAX_MEMBERS = 2048;

export function memberBase(member: number): number {
  return CONTROL_WORDS + member * LINE_WORDS;
}

/** A slot is a state word (lap, member, status) and the word index of its record in the arena. */
export const SLOT_WORDS = 2;
export const SLOTS_BASE = memberBase(MAX_MEMBERS);
export const Status = { done: 0, reserved: 1, ready: 2, taken: 3 } as const;
export const STATUS_MASK = 3;
export const LAP_MASK = ~0xffff;

export function slotState(lap: number, member: number, status: number): number {
  return lap | (member << 2) | status;
}

export function slotMember(state: number): number {
  return (state & 0xffff) >>> 2;
}

/** The words before a record's payload. Only the member that holds the slot touches them. */
export const Header = {
  /** A float64, so two words. */
  publishedAtMs: 0,
  units: 2,
  doneUnits: 3,
  /** A commit in progress: the consumer's total and `doneUnits` once it has happened. */
  intendedTotal: 4,
  intendedDoneUnits: 5,
  payloadBytes: 6,
  noteBytes: 7,
} as const;
export const HEADER_BYTES = 32;

export const PAGE_BYTES = 16 << 10;
/** The largest record. Every arena can hold one, whatever its limit; pages that stay untouched cost no memory. */
export const MAX_RECORD_BYTES = 128 << 20;
const MAX_ARENA_BYTES = 2 ** 32 - PAGE_BYTES;
const MIN_SLOTS = 1 << 10;
const MAX_SLOTS = 1 << 20;
export const MAX_LIMIT = 2 ** 31 - 1 - 2 * MAX_RECORD_BYTES;

export interface RingLimits {
  /** How many units (events, usually) may be in the ring. */
  readonly capacity: number;
  /** The most that the weights (body bytes, usually) of its records may add up to. */
  readonly weightLimit: number;
}

/** Everything that a thread needs to attach to a ring; it can be sent with postMessage. */
export interface RingMemory extends RingLimits {
  readonly slotCount: number;
  /** For a view through which the ring may be filled beyond its page limit. */
  readonly ignoresPageLimit?: boolean;
  /** Whether what consumers keep comes on top of the limits on weight and memory, as far as the arena goes. */
  readonly stretches?: boolean;
  readonly control: SharedArrayBuffer;
  readonly pages: SharedArrayBuffer;
  readonly arena: SharedArrayBuffer;
}

export interface RingOptions extends RingLimits {
  /** A power of two. Tests shrink it, and start the counters near their end, to make wrapping an everyday event. */
  readonly slotCount?: number;
  readonly firstCount?: number;
}

function sizeFor({ capacity, weightLimit }: RingLimits): { slots: number; pageCount: number } {
  const wanted = Math.min(MAX_SLOTS, Math.max(MIN_SLOTS, Math.min(capacity, weightLimit / HEADER_BYTES)));
  const pageCount = Math.ceil(Math.min(MAX_ARENA_BYTES, weightLimit * 1.25 + MAX_RECORD_BYTES) / PAGE_BYTES);
  return { slots: 2 ** Math.ceil(Math.log2(wanted)), pageCount };
}

/** Whether the same memory would do for a ring with other limits. */
export function canServe(memory: RingMemory, limits: RingLimits): boolean {
  const { slots, pageCount } = sizeFor(limits);
  return slots <= memory.slotCount && pageCount * 4 <= memory.pages.byteLength;
}

export function allocateRing(options: RingOptions): RingMemory {
  const capacity = Math.min(options.capacity, MAX_LIMIT);
  const weightLimit = Math.min(options.weightLimit, MAX_LIMIT);
  const { slots, pageCount } = sizeFor({ capacity, weightLimit });
  const slotCount = options.slotCount ?? slots;
  const control = new SharedArrayBuffer((SLOTS_BASE + slotCount * SLOT_WORDS) * 4);
  if (options.firstCount) startCountersAt(new Int32Array(control), options.firstCount);
  const pages = new SharedArrayBuffer(pageCount * 4);
  return { capacity, weightLimit, slotCount, control, pages, arena: mapSharedMemory(pageCount * PAGE_BYTES) };
}

function startCountersAt(words: Int32Array, count: number): void {
  words[Control.head] = words[Control.tail] = count;
  for (let member = 0; member < MAX_MEMBERS; member++) {
    words.fill(count, memberBase(member) + Member.reserved, memberBase(member) + Member.intended + 1);
  }
}
