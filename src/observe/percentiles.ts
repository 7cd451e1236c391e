import { build } from 'hdr-histogram-js';
import type { Buckets } from './meter.ts';

/** Milliseconds. */
export interface Percentiles {
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly p999: number;
  readonly max: number;
}

/** Undefined if nothing was timed. */
export function percentilesOf(buckets: Buckets): Percentiles | undefined {
  if (buckets.length === 0) return undefined;
  const histogram = build({ bitBucketSize: 64, numberOfSignificantValueDigits: 3 });
  for (const [microseconds, count] of buckets) histogram.recordValueWithCount(Math.round(microseconds), count);
  const at = (percentile: number): number => histogram.getValueAtPercentile(percentile) / 1000;
  return { p50: at(50), p90: at(90), p99: at(99), p999: at(99.9), max: at(100) };
}
