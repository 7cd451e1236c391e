import type { TopicPartition } from './messages.ts';

/** An offset or an epoch that is not known. A broker refuses a fetch at this offset, and the reset then finds a real one. */
export const UNKNOWN = -1;

/** A leader that was replaced this often since is not coming back. */
const MAX_EPOCHS = 64;

/** How far this consumer has got in one partition. A reset makes a new one, which late reports cannot reach. */
export class Position implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** The first offset that has not been handed on. */
  next: number;
  /** Everything from the start up to this is safe. */
  safe: number;
  /** What this consumer last committed since it got the partition. */
  committed = UNKNOWN;
  /** The run that had committed the offset at which this began. */
  committedBy: string | undefined;
  /** Where the partition ended when that was last asked. */
  end = UNKNOWN;
  /** Which leaders wrote what was read, in order. The first also stands for all that came before. */
  #epochs: { readonly epoch: number; readonly firstOffset: number }[];
  /** What this one was rewound from, until the events before the rewind are safe. */
  #former: { readonly position: Position; readonly offset: number } | undefined;

  /** `epoch` is that of the leader that wrote the record before `offset`. */
  constructor({ topic, partition }: TopicPartition, offset: number, epoch = UNKNOWN) {
    this.topic = topic;
    this.partition = partition;
    this.next = this.safe = offset;
    this.#epochs = [{ epoch, firstOffset: UNKNOWN }];
  }

  get committable(): number {
    const former = this.#former;
    if (former && former.position.committable < former.offset) return former.position.committable;
    this.#former = undefined;
    return this.safe;
  }

  epochBefore(offset: number): number {
    return (this.#epochs.findLast(({ firstOffset }) => firstOffset < offset) ?? this.#epochs[0]).epoch;
  }

  noteEpoch(epoch: number, firstOffset: number): void {
    const last = this.#epochs[this.#epochs.length - 1];
    if (epoch === last.epoch || firstOffset <= last.firstOffset) return;
    if (this.#epochs.push({ epoch, firstOffset }) > MAX_EPOCHS) this.#epochs.shift();
  }

  /** Where what was read parts from a log whose last epoch in common with it is `epoch`, and ends at `endOffset`. */
  divergenceFrom(epoch: number, endOffset: number): number {
    const later = this.#epochs.find((entry, index) => index > 0 && entry.epoch > epoch);
    return Math.min(endOffset, later?.firstOffset ?? endOffset);
  }

  /** `epoch` is the new leader's word on what lies before `offset`. */
  rewoundTo(offset: number, epoch: number): Position {
    const rewound = new Position(this, offset, Math.min(epoch, this.epochBefore(offset)));
    rewound.#former = { position: this, offset };
    return rewound;
  }
}
