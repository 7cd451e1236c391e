import { forEachGuarded, mayRunAway } from '../../../../native-free/text/java-regex/guard.ts';
import { setting } from '../../../config/settings.ts';
import type { Context } from '../../../contracts/context.ts';
import { defineInterceptor } from '../../../contracts/interceptor.ts';
import { reportRunaway } from '../../../contracts/runaway.ts';
import { eventTimeSettings, timelessReporter } from '../../../engines/fields/event-time.ts';
import { invalidHandler, ON_INVALID } from '../../../engines/fields/invalid-events.ts';
import { namedSettings } from '../../../engines/fields/settings.ts';
import type { Expression } from '../../../engines/grok/compile.ts';
import { accessLogParser } from '../../../formats/fields/access-log.ts';
import { csvParser, headingTest } from '../../../formats/fields/csv.ts';
import { logfmtParser } from '../../../formats/fields/logfmt.ts';
import { FIELD_TYPES, type LineParser, ObjectWriter } from '../../../formats/fields/object-writer.ts';
import { syslogParser } from '../../../formats/fields/syslog.ts';
import { timeReader } from '../../../formats/fields/time.ts';
import { batchParser, plainWalk, type Walk } from './batch-parser.ts';
import { patternParser } from './pattern.ts';
import { parseType, type Syntax, syntaxSetting } from './settings.ts';

const MISTYPED_WARNING = 'A value does not fit the type of its field, and is written as a string.';

function lineParser(syntax: Syntax, timeZone: string | undefined, writer: ObjectWriter): LineParser {
  if ('logFormats' in syntax) return accessLogParser(syntax.logFormats, writer);
  if ('expression' in syntax) return patternParser(syntax.expression, writer);
  if (syntax.format === 'csv') return csvParser(syntax.columns, syntax.separator, writer);
  return syntax.format === 'syslog' ? syslogParser(timeZone, writer) : logfmtParser(writer);
}

function guardedWalk({ text, cost }: Expression, context: Context): Walk {
  return (batch, step, giveUp) => {
    if (!mayRunAway(cost, batch.offsets)) return plainWalk(batch, step, giveUp);
    forEachGuarded(batch.count, step, (index) => {
      reportRunaway(context, { text }, 'counts as not fitting');
      giveUp(index);
    });
  };
}

/** Undefined where only the lines tell. */
function fieldNames(syntax: Syntax): readonly string[] | undefined {
  if ('expression' in syntax) return syntax.expression.captures.map(({ field }) => field);
  if ('logFormats' in syntax) return [...syntax.logFormats.flatMap(({ names }) => names), 'method', 'path', 'protocol'];
  return syntax.format === 'csv' ? syntax.columns : undefined;
}

export default defineInterceptor({
  type: 'parse',
  summary: 'Turns a line of a log into a JSON object of its fields.',
  settings: {
    syntax: syntaxSetting,
    types: namedSettings('types.', (key) =>
      setting.custom(key, FIELD_TYPES.join(', '), { optional: true, doc: 'The type of the field NAME.' }, parseType),
    ),
    timeField: setting.string('timestampField', {
      optional: true,
      doc: "The field that holds the event's time. For `nginx`, `apache` and `syslog` it is `time`.",
    }),
    time: eventTimeSettings,
    onInvalid: setting.choice('onInvalid', ON_INVALID, {
      default: 'pass',
      doc: 'What becomes of an event that does not fit the format. It is counted in any case.',
    }),
  },
  check({ syntax, types, timeField }, scope) {
    const names = fieldNames(syntax);
    if (!names) return;
    const unknown = `names none of the fields, which are ${[...new Set(names)].join(', ')}.`;
    for (const name of types.keys()) if (!names.includes(name)) scope.warn(`types.${name}`, unknown);
    if (timeField && !names.includes(timeField)) scope.error('timestampField', unknown);
  },
  create({ syntax, types, timeField: namedTimeField, time, onInvalid }, context) {
    const hasOwnTime = syntax.format === 'syslog' || ('logFormats' in syntax && fieldNames(syntax)?.includes('time'));
    const timeField = namedTimeField ?? (hasOwnTime ? 'time' : undefined);
    const writer = new ObjectWriter(types, timeField, timeReader(time.format, time.zone));
    const warnOfOrder = (names: readonly string[]): void => {
      const effect = 'Values are named by their place, so those below it get the wrong names';
      context.log.sparingly(
        'error',
        'heading',
        `A heading has the columns in another order: ${names.join(', ')}. ${effect}.`,
      );
    };
    const parse = batchParser(
      writer,
      lineParser(syntax, time.zone, writer),
      'expression' in syntax ? guardedWalk(syntax.expression, context) : plainWalk,
      syntax.format === 'csv' && syntax.skipsHeading
        ? headingTest(syntax.columns, syntax.separator, warnOfOrder)
        : undefined,
    );
    const reportTimeless = timelessReporter(timeField, time, context);
    const handleUnfit = invalidHandler(
      onInvalid,
      'UnparsedEventCount',
      `in the ${syntax.format} format (or not in UTF-8)`,
      context,
    );
    const mistypedCount = context.meter.counter('MistypedEventCount');
    return {
      isStateless: true,
      intercept(input) {
        const { batch, times, unfit, headings, mistyped, timeless } = parse(input);
        mistypedCount.add(mistyped);
        if (mistyped > 0) context.log.sparingly('warn', MISTYPED_WARNING, MISTYPED_WARNING);
        if (timeField) reportTimeless(timeless);
        return handleUnfit(input, timeField ? batch.withColumn(time.header, times) : batch, unfit, headings);
      },
    };
  },
});
