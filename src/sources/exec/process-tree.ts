import { readFileSync } from 'node:fs';

function childrenOf(pid: number): number[] {
  try {
    return readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean).map(Number);
  } catch {
    return [];
  }
}

/**
 * Signals a process and, on Linux, its descendants: a shell does not pass a signal on to its pipeline. A process group
 * of their own would do that too, but would let them outlive a kill of the agent's group.
 */
export function signalTree(pid: number, signal: NodeJS.Signals): void {
  const children = childrenOf(pid);
  try {
    process.kill(pid, signal);
  } catch {
    // It has ended already.
  }
  for (const child of children) signalTree(child, signal);
}
