// Rows for what is newer than 0.2.0 and has no named workload.
import { createReadStream, createWriteStream, mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { createGzip } from 'node:zlib';
import { type Expectation, linesIn } from '../../src/workloads/digest.ts';
import { WORKLOADS } from '../../src/workloads/index.ts';
import { convertInput, taildirOf, under } from '../../src/workloads/parts.ts';
import type { AgentConfig } from '../../src/workloads/workload.ts';
import type { Cell, Row } from './cell.ts';
import { FIELD_ROWS } from './field-rows.ts';
import { rowOf } from './rates.ts';
import { testFile } from './servers.ts';
import { selected } from './variations.ts';
import { example, fileChannel, intercepted, numberOf, tailOf, vary } from './vary.ts';

const { FakeJournal } = await import(testFile('support/fakes/journalctl.js'));

const TRACE = `
java.lang.IllegalStateException: the cart is closed
\tat shop.Cart.add(Cart.java:41)
\tat shop.Server.handle(Server.java:112)
Caused by: java.io.IOException: broken pipe
\tat shop.Store.write(Store.java:77)
\t... 2 more`;
const LINES_PER_TRACE = 20;

const withTrace = (line: string): string => (numberOf(line) % LINES_PER_TRACE === 0 ? line + TRACE : line);

/** The last record waits for more lines, here for ever. */
const multiline = (settings: AgentConfig): Row =>
  vary(async (cell) => ({
    newSource: await tailOf(cell, withTrace),
    source: { ...settings, multilineEventTimeoutSeconds: 0 },
    expect: (line) => (numberOf(line) < cell.events - 1 ? withTrace(line) : undefined),
    sinkEvents: cell.events - 1,
  }));

/** taildir on a file that `write` makes. */
const tailOfFile = (name: string, write: (cell: Cell, path: string) => Promise<void>): Row =>
  vary(async (cell) => {
    const directory = join(cell.dir, 'in');
    mkdirSync(directory);
    await write(cell, join(directory, name));
    utimesSync(join(directory, name), 0, 0);
    return { newSource: taildirOf(directory, name, cell) };
  });

async function* asUtf16(input: string): AsyncGenerator<Buffer> {
  yield Buffer.from('\ufeff', 'utf16le');
  for await (const text of createReadStream(input, 'utf8')) yield Buffer.from(text, 'utf16le');
}

const synced = (path: string): NodeJS.WritableStream => createWriteStream(path, { flush: true });

/** A stand-in for `journalctl` prints the entries, since the real one would set the pace. */
const journald = vary(async (cell) => {
  const path = (name: string): string => join(cell.dir, name);
  const write = (name: string, text: string): string => {
    writeFileSync(path(name), text);
    return path(name);
  };
  const journal = new FakeJournal({ path, write });
  let offset = 0;
  // The stand-in takes a cursor for an offset in its file.
  const entryOf = (line: string): string => {
    const entry =
      `__CURSOR=${offset}\n__REALTIME_TIMESTAMP=${1.7e15 + numberOf(line) * 100}\nPRIORITY=6\n` +
      `_PID=${1000 + (numberOf(line) % 7)}\n_HOSTNAME=web-1\n_SYSTEMD_UNIT=shop.service\nMESSAGE=${line}\n`;
    offset += entry.length + 1;
    return entry;
  };
  renameSync(join(await convertInput(cell, entryOf), 'input'), journal.file);
  return { newSource: journal.source };
});

const numberedFiles = vary(async ({ dir, input }) => {
  const directory = join(dir, 'in');
  mkdirSync(directory);
  for await (const lines of linesIn(input))
    for (const line of lines) writeFileSync(join(directory, `${numberOf(line) + 1}.json`), line, 'latin1');
  return { newSource: { type: example('plugins/numbered-files.js'), directory, positionFile: join(dir, 'position') } };
});

const KEY_STORE = testFile('fixtures/encrypted-channel/test.keystore');
const ENCRYPTION = under('encryption', {
  activeKey: 'key-1',
  keyProvider: 'JCEKSFILE',
  'keyProvider.keyStoreFile': KEY_STORE,
  'keyProvider.keyStorePasswordFile': `${KEY_STORE}.password`,
});

const durableHop = rowOf(async (cell) => {
  const flow = await WORKLOADS.hop.prepare(cell);
  const agents = Object.entries(flow.agents).map(([name, config]) => [
    name,
    { ...config, ...under('channels.c1', fileChannel(cell, name)) },
  ]);
  return { ...flow, agents: Object.fromEntries(agents) };
});

const asPosted: Expectation = (line) => `- ${line}`;

const postLines = rowOf(async (cell) => {
  const flow = await WORKLOADS['batched-http'].prepare(cell);
  const { 'sinks.k1.batchFormat': _, ...a1 } = flow.agents.a1;
  const collector = { ...flow.agents.collector, 'sources.r1.handler': example('plugins/lines-handler.js') };
  const agents = { collector, a1: { ...a1, 'sinks.k1.type': example('plugins/post-lines.js') } };
  return { ...flow, agents, expect: asPosted };
});

export const ADDITIONS: Readonly<Record<string, Row>> = {
  ...FIELD_ROWS,
  'taildir, multiline by a pattern': multiline({
    multiline: true,
    multilinePattern: '^\\d+ ',
    multilinePatternMatched: false,
  }),
  'taildir, stack traces': multiline({ multiline: 'java python go' }),
  'taildir, gzip': tailOfFile('input.gz', ({ input }, path) =>
    pipeline(createReadStream(input), createGzip({ level: 1 }), synced(path)),
  ),
  'taildir, UTF-16': tailOfFile('input', ({ input }, path) => pipeline(asUtf16(input), synced(path))),
  'journald source': journald,
  'encrypted file channel': vary((cell) => ({ channel: { ...fileChannel(cell), ...ENCRYPTION } })),
  'exactly once, hop between file channels': durableHop,
  'exactly once, fan-out to file channels': vary((cell) =>
    selected(cell, { type: 'replicating' }, (name) => fileChannel(cell, name)),
  ),
  'plugin interceptor, asynchronous': intercepted(
    { type: fileURLToPath(new URL('async-interceptor.js', import.meta.url)) },
    (line) => `seen ${line}`,
  ),
  'plugin sink, post-lines': postLines,
  'plugin source, numbered-files': numberedFiles,
};
