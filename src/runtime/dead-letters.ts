import { isUtf8 } from 'node:buffer';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeDirectorySynced, syncDirectory } from '../../native-free/durable-files.ts';
import type { DeadLetter } from '../component/context.ts';
import type { Event } from '../event/batch.ts';
import type { EventInit } from '../event/builder.ts';

const DEAD_LETTER_VERSION = 1;
const FILE_BYTES = 64 << 20;

/** The body stands as `body` if it is UTF-8, and else as `base64`. */
export function eventAsJson({ headers, body }: Event): object {
  return isUtf8(body) ? { headers, body: body.toString() } : { headers, base64: body.toString('base64') };
}

/** Undefined for a line that is not a dead letter of this format. */
export function parseDeadLetter(line: string): EventInit | undefined {
  try {
    const { version, headers = {}, body, base64 } = JSON.parse(line);
    const isText = (value: unknown): boolean => typeof value === 'string';
    if (version !== DEAD_LETTER_VERSION || !isText(body ?? base64) || !Object.values(headers).every(isText))
      return undefined;
    return { headers, body: body ?? Buffer.from(base64, 'base64') };
  } catch {
    return undefined;
  }
}

/** Writes one component's dead letters as JSON lines. */
export class DeadLetterFiles {
  readonly directory: string;
  #path: string | undefined;
  #bytes = 0;

  constructor(root: string, agent: string, component: string) {
    this.directory = join(root, encodeURIComponent(agent), encodeURIComponent(component));
  }

  write(letters: readonly DeadLetter[]): void {
    const time = new Date().toISOString();
    const lines = letters.map(({ event, reason }) => {
      return `${JSON.stringify({ version: DEAD_LETTER_VERSION, time, reason, ...eventAsJson(event) })}\n`;
    });
    const bytes = Buffer.from(lines.join(''));
    makeDirectorySynced(this.directory, 0o700);
    const path = this.#path ?? join(this.directory, `${Date.now()}-${process.pid}.jsonl`);
    // After a failed write the file may end in half a line, so the next write starts another.
    this.#path = undefined;
    appendFileSync(path, bytes, { mode: 0o600, flush: true });
    syncDirectory(this.directory);
    this.#bytes += bytes.length;
    if (this.#bytes < FILE_BYTES) this.#path = path;
    else this.#bytes = 0;
  }
}
