import { isUtf8 } from 'node:buffer';
import { UserError } from '../../errors.ts';
import { headerText } from '../../event/header-text.ts';
import { AgentGoneError } from '../../observe/control-client.ts';
import { printable } from '../../observe/format.ts';
import type { TappedEvent } from '../../observe/taps.ts';
import { countOf } from '../../workloads/options.ts';
import type { Command } from '../command.ts';
import { parseFlags } from '../flags.ts';
import { connectTo, secondsFlag, TARGET_OPTIONS, TARGET_USAGE } from '../running-agent-flags.ts';

const OPTIONS = {
  ...TARGET_OPTIONS,
  rate: { type: 'string', default: '10' },
  count: { type: 'string' },
  seconds: { type: 'string' },
  json: { type: 'boolean' },
} as const;

const MAX_RATE = 1000;

function lineOf({ headers, base64, bytes }: TappedEvent, asJson: boolean): string {
  const body = Buffer.from(base64, 'base64');
  if (asJson) {
    const json = JSON.stringify({ headers, ...(isUtf8(body) ? { body: body.toString() } : { base64 }), bytes });
    // JSON leaves DEL and the C1 controls as they are.
    return json.replace(/\p{Cc}/gu, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  }
  const lead = Object.keys(headers).length > 0 ? `${headerText(headers)} ` : '';
  return printable(`${lead}${body}${bytes > body.length ? `… (${bytes} bytes)` : ''}`);
}

export default {
  summary: 'Show some of the events that pass through a running agent.',
  usage: `tap COMPONENT [options]
  COMPONENT              a source (after its interceptors), a channel or a sink
${TARGET_USAGE}
  --rate N               at most this many events a second (10; up to ${MAX_RATE})
  --count N, --seconds N end after so many events, or so long
  --json                 one JSON object for each event`,

  async run(args) {
    const { values: flags, positionals } = parseFlags(args, OPTIONS, true);
    if (positionals.length !== 1) throw new UserError('Name one source, channel or sink, as in flume-ng tap c1.');
    const perSecond = countOf('rate', flags.rate, MAX_RATE);
    const count = flags.count === undefined ? Number.POSITIVE_INFINITY : countOf('count', flags.count);
    const seconds = flags.seconds === undefined ? undefined : secondsFlag(flags.seconds);
    const control = await connectTo(flags);
    await control.ask({ ask: 'tap', component: positionals[0], perSecond });
    console.error(`Tapping ${printable(positionals[0])}: up to ${perSecond} events a second.`);
    if (seconds) setTimeout(() => control.close(), seconds * 1000);
    process.once('SIGINT', () => control.close()).stdout.on('error', () => control.close());
    try {
      for (let left = count; left > 0; left--) console.log(lineOf(await control.next(), flags.json ?? false));
    } catch (error) {
      if (!(error instanceof AgentGoneError)) throw error;
    }
    return 0;
  },
} satisfies Command;
