import { asTailed, divideInput, fileRoll, memoryChannel, oneFlow, taildirOf } from '../parts.ts';
import type { Workload } from '../workload.ts';

export default {
  summary: 'tail, with the input spread over 5,000 files',
  async prepare(setup) {
    const source = taildirOf(await divideInput(setup, 5000), 'part-.*', setup);
    return {
      agents: { a1: oneFlow(source, memoryChannel(setup), fileRoll(setup)) },
      expect: asTailed,
      unordered: true,
    };
  },
} satisfies Workload;
