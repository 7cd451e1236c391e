// Many events in a request, and several requests under way.
import type { Sink, SinkContext } from '../../../contracts/sink.ts';
import { batchedSink, type Destination, retryAfterMs, type Verdict } from '../../../engines/batched-request/index.ts';
import { jsonArrayEncoder, linesEncoder } from './batch-formats.ts';
import { type Answer, describe, Endpoint, isSuccess, NEVER_ACCEPTABLE, rollbackFor, UNCLEAR } from './endpoint.ts';
import type { BatchSettings, HttpSinkSettings } from './settings.ts';

/** To a request with a key, this may mean that its first attempt is still being carried out. */
const CONFLICT = 409;

function verdictOn(answer: Answer, settings: HttpSinkSettings, sendsKeys: boolean): Verdict {
  const { status } = answer;
  const rollback = rollbackFor(status, settings);
  if (isSuccess(status) && !rollback) return { outcome: 'delivered' };
  const [reason, afterMs] = [describe(answer), retryAfterMs(answer.headers)];
  // Discarding the request would cost all of its events for the sake of one.
  if (rollback === false) return { outcome: 'refused', reason };
  if (rollback === undefined && afterMs === undefined) {
    if (UNCLEAR.includes(status) || (sendsKeys && status === CONFLICT)) return { outcome: 'unclear', reason };
    if (NEVER_ACCEPTABLE.includes(status)) return { outcome: 'refused', reason };
  }
  return { outcome: 'retry', reason, afterMs };
}

export async function postBatches(
  settings: HttpSinkSettings,
  batching: BatchSettings,
  context: SinkContext,
): Promise<Sink> {
  const wantsKeys = Boolean(batching.keyHeader ?? batching.keyParameter);
  const sendsKeys = wantsKeys && context.durable;
  if (wantsKeys && !sendsKeys) context.log.warn('Requests get no idempotency key, because the channel is not durable.');
  const endpoint = await Endpoint.create(settings);
  const destination: Destination<Answer> = {
    encode: batching.format === 'lines' ? linesEncoder() : jsonArrayEncoder(),
    send: ({ body, key }) => endpoint.post(body, key),
    judge: (answer) => verdictOn(answer, settings, sendsKeys),
    close: () => endpoint.close(),
  };
  return batchedSink(destination, { ...batching, compression: settings.compression, sendsKeys }, context);
}
