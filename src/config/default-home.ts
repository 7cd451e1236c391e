// Where state goes when no setting names a place. All agents of one user meet there.
import { join, sep } from 'node:path';
import type { Launch } from './topology.ts';

export function defaultHome({ home }: Launch): string {
  return join(home, '.flume');
}

export function isInDefaultHome(path: string, launch: Launch): boolean {
  return path.startsWith(defaultHome(launch) + sep);
}
