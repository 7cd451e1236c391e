import { readFileSync } from 'node:fs';

/** The user and system time of all threads of a process so far, which Linux counts in hundredths of a second. */
export function cpuMicrosOf(pid: number | undefined): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11).map(Number);
  return (user + system) * 10_000;
}
