import { posix } from 'node:path';
import type { FileSystem } from '../fs/file-system.ts';

export interface Naming {
  /** No file lies outside it. */
  readonly directory: string;
  readonly suffix: string;
  readonly inUsePrefix: string;
  readonly inUseSuffix: string;
}

/** The final name is the stem, a dot, the number and the suffix. */
export interface FileName {
  readonly inUsePath: string;
  readonly stem: string;
  readonly number: number;
  readonly suffix: string;
}

export const finalPathOf = ({ stem, number, suffix }: FileName): string => `${stem}.${number}${suffix}`;

/** The sinks of one thread then never try the same name. */
let lastNumber = 0;

/** The time in milliseconds, or the next free one. */
export function nextFileNumber(): number {
  lastNumber = Math.max(lastNumber + 1, Date.now());
  return lastNumber;
}

function percentEncoded(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}

/** `bucket` is directories and then the start of a name. It comes from events, so nothing in it may lead upwards. */
export function nameFile(bucket: string, naming: Naming, fs: FileSystem, number: number): FileName {
  const names = bucket.split('/').map((name) => name.replace(fs.forbidden, percentEncoded));
  const prefix = names.pop() as string;
  const directory = posix.join(
    naming.directory,
    names.map((name) => (name === '..' ? percentEncoded(name) : name)).join('/'),
    '/',
  );
  const { suffix, inUsePrefix, inUseSuffix } = naming;
  const inUsePath = posix.normalize(`${directory}${inUsePrefix}${prefix}.${number}${suffix}${inUseSuffix}`);
  return { inUsePath, stem: directory + prefix, number, suffix };
}

/** Why the file system can never hold a file of that name, if so. */
export function objectionTo({ inUsePath }: FileName, { maxNameBytes, maxPathBytes }: FileSystem): string | undefined {
  if (Buffer.byteLength(inUsePath) > maxPathBytes) return `its path would be longer than ${maxPathBytes} bytes`;
  const isTooLong = (name: string): boolean => Buffer.byteLength(name) > maxNameBytes;
  return inUsePath.split('/').some(isTooLong)
    ? `a name in its path would be longer than ${maxNameBytes} bytes`
    : undefined;
}
