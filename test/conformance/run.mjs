#!/usr/bin/env node
// Black-box conformance runner for flume-ng-compatible agents. See README.md.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { runCase } from './lib/case.mjs';

const USAGE =
  "usage: node run.mjs --agent 'COMMAND' [--cases DIR] [--record] [--jobs N] [--timeout SECONDS] [--keep] [FILTER]";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    agent: { type: 'string' },
    cases: { type: 'string', default: fileURLToPath(new URL('cases', import.meta.url)) },
    record: { type: 'boolean', default: false },
    jobs: { type: 'string', default: '4' },
    timeout: { type: 'string', default: '45' },
    keep: { type: 'boolean', default: false },
  },
});
const jobs = Number(values.jobs);
const timeoutMs = Number(values.timeout) * 1000;
if (!values.agent || !(jobs >= 1) || !(timeoutMs > 0)) {
  console.error(USAGE);
  process.exit(2);
}

const filter = new RegExp(positionals[0] ?? '');
const queue = readdirSync(values.cases)
  .filter((name) => filter.test(name) && existsSync(join(values.cases, name, 'case.json')))
  .sort();
if (queue.length === 0) {
  console.error(`no case in ${values.cases} matches ${filter}`);
  process.exit(2);
}

// Leave through process.exit so that the 'exit' hook in lib/process.mjs ends our children.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

const options = { command: values.agent, record: values.record, keep: values.keep, timeoutMs };
let passed = 0;
let failed = 0;

async function worker() {
  for (let name = queue.shift(); name; name = queue.shift()) {
    try {
      await runCase(join(values.cases, name), options);
      passed++;
    } catch (error) {
      failed++;
      console.log(`FAIL ${name}: ${error.message}`);
    }
  }
}

await Promise.all(Array.from({ length: jobs }, worker));
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed ? 1 : 0;
