const WIDTH = 160;

const isContainer = (value) => typeof value === 'object' && value !== null;

/** Describes the first difference between two JSON values on one line; undefined if they are equal. */
export function difference(expected, actual, path = '') {
  if (isContainer(expected) && isContainer(actual) && Array.isArray(expected) === Array.isArray(actual)) {
    for (const key of new Set([...Object.keys(expected), ...Object.keys(actual)])) {
      const found = difference(expected[key], actual[key], `${path}[${key}]`);
      if (found) return found;
    }
    return undefined;
  }
  if (expected === actual) return undefined;

  const [want, got] = [expected, actual].map((value) => JSON.stringify(value) ?? 'nothing');
  let common = 0;
  while (common < want.length && want[common] === got[common]) common++;
  const from = Math.max(0, common - WIDTH / 2);
  const clip = (text) =>
    (from ? '...' : '') + text.slice(from, from + WIDTH) + (text.length > from + WIDTH ? '...' : '');
  return `${path && `at ${path} `}expected ${clip(want)}, got ${clip(got)}`;
}
