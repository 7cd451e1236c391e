// Settings that several channels have.
import { totalmem } from 'node:os';
import type { Setting } from './definition.ts';
import type { Scope } from './scope.ts';
import { setting } from './settings.ts';

export const keepAliveSetting: Setting<number> = setting.int('keep-alive', {
  default: 3,
  min: 0,
  max: 2_000_000,
  doc: "Seconds that a sender's request waits for room before it is refused. Other sources wait as long as it takes.",
});

export function transactionCapacitySetting(fallback: number): Setting<number> {
  return setting.int('transactionCapacity', {
    default: fallback,
    min: 1,
    doc: "The most events in a sender's request or in a sink's batch.",
  });
}

export function checkTransactionCapacity(
  settings: { capacity: number; transactionCapacity: number },
  scope: Scope,
): void {
  if (settings.transactionCapacity <= settings.capacity || !scope.has('transactionCapacity')) return;
  scope.error(
    'transactionCapacity',
    `(${settings.transactionCapacity}) must not exceed capacity (${settings.capacity}).`,
  );
}

export function defaultByteCapacity(): number {
  return Math.min(1 << 30, totalmem() / 4, (process.constrainedMemory() || Number.POSITIVE_INFINITY) / 4);
}
