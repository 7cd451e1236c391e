import { forEachGuarded, mayRunAway } from '../../native-free/java-regex/guard.ts';
import { defineInterceptor } from '../component/interceptor.ts';
import { reportRunaway } from '../component/runaway.ts';
import { patternSetting } from '../config/pattern-setting.ts';
import { setting } from '../config/settings.ts';

const MAX_REMEMBERED_NAMES = 4096;

export default defineInterceptor({
  type: 'remove_header',
  aliases: ['org.apache.flume.interceptor.RemoveHeaderInterceptor$Builder'],
  summary: 'Removes headers by name or by pattern.',
  settings: {
    withName: setting.string('withName', { optional: true, doc: 'One name.' }),
    fromList: setting.string('fromList', { optional: true, doc: 'Several names.' }),
    separator: patternSetting('fromListSeparator', { default: '\\s*,\\s*', doc: 'What stands between them.' }),
    matching: patternSetting('matching', { optional: true, whole: true, doc: 'Names that match as a whole.' }),
  },
  create({ withName, fromList, separator, matching }, context) {
    // `split` puts what the separator's groups captured between the pieces.
    const stride = new RegExp(`${separator.regex.source}|`, 'u').exec('')?.length ?? 1;
    const listed = new Set([
      withName,
      ...(fromList?.split(separator.regex).filter((_, at) => at % stride === 0) ?? []),
    ]);
    const verdicts = new Map<string, boolean>();

    /** Senders choose the names, so the pattern is guarded here too. */
    function matches(name: string): boolean {
      if (!matching) return false;
      if (verdicts.has(name)) return verdicts.get(name) as boolean;
      let isMatch = false;
      const test = (): void => {
        isMatch = matching.regex.test(name);
      };
      if (!mayRunAway(matching.cost, Uint32Array.of(0, name.length))) test();
      else forEachGuarded(1, test, () => reportRunaway(context, matching, 'keeps the header'));
      if (verdicts.size === MAX_REMEMBERED_NAMES) verdicts.clear();
      verdicts.set(name, isMatch);
      return isMatch;
    }
    return { intercept: (batch) => batch.withoutHeaders((name) => listed.has(name) || matches(name)) };
  },
});
