// `npm start`: tails generated logs through a real agent and leaves the config and the output to look at.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeInput } from '../src/bench/input.ts';
import { runWorkload } from '../src/bench/run.ts';
import { resultTable, showProgress, whole } from '../src/bench/table.ts';
import tail from '../src/bench/workloads/tail.ts';

const EVENTS = 1_000_000;

const dir = mkdtempSync(join(tmpdir(), 'millrace-demo-'));
const input = join(dir, 'generated.log');
console.log(`Moving ${whole(EVENTS)} generated log lines: ${tail.summary}.\n`);
writeInput(input, { events: EVENTS });
const result = await runWorkload(tail, { dir, input, batchSize: 1000, capacity: 100_000, onProgress: showProgress });
showProgress();
rmSync(input);
console.log(resultTable('tail', result));
console.log(`\nThe output is in ${join(dir, 'out')}, and the Flume config that made it is ${join(dir, 'a1.conf')}.`);
console.log('The rate includes starting the agent; bin/flume-ng bench makes a longer run.');
