// The process's budget for descriptors that can be closed or refused: tailed files, open buckets, connections.
import { Budget, Share } from './budget.ts';
import { processLimits } from './process-limits.ts';

/** The reserve is for those that are not counted: Node's own, channels, clients, and files that are open briefly. */
const RESERVE = 64;
const RESERVED_PART = 1 / 8;
/** The event loop of a source's, a sink's and a helper's thread, of which there is at most one each for a core. */
const RESERVE_PER_CORE = 16;

export const descriptorBudget: Budget = new Budget('descriptors', () => {
  const { descriptors, cores } = processLimits();
  return Math.max(descriptors / 4, descriptors * (1 - RESERVED_PART) - RESERVE - cores * RESERVE_PER_CORE);
});

/** Make one for each component, when it starts, and close it with the component. */
export function descriptorShare(): Share {
  return new Share(descriptorBudget);
}
