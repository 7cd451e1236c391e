// Takes batches through a class in Java, for interceptors and selectors.

import { sum } from '../../../native-free/collections/lists.ts';
import type { JavaClass } from '../../config/java-class.ts';
import type { Context, DeadLetter } from '../../contracts/context.ts';
import { type AsyncInterceptor, FILTERED_COUNTER } from '../../contracts/interceptor.ts';
import { type Batch, EMPTY_BATCH } from '../../event/index.ts';
import { BatchJoiner } from '../../event/joiner.ts';
import { batchFields, partsOf, readBatch, readFailures } from './batches.ts';
import { HostedClass } from './hosted-class.ts';
import { ClassError, LinkEndedError } from './link.ts';
import type { Field } from './message.ts';

type Outcome = { batch: Batch; letters: DeadLetter[] };

export async function hostInterceptor(
  java: JavaClass,
  context: Context,
  extra: readonly Field[],
  listSize = 1,
): Promise<AsyncInterceptor> {
  const hosted = await HostedClass.start(java, context, extra);
  const culprit = java.kind === 'selector' ? 'the selector' : `the interceptor ${java.name}`;
  const filtered = context.meter.counter(FILTERED_COUNTER);

  /** A part that hangs or ends the process is tried event by event, so that only the cause is set aside. */
  async function intercept(part: Batch): Promise<Outcome[]> {
    try {
      const reply = await hosted.persist((link) => link.ask(['call', ...batchFields(part)]));
      return [{ letters: readFailures(reply, part, culprit), batch: readBatch(reply, part) }];
    } catch (error) {
      if (!(error instanceof LinkEndedError || error instanceof ClassError)) throw error;
      if (part.count === 1)
        return [
          { letters: [{ event: part.event(0), reason: `${culprit} failed: ${error.message}` }], batch: EMPTY_BATCH },
        ];
    }
    const outcomes: Outcome[] = [];
    for (let at = 0; at < part.count; at++) outcomes.push(...(await intercept(part.slice(at, at + 1))));
    return outcomes;
  }

  return {
    // Java takes the calls one by one and in order, so a class may keep state.
    keepsOrder: true,
    async interceptAsync(batch) {
      const outcomes = (await Promise.all(partsOf(batch, listSize).map(intercept))).flat();
      const letters = outcomes.flatMap((outcome) => outcome.letters);
      context.deadLetter(letters);
      filtered.add(Math.max(0, batch.count - letters.length - sum(outcomes, (outcome) => outcome.batch.count)));
      // Calls overlap, so each result needs memory of its own.
      return new BatchJoiner().join(outcomes.map((outcome) => outcome.batch));
    },
    close: () => hosted.close(),
  };
}
