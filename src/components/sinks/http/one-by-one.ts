// A request for each event, in order, as Flume's sink does.
import type { Sink, SinkContext } from '../../../contracts/sink.ts';
import { gzipBody } from '../../../engines/batched-request/gzip.ts';
import { RequestedPause, RetryLater, retryAfterMs } from '../../../engines/batched-request/retry-after.ts';
import { describe, Endpoint, isSuccess, NEVER_ACCEPTABLE, rollbackFor, UNCLEAR } from './endpoint.ts';
import { LookAhead } from './look-ahead.ts';
import { type HttpSinkSettings, lookUp } from './settings.ts';

const BACKOFF_MS = 1000;
/** Even without back-off, the runner gets its turn after this many tries, to report the failure and to fail over. */
const TRIES_AT_ONCE = 10;

export async function postOneByOne(settings: HttpSinkSettings, context: SinkContext): Promise<Sink> {
  const { meter, log, sleep } = context;
  const endpoint = await Endpoint.create(settings);
  const pause = new RequestedPause(context);
  let isPausing = false;
  const discard = (why: string): undefined => {
    meter.counter('EventDiscardedCount').add();
    log.sparingly('warn', 'discarded', `Discarded an event: ${why}`);
  };
  const lookAhead = new LookAhead(async (take, batch, index) => {
    const body = batch.body(index);
    if (body.length === 0) return discard('its body is empty.');
    const packed = settings.compression === 'gzip' ? await gzipBody(body) : body;
    if (isPausing) await pause.pass();
    isPausing = false;
    for (let tries = 1; ; tries++) {
      const response = await endpoint.post(packed);
      const { status } = response;
      const rollback = rollbackFor(status, settings);
      const backoff = lookUp(settings.backoff, status) ?? (!isSuccess(status) && settings.defaultBackoff);
      if (rollback === undefined && NEVER_ACCEPTABLE.includes(status)) {
        take.reject(batch, index, describe(response));
        return undefined;
      }
      if (rollback === false) {
        if (!isSuccess(status)) discard(`${describe(response)}, and rollback is false.`);
        if (backoff) await sleep(BACKOFF_MS);
        return undefined;
      }
      const afterMs = retryAfterMs(response.headers);
      if (afterMs) {
        const error = new RetryLater(describe(response), afterMs);
        pause.note(error);
        isPausing = true;
        throw error;
      }
      if (!backoff && tries < TRIES_AT_ONCE) continue;
      if (rollback === undefined && UNCLEAR.includes(status)) return describe(response);
      throw new Error(describe(response));
    }
  });
  return {
    get maxEvents() {
      return lookAhead.maxEvents;
    },
    deliver: (take) => lookAhead.deliver(take),
    close: () => endpoint.close(),
  };
}
