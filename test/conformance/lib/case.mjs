// Runs one case folder in a temporary directory, either checking or recording expected.json.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../support/ports.js';
import { difference } from './diff.mjs';
import { Child } from './process.mjs';
import { steps } from './steps.mjs';

const POLL_MS = 20;
// A value is recorded once it has held this long. Flume's sinks can pause for 8 s between polls.
const SETTLE_MS = 12_000;
// Epoch milliseconds this close to the run count as "now".
const CLOCK_SLACK_MS = 60_000;

/** An RFC 3164 timestamp in UTC, such as "Mar  5 09:08:07". */
function syslogTime(date) {
  const [, day, month, , time] = date.toUTCString().split(' ');
  return `${month} ${day.replace(/^0/, ' ')} ${time}`;
}

/** The state of one case while it runs; the `run` argument of every step and view. */
class Run {
  startedAt = Date.now();
  dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'conformance-')));
  placeholders = { dir: this.dir, syslogTime: syslogTime(new Date(this.startedAt)) };
  children = [];
  agents = new Map();
  requests = new Map();
  cleanups = [];
  /** Names the current step, in messages and in expected.json. */
  label = 'setup';
  #watched = new Map();

  constructor({ command, record, timeoutMs }, expected) {
    Object.assign(this, { command, record, timeoutMs, expected });
  }

  path = (...parts) => join(this.dir, ...parts);
  port = (name) => this.placeholders[name];
  fill = (text) => text.replace(/\{\{(\w+)\}\}/g, (whole, name) => this.placeholders[name] ?? whole);

  /** Replaces what differs from run to run: placeholder values, the clock and random UUIDs. */
  normalise(text) {
    for (const [name, value] of Object.entries(this.placeholders)) {
      text = text.replaceAll(typeof value === 'number' ? new RegExp(`\\b${value}\\b`, 'g') : value, `{{${name}}}`);
    }
    const isNow = (ms) => ms > this.startedAt - CLOCK_SLACK_MS && ms < Date.now() + CLOCK_SLACK_MS;
    return text
      .replace(/(?<!\d)\d{13}(?!\d)/g, (digits) => (isNow(Number(digits)) ? '<now>' : digits))
      .replace(/[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}/g, '<uuid>');
  }

  spawn(args, env) {
    const child = new Child(this.command, args.map(this.fill), { HOME: this.dir, ...env });
    this.children.push(child);
    return child;
  }

  async stop(name, signal = 'SIGTERM') {
    const agent = this.agents.get(name);
    this.#failIfCrashed();
    this.agents.delete(name);
    agent.signal(signal);
    await this.until(`${name} to exit on ${signal}`, () => agent.exited);
  }

  /** Polls until `probe` gives something truthy, and returns that. */
  async until(what, probe, explain = () => `timed out waiting for ${what}`) {
    const deadline = Date.now() + this.timeoutMs;
    for (;;) {
      const result = await probe();
      if (result) return result;
      this.#failIfCrashed();
      if (Date.now() > deadline) throw new Error(explain());
      await sleep(POLL_MS);
    }
  }

  /** Checks, or records, a value that will not change. */
  observeOnce(value) {
    if (this.record) this.expected[this.label] = value;
    const problem = difference(this.expected[this.label], value);
    if (problem) throw new Error(problem);
  }

  /** Polls `read` until it gives the expected value or, when recording, until it settles. */
  async observe(read) {
    if (this.record) this.expected[this.label] = await this.#settle(read);
    let problem;
    const matches = async () => {
      try {
        problem = difference(this.expected[this.label], await read());
      } catch (error) {
        problem = error.message;
      }
      return !problem;
    };
    await this.until('a match', matches, () => problem);
  }

  /** Like observe, but the last value seen of each subject must still hold after shutdown. */
  async watch(subject, read) {
    await this.observe(read);
    this.#watched.set(subject, { label: this.label, read });
  }

  async finish() {
    this.label = 'shutdown';
    this.#runCleanups();
    await Promise.all([...this.agents.keys()].map((name) => this.stop(name)));
    for (const { label, read } of this.#watched.values()) {
      const problem = difference(this.expected[label], read());
      if (problem) throw new Error(`step ${label} no longer holds: ${problem}`);
    }
  }

  dispose(keep) {
    this.#runCleanups();
    for (const child of this.children) child.destroy();
    if (keep) fs.writeFileSync(this.path('console.log'), this.children.map((child) => child.output).join('\n'));
    else fs.rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  async #settle(read) {
    let last;
    let since = Date.now();
    await this.until('the value to settle', async () => {
      await sleep(200);
      const value = await Promise.resolve()
        .then(read)
        .catch(() => undefined);
      if (difference(last, value)) [last, since] = [value, Date.now()];
      return last !== undefined && Date.now() - since > SETTLE_MS;
    });
    return last;
  }

  #runCleanups() {
    for (const cleanup of this.cleanups.splice(0)) cleanup();
  }

  #failIfCrashed() {
    const child = this.children.find(({ exited, mayExit }) => exited && !mayExit);
    if (child)
      throw new Error(`agent exited (${child.status}); last output ${JSON.stringify(child.output.slice(-200))}`);
  }
}

/** Resolves if the case passes; otherwise rejects with a one-line message. */
export async function runCase(folder, options) {
  const read = (name) => fs.readFileSync(join(folder, name), 'utf8');
  const conf = read('agent.conf');
  const script = read('case.json');
  const { dirs = ['in', 'out'], steps: list } = JSON.parse(script);
  const run = new Run(options, options.record ? {} : JSON.parse(read('expected.json')));
  let keep = options.keep;
  try {
    for (const name of new Set((conf + script).match(/\bport\d+\b/g))) run.placeholders[name] = await freePort();
    for (const dir of dirs) fs.mkdirSync(run.path(dir), { recursive: true });
    fs.writeFileSync(run.path('agent.conf'), run.fill(conf));

    for (const [index, step] of list.entries()) {
      const [[kind, subject]] = Object.entries(step);
      run.label = `${index + 1} ${kind} ${[subject].flat()[0]}`;
      if (!Object.hasOwn(steps, kind)) throw new Error('unknown step');
      await steps[kind](run, step);
    }
    await run.finish();
    if (options.record) fs.writeFileSync(join(folder, 'expected.json'), `${JSON.stringify(run.expected, null, 2)}\n`);
    else keep = false;
  } catch (error) {
    throw new Error(`[${run.label}] ${error.message}${keep ? ` (kept ${run.dir})` : ''}`);
  } finally {
    run.dispose(keep);
  }
}
