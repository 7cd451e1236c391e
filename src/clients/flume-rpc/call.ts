import { type Span, spansOf } from '../../../native-free/collections/spans.ts';
import type { Range } from '../../../native-free/segment-log/range-set.ts';
import type { Take } from '../../contracts/take.ts';
import type { Batch } from '../../event/index.ts';
import { extend, MAX_ORIGIN_RANGES, type SentOrigin } from '../../formats/flume-rpc/origin.ts';

/** The events `from` up to `to` of a take: all of them, unless they cannot go in one request. */
export interface Call {
  readonly take: Take;
  readonly from: number;
  readonly to: number;
  readonly origin?: SentOrigin;
  resolve(): void;
  reject(error: Error): void;
}

type Stretch = Pick<Call, 'take' | 'from' | 'to'>;

/** For each batch that a call touches, the range within it. */
export const spansOfCall = ({ take, from, to }: Stretch): Span<Batch>[] =>
  spansOf(take.batches, ({ count }) => count, from, to);

/** How many of a call's first events one origin can describe, and that origin if their channel numbers them. */
export function describe(call: Stretch): [count: number, origin: SentOrigin | undefined] {
  const spans = spansOfCall(call);
  const first = spans[0] && call.take.identityOf(spans[0][0]);
  const ranges: Range[] = [];
  let count = 0;
  const described = (): [number, SentOrigin | undefined] => [
    count,
    first && { log: first.log, floor: first.floor, ranges },
  ];
  for (const [batch, from, to] of spans) {
    const identity = call.take.identityOf(batch);
    if (identity?.log !== first?.log) break;
    if (!identity) count += to - from;
    const isUnbroken = identity && identity.numberOf(to - 1) - identity.numberOf(from) === to - 1 - from;
    const step = isUnbroken ? to - from : 1;
    for (let at = from; identity && at < to; at += step, count += step) {
      const number = identity.numberOf(at);
      if (ranges.length === MAX_ORIGIN_RANGES || !extend(ranges, [number, number + step])) return described();
    }
  }
  return described();
}
