import { monotonicMs } from '../../../../native-free/async/clock.ts';
import type { Context } from '../../../contracts/context.ts';
import { EXPIRING_BYTES, UnreadGauge } from '../../../observe/gauges.ts';
import type { Generation, Lineage } from './generation.ts';

/** Any rotation leaves a few lines unread for a moment. */
const EXPIRING_AFTER_MS = 10_000;

/** An archive counts with its packed size until it is opened. */
function unreadIn({ mark, isHeld }: Generation): number {
  return isHeld && !mark.skipped ? Math.max(0, (mark.size ?? mark.packedSize ?? 0) - mark.pos) : 0;
}

/** The oldest rotation that is kept goes next, and a deleted file goes when the agent stops. */
function nextToGo({ generations }: Lineage): Generation[] {
  const oldest = generations.find(({ status }) => status === 'held');
  return generations.filter((each) => each.status === 'deleted' || (each === oldest && !each.isCurrent));
}

/** Measures how far behind the source is, and warns before that costs lines. */
export class Backlog {
  readonly unread: UnreadGauge;
  #expiringSinceMs = new Map<Generation, number>();

  constructor(private readonly context: Context) {
    this.unread = new UnreadGauge(context.meter, 'bytes');
  }

  count(lineages: Iterable<Lineage>, now: number = monotonicMs()): void {
    const before = this.#expiringSinceMs;
    this.#expiringSinceMs = new Map();
    let [unread, expiring] = [0, 0];
    for (const lineage of lineages) {
      const unreadBefore = unread;
      for (const generation of lineage.generations) unread += unreadIn(generation);
      if (unread === unreadBefore) continue;
      for (const generation of nextToGo(lineage)) {
        const [bytes, sinceMs] = [unreadIn(generation), before.get(generation) ?? now];
        this.#expiringSinceMs.set(generation, sinceMs);
        if (bytes === 0 || now - sinceMs < EXPIRING_AFTER_MS) continue;
        expiring += bytes;
        const fate =
          generation.status === 'deleted'
            ? 'is deleted, so a restart would'
            : 'is the oldest rotation, so the next may';
        this.context.log.sparingly(
          'warn',
          'expiring',
          `${generation.location} ${fate} lose its ${bytes} unread bytes.`,
        );
      }
    }
    this.unread.counted(unread);
    this.context.meter.counter(EXPIRING_BYTES).set(expiring);
  }
}
