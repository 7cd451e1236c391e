import { definer } from '../config/definition.ts';
import type { Batch } from '../event/batch.ts';
import type { Context } from './context.ts';

export interface Route {
  readonly channel: string;
  readonly batch: Batch;
  /** An optional channel that stays full misses the events; it holds nothing up. */
  readonly optional: boolean;
}

export interface SelectorContext extends Context {
  /** The source's channels, in the order of the config. */
  readonly channels: readonly string[];
}

export interface Selector {
  /** At most one route for each channel. The batches have to stay valid only until the next call. */
  route(batch: Batch): Route[];
}

export const defineSelector = definer<SelectorContext, Selector>('selector');
