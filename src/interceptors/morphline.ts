import { forEachGuarded } from '../../native-free/java-regex/guard.ts';
import type { DeadLetter } from '../component/context.ts';
import { defineInterceptor } from '../component/interceptor.ts';
import { BatchBuilder } from '../event/builder.ts';
import { RUNAWAY } from '../io/outbox.ts';
import { BODY, type MorphlineRecord } from '../protocols/morphline/record.ts';
import { runMorphline } from '../protocols/morphline/run.ts';
import { morphlineSetting } from '../protocols/morphline/settings.ts';

/** Why a morphline's output makes no event. */
function faultIn(records: readonly MorphlineRecord[]): string | undefined {
  if (records.length > 1)
    return `The morphline made ${records.length} records of one event; an interceptor may make one.`;
  for (const [field, values] of records[0] ?? []) {
    if (values.length > 1) return `The morphline gave ${field} ${values.length} values; a header has one.`;
  }
  return undefined;
}

export default defineInterceptor({
  type: 'morphline',
  aliases: ['org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder'],
  summary: "Runs a morphline on each event. The record's fields become the headers, and `_attachment_body` the body.",
  settings: { commands: morphlineSetting({ withSolr: false }) },
  async create({ commands }, { log, launch, deadLetter }) {
    const { compileMorphline } = await import('../protocols/morphline/compile.ts');
    const { textOf } = await import('../protocols/morphline/json.ts');
    const builder = new BatchBuilder();
    let records: MorphlineRecord[] = [];
    const collect = (record: MorphlineRecord): boolean => records.push(record) > 0;
    const morphline = await compileMorphline(commands, { log, confDir: launch.confDir }, collect);
    const addEvent = (record: MorphlineRecord): void => {
      for (const [field, [value]] of record) if (field !== BODY) builder.setHeader(field, textOf(value));
      const [body] = record.get(BODY) ?? [''];
      builder.add({ body: Buffer.isBuffer(body) ? body : textOf(body) });
    };
    return {
      intercept(batch) {
        // For each event: its record, why it failed, or nothing if it was dropped.
        const results: (MorphlineRecord | string | undefined)[] = [];
        const step = (index: number): void => {
          records = [];
          results[index] = runMorphline(morphline, batch, index) ?? faultIn(records) ?? records[0];
        };
        forEachGuarded(batch.count, step, (index) => {
          results[index] = RUNAWAY;
        });
        const letters: DeadLetter[] = [];
        results.forEach((result, index) => {
          if (typeof result === 'string') letters.push({ event: batch.event(index), reason: result });
          else if (result) addEvent(result);
        });
        deadLetter(letters);
        return builder.finish();
      },
    };
  },
});
