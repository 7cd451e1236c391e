import type { Headers } from './batch.ts';

/** Headers as Java prints a map: `{a=1, b=2}`. */
export function headerText(headers: Headers): string {
  const pairs = Object.keys(headers).map((name) => `${name}=${headers[name]}`);
  return `{${pairs.join(', ')}}`;
}
