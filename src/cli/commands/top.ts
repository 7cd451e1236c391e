import { emitKeypressEvents } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Control } from '../../observe/control-client.ts';
import { type Profile, profileOf } from '../../observe/profile.ts';
import { lastSeconds, type Sample } from '../../observe/sample.ts';
import { profileText, topLines } from '../../observe/views/text.ts';
import type { Command } from '../command.ts';
import { parseFlags } from '../flags.ts';
import { connectTo, TARGET_OPTIONS, TARGET_USAGE } from '../running-agent-flags.ts';

const OPTIONS = { ...TARGET_OPTIONS, once: { type: 'boolean' } } as const;
const REFRESH_MS = 1000;
const WINDOW_SECONDS = 5;
const CHART_SECONDS = 60;

/** The alternate screen, without a cursor or wrapping; and back. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';

async function* profiles(control: Control): AsyncGenerator<Profile, never> {
  let charted: readonly Sample[] = await control.ask({ ask: 'history' });
  let window: readonly Sample[] = [await control.ask({ ask: 'sample' })];
  for (;;) {
    await sleep(REFRESH_MS);
    const sample: Sample = await control.ask({ ask: 'sample' });
    window = lastSeconds([...window, sample], WINDOW_SECONDS - 0.5);
    charted = lastSeconds([...charted, sample], CHART_SECONDS);
    yield profileOf(window, charted, (REFRESH_MS / 1000) * 0.9);
  }
}

/** Returns only by an exit or an error. */
async function fillScreen(updates: AsyncGenerator<Profile>): Promise<void> {
  const { stdin, stdout } = process;
  let profile: Profile | undefined;
  let scroll = 0;
  const draw = (): void => {
    const lines = profile ? topLines(profile, stdout) : ['Measuring…'];
    const rows = stdout.rows || 24;
    scroll = Math.max(0, Math.min(scroll, lines.length - rows));
    stdout.write(`\x1b[H\x1b[J${lines.slice(scroll, scroll + rows).join('\r\n')}`);
  };
  const leave = (): void => void stdout.write(LEAVE);
  const quit = (): never => process.exit(0);
  process.once('exit', leave).once('SIGINT', quit).once('SIGTERM', quit);
  if (stdin.isTTY) {
    emitKeypressEvents(stdin.setRawMode(true));
    stdin.on('keypress', (_, { name, ctrl }) => {
      if (name === 'q' || name === 'escape' || (ctrl && name === 'c')) quit();
      const steps: Record<string, number> = { up: -1, down: 1, pageup: -stdout.rows, pagedown: stdout.rows };
      scroll += steps[name] ?? 0;
      draw();
    });
  }
  stdout.on('resize', draw).write(ENTER);
  try {
    draw();
    for await (profile of updates) draw();
  } finally {
    process.off('exit', leave);
    leave();
  }
}

export default {
  summary: 'Watch a running agent in the terminal.',
  usage: `top [options]
${TARGET_USAGE}
  --once                 print one picture and end, as it does without a terminal
q quits; the arrow and page keys scroll.`,

  async run(args) {
    const flags = parseFlags(args, OPTIONS).values;
    const updates = profiles(await connectTo(flags));
    if (process.stdout.isTTY && !flags.once) await fillScreen(updates);
    else console.log(profileText((await updates.next()).value, process.stdout));
    return 0;
  },
} satisfies Command;
