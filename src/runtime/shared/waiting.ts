// How runners wait, and how they share a thread.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { monotonicMs } from '../../../native-free/async/clock.ts';
import { stallAwareTimeout } from '../../../native-free/async/stall-aware-timeout.ts';
import type { Signal } from '../../../native-free/ring/signal.ts';

const TURN_MS = 2;
/** In a ring this small, producer and consumer take turns so often that parking would cost more than the work. */
const SPIN_CAPACITY = 4096;

/** A loop that never has to wait would starve timers, sockets and the thread's other components. */
export class Turn {
  #endsAtMs = 0;

  get isOver(): boolean {
    return monotonicMs() > this.#endsAtMs;
  }

  async next(): Promise<void> {
    await nextTurn();
    this.#endsAtMs = monotonicMs() + TURN_MS;
  }
}

/** True if the signal of a small ring changed within moments, which saves parking. */
export function changesSoon(signal: Signal, seen: number, capacity: number): boolean {
  return capacity <= SPIN_CAPACITY && signal.spin(seen);
}

/** Whether `work` finished, one way or the other, before `deadlineMs` on the monotonic clock. Time in a stall does not count. */
export function finishesBy(work: Promise<unknown>, deadlineMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = stallAwareTimeout(deadlineMs - monotonicMs(), () => resolve(false));
    const finished = (): void => {
      cancel();
      resolve(true);
    };
    work.then(finished, finished);
  });
}
