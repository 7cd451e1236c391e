import { withRoom } from '../../../native-free/bytes/index.ts';
import { leaseWriter } from '../../../native-free/kernels/workspace.ts';
import { patternSetting } from '../../config/pattern-setting.ts';
import { setting } from '../../config/settings.ts';
import { defineInterceptor, FILTERED_COUNTER } from '../../contracts/interceptor.ts';
import { deadLetterRunaways } from '../../contracts/runaway.ts';
import { findMatches } from '../../event/body-texts.ts';

export default defineInterceptor({
  type: 'regex_filter',
  aliases: ['org.apache.flume.interceptor.RegexFilteringInterceptor$Builder'],
  summary: 'Keeps, or drops, the events in whose body a pattern is found.',
  settings: {
    pattern: patternSetting('regex', { default: '.*', testOnly: true, doc: 'Looked for anywhere in the body.' }),
    exclude: setting.boolean('excludeEvents', { default: false, doc: 'Drop the events that match, not the others.' }),
  },
  create({ pattern, exclude }, context) {
    const filtered = context.meter.counter(FILTERED_COUNTER);
    const scratch = leaseWriter();
    const unwanted = exclude ? 1 : 0;
    let flags = new Uint8Array(0);
    let kept: Uint32Array = new Uint32Array(0);
    return {
      isStateless: true,
      intercept(batch) {
        kept = withRoom(kept, batch.count);
        if (flags.length < kept.length) flags = new Uint8Array(kept.length);
        const runaways: number[] = [];
        findMatches(batch, pattern, flags, (index) => runaways.push(index));
        for (const index of runaways) flags[index] = unwanted;
        deadLetterRunaways(context, pattern, batch, runaways);
        let count = 0;
        // Without a branch, which would be mispredicted at every other event.
        for (let index = 0; index < batch.count; index++) {
          kept[count] = index;
          count += flags[index] ^ unwanted;
        }
        filtered.add(batch.count - count - runaways.length);
        return batch.select(kept.subarray(0, count), scratch);
      },
    };
  },
});
