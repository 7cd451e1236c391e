/** Milliseconds on a monotonic clock that every thread of the process shares. */
export function monotonicMs(): number {
  const time = process.hrtime();
  return time[0] * 1e3 + time[1] / 1e6;
}
