// Figures as people read them.

function scaled(value: number, units: readonly string[]): string {
  const step = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(value / 0.9995) / 3)));
  const figure = value / 1000 ** step;
  return `${figure < 1 ? Number(figure.toFixed(2)) : Number(figure.toPrecision(3))}${units[step]}`;
}

export const brief = (value: number): string => scaled(value, ['', 'k', 'M', 'G']);
export const bytes = (value: number): string => scaled(value, [' B', ' kB', ' MB', ' GB']);
export const whole = (value: number): string => Math.round(value).toLocaleString('en-US');
export const counted = (count: number, noun: string): string =>
  `${whole(count)} ${noun}${Math.round(count) === 1 ? '' : 's'}`;
export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function duration(ms: number): string {
  if (ms < 1) return `${Math.round(ms * 1000)} µs`;
  if (ms < 999.5) return `${Number(ms.toPrecision(ms < 10 ? 2 : 3))} ms`;
  if (ms < 100_000) return `${Number((ms / 1000).toPrecision(2))} s`;
  if (ms < 6_000_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : `${whole(ms / 86_400_000)} days`;
}

export function listed(names: readonly string[]): string {
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : names.join('');
}

/** Text from a config or an event cannot steer a terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}
