// Settings that several channels have.
import { processLimits } from '../../native-free/limits/process-limits.ts';
import type { Scope, Setting, Values } from './scope.ts';
import { OR_DEFAULT, setting, type Tolerance } from './settings.ts';

/** A wait in seconds. As in Java, a negative one means not to wait. */
export const WAIT_RANGE = { min: 0, max: 2_000_000, ifTooSmall: 0, ifTooLarge: 'max' } as const;

const KEEP_ALIVE = {
  default: 3,
  ...WAIT_RANGE,
  doc: "Seconds that a sender's request waits for room before it is refused. Other sources wait as long as it takes.",
} as const;

export const keepAliveSetting: Setting<number> = setting.int('keep-alive', KEEP_ALIVE);

/** For the channels on which Flume passes over a `keep-alive` that is no number. */
export const tolerantKeepAliveSetting: Setting<number> = setting.int('keep-alive', {
  ...KEEP_ALIVE,
  ifMalformed: 'default',
});

export function transactionCapacitySetting(fallback: number, tolerance?: Tolerance): Setting<number> {
  return setting.int('transactionCapacity', {
    default: fallback,
    min: 1,
    ifTooSmall: 'default',
    ...tolerance,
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

export const byteCapacitySettings = {
  byteCapacity: setting.int('byteCapacity', {
    optional: true,
    min: 0,
    ...OR_DEFAULT,
    doc: "The most bytes it holds in memory, never above 1.75 GiB. Unset or 0: its part of the agent's memory budget, up to a quarter of the machine's or container's memory and up to 1 GiB.",
  }),
  headerPercentage: setting.int('byteCapacityBufferPercentage', {
    default: 20,
    min: 0,
    max: 100,
    ifMalformed: 'default',
    ifTooSmall: 0,
    ifTooLarge: 'max',
    doc: 'The share of `byteCapacity` that is set aside for headers; bodies may fill the rest. As in Flume, 100 turns `byteCapacity` off.',
  }),
};

type ByteSettings = Values<typeof byteCapacitySettings>;

export function chosenByteCapacity({ byteCapacity, headerPercentage }: ByteSettings): number | undefined {
  return (headerPercentage < 100 && byteCapacity) || undefined;
}

export function bodyByteLimit({ byteCapacity, headerPercentage }: ByteSettings): number {
  if (headerPercentage === 100) return defaultByteCapacity();
  return Math.ceil((byteCapacity || defaultByteCapacity()) * (1 - headerPercentage / 100));
}

export function defaultByteCapacity(): number {
  return Math.min(1 << 30, processLimits().memoryBytes / 4);
}
