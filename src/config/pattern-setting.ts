import { type JavaPattern, type JavaRegexOptions, translateJavaRegex } from '../../native-free/java-regex/index.ts';
import { messageOf } from '../errors.ts';
import { type Options, setting } from './settings.ts';

/** Like `setting.regex`, for patterns that are run on event text or whose groups are read. */
export function patternSetting<const O extends Options & JavaRegexOptions>(key: string, options: O) {
  return setting.custom(key, 'Java regex', options, (text): JavaPattern => {
    try {
      return translateJavaRegex(text, options);
    } catch (error) {
      throw new Error(`is not a usable pattern: ${messageOf(error)}`);
    }
  });
}
