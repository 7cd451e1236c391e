import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isoParser } from '../../../native-free/text/date-pattern/index.ts';
import type { SourceNode, Topology } from '../../config/topology.ts';
import { messageOf, UserError } from '../../errors.ts';
import type { Headers } from '../../event/index.ts';
import { LineSplitter } from '../../event/lines.ts';
import { textOf } from '../../formats/text/input-text.ts';
import type { Command } from '../command.ts';
import { parseFlags } from '../flags.ts';
import { LAUNCH_OPTIONS, LAUNCH_USAGE, prepareLaunch } from '../launch.ts';
import { loadTopology } from '../load-topology.ts';
import { addResult, differences, parseExpected, type Results } from '../trial/expectation.ts';
import { startTrial } from '../trial/trial.ts';

const OPTIONS = {
  ...LAUNCH_OPTIONS,
  source: { type: 'string' },
  input: { type: 'string' },
  header: { type: 'string', multiple: true },
  now: { type: 'string' },
  expect: { type: 'string' },
} as const;

const LINES_PER_WRITE = 64;

function sourceNamed(name: string | undefined, { sources }: Topology): SourceNode {
  const candidates = sources.filter((source) => name === undefined || source.name === name);
  if (candidates.length === 1) return candidates[0];
  if (sources.length === 0) throw new UserError('The agent has no source.');
  throw new UserError(`Name a source with --source: ${sources.map((source) => source.name).join(', ')}.`);
}

function parseHeaders(pairs: readonly string[]): Headers {
  return Object.fromEntries(
    pairs.map((pair) => {
      const match = /^([^=]+)=(.*)$/s.exec(pair);
      if (!match) throw new UserError(`--header must be NAME=VALUE, not "${pair}".`);
      return match.slice(1);
    }),
  );
}

/** Interceptors and escapes, a plugin's too, ask `Date.now` for the time. */
function stopClock(text: string): void {
  const epochMs = isoParser()(text);
  if (Number.isNaN(epochMs)) throw new UserError(`--now must be a time such as 2026-01-31T12:00:00Z, not "${text}".`);
  Date.now = () => epochMs;
}

async function readLines(path = '-'): Promise<Buffer[]> {
  if (path === '-' && process.stdin.isTTY) console.error('Type some lines, and then Ctrl-D.');
  const text = await buffer(textOf(path === '-' ? process.stdin : createReadStream(path))).catch((error) => {
    throw new UserError(`${path} cannot be read: ${messageOf(error)}`);
  });
  const ended = text.length === 0 || text.at(-1) === 0x0a ? text : Buffer.concat([text, Buffer.from('\n')]);
  const splitter = new LineSplitter();
  return [...splitter.withoutCarriageReturns(splitter.complete(ended))].map(({ body }) => body);
}

/** Prints lines many at a time, but without delay when the trial has to wait for something. */
class Printer {
  #lines: string[] = [];

  add(line: string): void {
    if (this.#lines.push(line) === 1) setImmediate(() => this.flush());
    if (this.#lines.length === LINES_PER_WRITE) this.flush();
  }

  flush(): void {
    if (this.#lines.length > 0) console.log(this.#lines.splice(0).join('\n'));
  }
}

function judge(expected: Results, actual: Results): number {
  if (actual.size === 0) throw new UserError('The input has no lines, so nothing was tested.');
  const found = differences(expected, actual);
  console.log(found.length > 0 ? found.join('\n') : `All ${actual.size} line(s) gave what is expected.`);
  return found.length > 0 ? 1 : 0;
}

export default {
  summary: 'Show what each sink would get from some sample lines, without touching anything.',
  usage: `test -f FILE [-n NAME] [--input FILE] [--expect FILE] [options]
${LAUNCH_USAGE}
  --input FILE           the lines, each of which is an event; without it, standard input
  --source NAME          whose interceptors and selector to use, if the agent has several
  --header NAME=VALUE    a header that the source would set; may be repeated
  --now TIME             what the clock shows, such as 2026-01-31T12:00:00Z
  --expect FILE          compare with a saved output; the exit status is 1 if they differ`,

  async run(args) {
    const { values: flags } = parseFlags(args, OPTIONS);
    const { topology, secrets } = await loadTopology(prepareLaunch(flags, 'inspect'));
    const source = sourceNamed(flags.source, topology);
    const headers = parseHeaders(flags.header ?? []);
    const expected =
      flags.expect === undefined ? undefined : parseExpected(flags.expect, await readLines(flags.expect));
    if (flags.now !== undefined) stopClock(flags.now);
    const bodies = await readLines(flags.input);
    const trial = await startTrial(topology, source, secrets);
    const actual: Results = new Map();
    const printer = new Printer();
    try {
      for (const [at, body] of bodies.entries()) {
        for (const result of await trial.run(at + 1, { headers, body })) {
          if (expected) addResult(actual, result);
          else printer.add(result);
        }
      }
    } finally {
      printer.flush();
    }
    await trial.close();
    return expected ? judge(expected, actual) : 0;
  },
} satisfies Command;
