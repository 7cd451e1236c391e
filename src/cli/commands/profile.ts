import { writeFileSync } from 'node:fs';
import { UserError } from '../../errors.ts';
import { profileOf } from '../../observe/profile.ts';
import { pageOf } from '../../observe/views/page.ts';
import { profileText } from '../../observe/views/text.ts';
import { showProgress } from '../../workloads/table.ts';
import type { Command } from '../command.ts';
import { parseFlags } from '../flags.ts';
import { connectTo, secondsFlag, TARGET_OPTIONS, TARGET_USAGE } from '../running-agent-flags.ts';

const OPTIONS = {
  ...TARGET_OPTIONS,
  seconds: { type: 'string', default: '5' },
  json: { type: 'boolean' },
  html: { type: 'string' },
} as const;

const MIN_INTERVAL_MS = 50;
const SAMPLES = 200;
/** What a reload must leave of the time for there to be a verdict; or half of the time, if that is less. */
const LEAST_SECONDS = 2;

export default {
  summary: 'Find what holds back a running agent, and what would help.',
  usage: `profile [options]
${TARGET_USAGE}
  --seconds N            how long to watch (5); Ctrl-C ends it early
  --json                 print JSON
  --html FILE            also write a report with charts`,

  async run(args) {
    const flags = parseFlags(args, OPTIONS).values;
    const ms = secondsFlag(flags.seconds) * 1000;
    if (flags.html === '') throw new UserError('--html needs the name of a file.');
    const control = await connectTo(flags);
    let isInterrupted = false;
    process.once('SIGINT', () => {
      isInterrupted = true;
    });
    const samples = await control.record(Math.max(MIN_INTERVAL_MS, ms / SAMPLES), (taken) => {
      const share = (taken[taken.length - 1].atMs - taken[0].atMs) / ms;
      showProgress('watching', Math.min(1, share));
      return isInterrupted || share >= 1;
    });
    showProgress();
    const profile = profileOf(
      samples,
      samples,
      Math.min(LEAST_SECONDS, (samples[samples.length - 1].atMs - samples[0].atMs) / 2000),
    );
    console.log(flags.json ? JSON.stringify(profile, null, 2) : profileText(profile, process.stdout));
    if (flags.html) writeFileSync(flags.html, pageOf([profile], { isLive: false }));
    return 0;
  },
} satisfies Command;
