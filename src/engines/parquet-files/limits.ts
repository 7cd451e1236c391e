import { threadsPerKind } from '../../../native-free/limits/process-budgets.ts';

/** How many conversions of a sink run at once. Each holds its events and their columns in memory. */
export const maxConversions = (): number => Math.min(4, threadsPerKind());
