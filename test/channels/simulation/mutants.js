// Copies of the log's code that each lack one sync.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { loadLog, runSchedule } from './schedule.js';

export const LOG_DIRECTORY = dirname(fileURLToPath(import.meta.resolve('#native-free/segment-log/log.js')));
const SYNC_CALL = /[\w.#]+\.sync(Directory)?\([^()]*\)/g;
/** The first has the real disk, and the second only keeps copies of damaged bytes. */
const EXEMPT = ['disk.js', 'damage.js'];

export function mutants() {
  const files = fs.readdirSync(LOG_DIRECTORY).filter((name) => name.endsWith('.js') && !EXEMPT.includes(name));
  return files.flatMap((file) => {
    const text = fs.readFileSync(join(LOG_DIRECTORY, file), 'utf8');
    return [...text.matchAll(SYNC_CALL)].map(({ 0: call, index }) => ({
      name: `${file}:${text.slice(0, index).split('\n').length} ${call}`,
      file,
      text: `${text.slice(0, index)}Promise.resolve()${text.slice(index + call.length)}`,
    }));
  });
}

/** The error of the first schedule that fails with the mutant, if any does. */
export async function firstFailure({ file, text }, schedules) {
  const root = fs.mkdtempSync(join(tmpdir(), 'millrace-mutant-'));
  try {
    fs.cpSync(dirname(LOG_DIRECTORY), root, { recursive: true, filter: (path) => !path.endsWith('.ts') });
    fs.symlinkSync(join(LOG_DIRECTORY, '../../../node_modules'), join(root, 'node_modules'));
    fs.writeFileSync(join(root, 'package.json'), '{"type":"module"}');
    fs.writeFileSync(join(root, 'segment-log', file), text);
    const code = await loadLog(pathToFileURL(join(root, 'segment-log')));
    for (let seed = 1; seed <= schedules; seed++) {
      const error = await runSchedule(seed, code).then(
        () => undefined,
        (failure) => failure,
      );
      if (error) return error;
    }
    return undefined;
  } finally {
    fs.rmSync(root, { recursive: true });
  }
}
