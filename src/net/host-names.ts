import { lookupService } from 'node:dns/promises';
import { stallAwareTimeout } from '../../native-free/async/stall-aware-timeout.ts';

const MAX_ENTRIES = 10_000;
const LIFETIME_MS = 600_000;
const LOOKUP_WAIT_MS = 2000;

/** The names of senders. One whose name is unknown, or slow to come, goes by its address. */
export class HostNames {
  readonly #entries = new Map<string, { name: Promise<string>; askedAtMs: number }>();

  of(address: string): Promise<string> {
    const known = this.#entries.get(address);
    if (known && Date.now() - known.askedAtMs < LIFETIME_MS) return known.name;
    const found = (async () => (await lookupService(address, 0)).hostname)().catch(() => address);
    const name = new Promise<string>((resolve) => {
      const cancel = stallAwareTimeout(LOOKUP_WAIT_MS, () => resolve(address));
      void found.then(resolve).then(cancel);
    });
    const entry = { name, askedAtMs: Date.now() };
    void found.then(() => {
      entry.name = found;
    });
    if (this.#entries.size >= MAX_ENTRIES) this.#entries.clear();
    this.#entries.set(address, entry);
    return name;
  }
}
