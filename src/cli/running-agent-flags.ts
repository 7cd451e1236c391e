// The flags that pick a running agent.

import { UserError } from '../errors.ts';
import { type Control, findAgent } from '../observe/control-client.ts';
import { countOf } from '../workloads/options.ts';

export const TARGET_OPTIONS = { pid: { type: 'string' }, name: { type: 'string', short: 'n' } } as const;

export const TARGET_USAGE = `  --pid PID, -n NAME     which agent, if several are running`;

export function secondsFlag(text: string): number {
  const seconds = Number(text);
  if (seconds >= 0.1 && seconds <= 86_400) return seconds;
  throw new UserError(`--seconds must be a number from 0.1 to 86400, not "${text}".`);
}

export function connectTo({ pid, name }: { pid?: string; name?: string }): Promise<Control> {
  return findAgent({ pid: pid === undefined ? undefined : countOf('pid', pid), name });
}
