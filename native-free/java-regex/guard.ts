// Stops a pattern that backtracks without end. Only a vm timeout can interrupt a regex and leave its thread alive.
import { type Context, createContext, Script } from 'node:vm';
import type { Cost } from './cost.ts';

const LIMIT_MS = 1000;
/** Once one text has run away, its neighbours get less, so that a batch full of them ends too. */
const REPEAT_LIMIT_MS = 100;
/** About a second of matching. */
const SAFE_STEPS = 2e9;

let watchdog: { script: Script; context: Context } | undefined;

/** False if `work` was interrupted, or the engine ran out of room to backtrack. */
function finishes(work: () => void, timeout: number): boolean {
  watchdog ??= { script: new Script('work()'), context: createContext() };
  watchdog.context.work = work;
  try {
    watchdog.script.runInContext(watchdog.context, { timeout });
    return true;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' || /call stack|stack overflow/i.test(message)) return false;
    throw error;
  } finally {
    watchdog.context.work = undefined;
  }
}

/**
 * Runs `step` for each index under one watchdog, which costs about as much as matching 500 lines. A step that uses up
 * the limit by itself is given up and reported. Any step may be cut off and run again, so it must store its result last.
 */
export function forEachGuarded(count: number, step: (index: number) => void, onRunaway: (index: number) => void): void {
  let index = 0;
  let limitMs = LIMIT_MS;
  const work = (): void => {
    for (; index < count; index++) step(index);
  };
  while (index < count) {
    const first = index;
    if (finishes(work, limitMs) || index > first) continue;
    onRunaway(index++);
    limitMs = REPEAT_LIMIT_MS;
  }
}

/** Whether searching the texts that `offsets` delimit could take long enough to need the watchdog. */
export function mayRunAway({ factor, degree }: Cost, offsets: Uint32Array): boolean {
  if (!Number.isFinite(degree)) return true;
  let longest = 1;
  if (degree > 1)
    for (let at = 1; at < offsets.length; at++) longest = Math.max(longest, offsets[at] - offsets[at - 1]);
  return factor * longest ** (degree - 1) * (offsets[offsets.length - 1] - offsets[0]) > SAFE_STEPS;
}
