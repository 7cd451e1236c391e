// Finds what Flume left in a channel's directories. It is cheap, since every start asks.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

export interface FlumeLogFile {
  readonly id: number;
  readonly path: string;
  readonly size: number;
  readonly modifiedMs: number;
}

export function flumeLogsIn(directories: readonly string[]): FlumeLogFile[] {
  const logs = directories.flatMap((directory) =>
    readdirSync(directory).flatMap((name) => {
      if (!/^log-\d+$/.test(name)) return [];
      const { size, mtimeMs } = statSync(join(directory, name));
      return size === 0 ? [] : { id: Number(name.slice(4)), path: join(directory, name), size, modifiedMs: mtimeMs };
    }),
  );
  return logs.sort((a, b) => a.id - b.id);
}

/** Flume's lock is of a kind that Node cannot test, but Linux lists it. */
export function isLockedByFlume(directory: string): boolean {
  const stats = statSync(join(directory, 'in_use.lock'), { bigint: true, throwIfNoEntry: false });
  if (!stats || !existsSync('/proc/locks')) return false;
  const { dev, ino } = stats;
  const hex = (number: bigint): string => number.toString(16).padStart(2, '0');
  const device = `${hex((dev >> 8n) & 0xfffn)}:${hex((dev & 0xffn) | ((dev >> 12n) & 0xfff00n))}`;
  return readFileSync('/proc/locks', 'utf8').includes(` ${device}:${ino} `);
}
