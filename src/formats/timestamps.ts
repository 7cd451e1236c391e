// The `timestamp` header as numbers.
import { DAY_MS } from '../../native-free/async/clock.ts';
import { epochMsOfDigits, epochMsOfText, MAX_MS } from '../../native-free/text/epoch-time.ts';
import { ABSENT, type Batch, NumberColumn } from '../event/index.ts';

/** A number is read as seconds, microseconds or nanoseconds only if that gives a time from here to ten years ahead. */
const RECENT_MS = Date.UTC(2010, 0);
const TEN_YEARS_MS = 3653 * DAY_MS;
const DECIMAL = /^\s*[+-]?\d+(\.\d+)?\s*$/;

const isUsual = (ms: number): boolean => ms >= 1e11 && ms <= MAX_MS;

/** NaN unless the text is a time in milliseconds. */
export function parseMilliseconds(text: string | undefined): number {
  const ms = text !== undefined && DECIMAL.test(text) ? Math.floor(Number(text)) : Number.NaN;
  return Math.abs(ms) <= MAX_MS ? ms : Number.NaN;
}

/** Milliseconds; NaN unless the text is a time. Senders also write seconds and finer units, which their size shows. */
export function parseTimestamp(text: string | undefined): number {
  const ms = parseMilliseconds(text);
  if (text === undefined || isUsual(ms)) return ms;
  const bySize = epochMsOfText(text);
  return bySize >= RECENT_MS && bySize < Date.now() + TEN_YEARS_MS ? bySize : ms;
}

/** One number if all events share it, else one for each event. NaN where the header is missing or is no time. */
export function timestampsOf(batch: Batch, parse = parseTimestamp): number | Float64Array {
  const shared = parse(batch.headers.shared.get('timestamp'));
  const column = batch.column('timestamp');
  if (!column) return shared;
  const times = new Float64Array(batch.count);
  if (column instanceof NumberColumn) {
    const { values } = column;
    for (let index = 0; index < times.length; index++) {
      const value = values[index];
      times[index] = isUsual(value) ? value : Number.isNaN(value) ? shared : parse(String(value));
    }
    return times;
  }
  const { codes, offsets, data } = column;
  for (let index = 0, previous = ABSENT, time = shared; index < times.length; index++) {
    const code = codes[index];
    if (code === ABSENT) time = shared;
    else if (code !== previous) {
      time = epochMsOfDigits(data, offsets[code], offsets[code + 1], 0);
      if (!isUsual(time)) time = parse(column.entry(code));
    }
    previous = code;
    times[index] = time;
  }
  return times;
}
