import type { JavaPattern } from '../../native-free/java-regex/index.ts';
import type { Context } from './context.ts';

/** Counts and logs that a pattern was stopped on one event. `outcome` continues "the event ...". Returns the message. */
export function reportRunaway({ meter, log }: Context, { text }: JavaPattern, outcome: string): string {
  const message = `The pattern ${text} took too long on an event and was stopped; the event ${outcome}.`;
  meter.counter('RegexRunawayCount').add();
  log.sparingly('warn', text, message);
  return message;
}
