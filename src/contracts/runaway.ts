import type { JavaPattern } from '../../native-free/text/java-regex/index.ts';
import type { Batch } from '../event/index.ts';
import type { Context } from './context.ts';

/** Counts and logs that a pattern was stopped on one event. `outcome` continues "the event ...". Returns the message. */
export function reportRunaway({ meter, log }: Context, { text }: Pick<JavaPattern, 'text'>, outcome: string): string {
  const message = `The pattern ${text} took too long on an event and was stopped; the event ${outcome}.`;
  meter.counter('RegexRunawayCount').add();
  log.sparingly('warn', text, message);
  return message;
}

/** Such events must not go on as they are: the pattern may be there to keep a secret out. */
export function deadLetterRunaways(
  context: Context,
  pattern: JavaPattern,
  batch: Batch,
  indexes: readonly number[],
): void {
  const letters = indexes.map((index) => ({
    event: batch.event(index),
    reason: reportRunaway(context, pattern, 'goes to the dead-letter directory'),
  }));
  context.deadLetter(letters);
}
