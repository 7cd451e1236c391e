import { HOUR_MS } from './clock.ts';

const MAX_CACHED_HOURS = 65_536;
const FIXED_OFFSET = /^GMT(?:([+-])(\d{1,2}):?(\d\d)?(?::(\d\d))?)?$/;

/** How many milliseconds a zone's clocks are ahead of UTC at an instant. */
export type ZoneOffset = (epochMs: number) => number;

function parseOffset(text: string): number | undefined {
  const match = FIXED_OFFSET.exec(text.replace(/([+-]\d)(\d\d)$/, '$1:$2'));
  if (!match) return undefined;
  const [hours, minutes, seconds] = match.slice(2).map((digits) => Number(digits ?? 0));
  if (hours > 23 || minutes > 59) return undefined;
  return (match[1] === '-' ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
}

/** Takes Java's names (`Asia/Shanghai`, `PST`, `GMT+8`), or none for the local zone. A RangeError for any other. */
export function zoneOffset(name?: string): ZoneOffset {
  if (name === undefined) return (epochMs) => -60_000 * new Date(epochMs).getTimezoneOffset();
  const fixed = name === 'UTC' ? 0 : parseOffset(name);
  if (fixed !== undefined) return () => fixed;

  const format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  const lookUp = (epochMs: number): number => parseOffset(format.format(epochMs).replace(/.* /, '')) as number;
  /** NaN for an hour in which the clocks change. */
  const byHour = new Map<number, number>();
  return (epochMs) => {
    const hour = Math.floor(epochMs / HOUR_MS);
    let offset = byHour.get(hour);
    if (offset === undefined) {
      const atStart = lookUp(hour * HOUR_MS);
      offset = atStart === lookUp((hour + 1) * HOUR_MS - 1) ? atStart : Number.NaN;
      if (byHour.size >= MAX_CACHED_HOURS) byHour.clear();
      byHour.set(hour, offset);
    }
    return Number.isNaN(offset) ? lookUp(epochMs) : offset;
  };
}
