// Wording that the terminal and the page share.
import { bytes, duration, percent } from '../format.ts';
import type { Unread } from '../measures.ts';
import type { Activity } from '../meter.ts';
import { amountText } from '../notices.ts';
import type { Percentiles } from '../percentiles.ts';
import type { ChannelProfile, Profile } from '../profile.ts';

/** In the order of a bar, from doing something to having nothing to do. */
export const ACTIVITY_ORDER: readonly Activity[] = [
  'working',
  'intercepting',
  'waiting',
  'blocked',
  'failing',
  'starved',
];

export const PERCENTILE_LABELS: Record<keyof Percentiles, string> = {
  p50: 'p50',
  p90: 'p90',
  p99: 'p99',
  p999: 'p99.9',
  max: 'max',
};

/** A Java class is shown without its package. */
export const shortType = (type: string): string => type.slice(type.lastIndexOf('.') + 1);

export function factsOf({ pid, seconds, cpu, memoryBytes }: Profile): string[] {
  return [`pid ${pid}`, `last ${duration(seconds * 1000)}`, `CPU ${percent(cpu)}`, `memory ${bytes(memoryBytes)}`];
}

export function outlookText({ secondsUntilFull, secondsUntilDrained, size }: ChannelProfile): string {
  if (secondsUntilFull !== null) return secondsUntilFull > 0 ? `full in ${duration(secondsUntilFull * 1000)}` : 'full';
  if (secondsUntilDrained !== null) return `empty in ${duration(secondsUntilDrained * 1000)}`;
  return size > 0 ? 'steady' : 'empty';
}

export function unreadText(unread: Unread): string {
  const { isBehind, secondsUntilCaughtUp: seconds } = unread;
  const outlook = seconds === null ? 'not catching up' : `caught up in ${duration(seconds * 1000)}`;
  return `${amountText(unread)} unread${isBehind ? `, ${outlook}` : ''}`;
}

export function ageText({ size, oldestAgeSeconds }: ChannelProfile): string {
  return size > 0 ? duration(oldestAgeSeconds * 1000) : '–';
}

/** Those that were timed at all. */
export function timingRows({ channels }: Profile): { channel: string; timing: string; cells: string[] }[] {
  return channels.flatMap(({ name, putWaitMs, residenceMs, syncMs }) =>
    Object.entries({ 'put wait': putWaitMs, residence: residenceMs, sync: syncMs }).flatMap(([timing, values]) =>
      values ? { channel: name, timing, cells: Object.values(values).map(duration) } : [],
    ),
  );
}
