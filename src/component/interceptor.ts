import { definer } from '../config/definition.ts';
import type { Batch } from '../event/batch.ts';
import type { Context } from './context.ts';

export interface Interceptor {
  /** Must leave the memory of `batch` as it is. The result has to stay valid only until the next call. */
  intercept(batch: Batch): Batch;
  close?(): void | Promise<void>;
}

export const defineInterceptor = definer<Context, Interceptor>('interceptor');
