// Sends the program's puts to the embedded agent's source, which runs on another thread.
import { BroadcastChannel } from 'node:worker_threads';
import { ChannelFullError } from '../../contracts/source.ts';
import { BatchBuilder, type EventInit, encodeBatch } from '../../event/index.ts';
import type { PutAnswer, PutRequest } from './source.ts';

/** A message of this size is sent at once: adding more puts would save no time. */
const GATHERED_BYTES = 64 << 10;

interface Put {
  resolve(): void;
  reject(error: Error): void;
}

/** The puts of one turn travel in one message, since that costs far more than an event. Each is still all or nothing. */
export class PutSender {
  readonly #channel: BroadcastChannel;
  readonly #gathered = new BatchBuilder();
  #gatheredCounts: number[] = [];
  readonly #unanswered = new Map<number, Put>();
  #nextId = 0;
  #hasListened = false;
  #onAllAnswered: (() => void) | undefined;

  constructor(address: string) {
    this.#channel = new BroadcastChannel(address);
    this.#channel.onmessage = (message) => this.#onAnswer((message as { data: PutAnswer }).data);
  }

  put(events: readonly EventInit[]): Promise<void> {
    for (const event of events) this.#gathered.add(event);
    if (this.#gatheredCounts.push(events.length) === 1) setImmediate(() => this.#send());
    const answered = new Promise<void>((resolve, reject) => this.#unanswered.set(this.#nextId++, { resolve, reject }));
    if (this.#gathered.bodies.length >= GATHERED_BYTES) this.#send();
    return answered;
  }

  /** Call once, after the last put. */
  allAnswered(): Promise<void> {
    return new Promise((resolve) => {
      this.#onAllAnswered = resolve;
      if (this.#unanswered.size === 0) resolve();
    });
  }

  close(): void {
    this.#giveUp('the agent stopped');
    this.#channel.close();
  }

  #send(): void {
    const counts = this.#gatheredCounts;
    if (counts.length === 0) return;
    this.#gatheredCounts = [];
    const encoded = encodeBatch(this.#gathered.finish());
    this.#channel.postMessage({ firstId: this.#nextId - counts.length, counts, encoded } satisfies PutRequest);
  }

  #onAnswer(answer: PutAnswer): void {
    if (answer === 'listening') {
      if (this.#hasListened) this.#giveUp("the agent's source was restarted");
      this.#hasListened = true;
      return;
    }
    const { firstId, puts, error, isFull } = answer;
    for (let id = firstId; id < firstId + puts; id++)
      this.#settle(id, error === undefined ? undefined : new (isFull ? ChannelFullError : Error)(error));
  }

  #settle(id: number, error: Error | undefined): void {
    const put = this.#unanswered.get(id);
    this.#unanswered.delete(id);
    if (error) put?.reject(error);
    else put?.resolve();
    if (this.#unanswered.size === 0) this.#onAllAnswered?.();
  }

  #giveUp(cause: string): void {
    this.#gathered.finish();
    this.#gatheredCounts = [];
    for (const id of this.#unanswered.keys()) this.#settle(id, new Error(`${cause} before it confirmed these events`));
  }
}
