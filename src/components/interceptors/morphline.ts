import { forEachGuarded } from '../../../native-free/text/java-regex/guard.ts';
import type { DeadLetter } from '../../contracts/context.ts';
import { ANY_HEADER, defineInterceptor } from '../../contracts/interceptor.ts';
import { RUNAWAY } from '../../engines/batched-request/outbox.ts';
import { BODY, type MorphlineRecord } from '../../engines/morphline/record.ts';
import { runMorphline } from '../../engines/morphline/run.ts';
import { morphlineSetting } from '../../engines/morphline/settings.ts';
import { BatchBuilder } from '../../event/index.ts';

/** A body, and then each header's name and value. Records are too large to keep until the batch is done. */
type Outcome = [body: Buffer | string, ...headers: string[]];

/** The event that the records make. A string is the reason why they make none, and undefined means that it is dropped. */
function outcomeOf(
  records: readonly MorphlineRecord[],
  textOf: (value: unknown) => string,
): Outcome | string | undefined {
  if (records.length === 0) return undefined;
  if (records.length > 1)
    return `The morphline made ${records.length} records of one event; an interceptor may make one.`;
  const outcome: Outcome = [''];
  for (const [field, values] of records[0]) {
    if (values.length > 1) return `The morphline gave ${field} ${values.length} values; a header has one.`;
    if (field !== BODY) outcome.push(field, textOf(values[0]));
    else outcome[0] = Buffer.isBuffer(values[0]) ? values[0] : textOf(values[0]);
  }
  return outcome;
}

export default defineInterceptor({
  type: 'morphline',
  aliases: ['org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder'],
  summary: "Runs a morphline on each event. The record's fields become the headers, and `_attachment_body` the body.",
  settings: { commands: morphlineSetting({ withSolr: false }) },
  async create({ commands }, { log, launch, deadLetter }) {
    const { compileMorphline } = await import('../../engines/morphline/compile.ts');
    const { textOf } = await import('../../engines/morphline/json.ts');
    const builder = new BatchBuilder();
    let records: MorphlineRecord[] = [];
    const collect = (record: MorphlineRecord): boolean => records.push(record) > 0;
    const morphline = await compileMorphline(commands, { log, confDir: launch.confDir }, collect);
    return {
      isStateless: true,
      // Its commands can draw on the clock and on chance.
      varyingHeader: ANY_HEADER,
      intercept(batch) {
        // For each event: what it became, why it failed, or nothing if it was dropped.
        const results: (Outcome | string | undefined)[] = [];
        const step = (index: number): void => {
          records = [];
          const fault = runMorphline(morphline, batch, index);
          results[index] = fault ?? outcomeOf(records, textOf);
        };
        forEachGuarded(batch.count, step, (index) => {
          results[index] = RUNAWAY;
        });
        const letters: DeadLetter[] = [];
        results.forEach((result, index) => {
          if (typeof result === 'string') letters.push({ event: batch.event(index), reason: result });
          else if (result) {
            for (let at = 1; at < result.length; at += 2)
              builder.setHeader(result[at] as string, result[at + 1] as string);
            builder.add({ body: result[0] });
          }
        });
        deadLetter(letters);
        return builder.finish();
      },
    };
  },
});
