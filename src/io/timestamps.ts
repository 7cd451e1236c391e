// The `timestamp` header as numbers.
import type { Batch } from '../event/batch.ts';
import { ABSENT, NumberColumn } from '../event/columns.ts';

/** The end of the year 9999. Beyond it a value is no time in milliseconds. */
const MAX_MS = 253_402_300_799_999;

const usable = (ms: number): number => (Math.abs(ms) <= MAX_MS ? ms : Number.NaN);

/** NaN unless the text is a time in whole milliseconds. */
export function parseTimestamp(text: string | undefined): number {
  return text !== undefined && /^\s*[+-]?\d+\s*$/.test(text) ? usable(Number(text)) : Number.NaN;
}

/** One number if all events share it, else one for each event. NaN where the header is missing or is no time. */
export function timestampsOf(batch: Batch): number | Float64Array {
  const shared = parseTimestamp(batch.headers.shared.get('timestamp'));
  const column = batch.column('timestamp');
  if (!column) return shared;
  const times = new Float64Array(batch.count);
  if (column instanceof NumberColumn) {
    const { values } = column;
    for (let index = 0; index < times.length; index++) {
      times[index] = Number.isNaN(values[index]) ? shared : usable(values[index]);
    }
    return times;
  }
  const { codes, offsets, data } = column;
  for (let index = 0, previous = ABSENT, time = shared; index < times.length; index++) {
    const code = codes[index];
    if (code === ABSENT) time = shared;
    else if (code !== previous) {
      const end = offsets[code + 1];
      let at = offsets[code];
      for (time = 0; at < end && data[at] >= 0x30 && data[at] <= 0x39; at++) time = time * 10 + (data[at] - 0x30);
      time = at === end && end > offsets[code] ? usable(time) : parseTimestamp(column.entry(code));
    }
    previous = code;
    times[index] = time;
  }
  return times;
}
