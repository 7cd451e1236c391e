import { isUtf8 } from 'node:buffer';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeDirectorySynced, syncDirectory } from '../../native-free/durable-files.ts';
import type { DeadLetter } from '../component/context.ts';

export const DEAD_LETTER_VERSION = 1;
const FILE_BYTES = 64 << 20;

/** Writes one component's dead letters as JSON lines, with the body as `body` if it is UTF-8 and else as `base64`. */
export class DeadLetterFiles {
  readonly directory: string;
  #path: string | undefined;
  #bytes = 0;

  constructor(root: string, agent: string, component: string) {
    this.directory = join(root, encodeURIComponent(agent), encodeURIComponent(component));
  }

  write(letters: readonly DeadLetter[]): void {
    const time = new Date().toISOString();
    const lines = letters.map(({ event: { headers, body }, reason }) => {
      const content = isUtf8(body) ? { body: body.toString() } : { base64: body.toString('base64') };
      return `${JSON.stringify({ version: DEAD_LETTER_VERSION, time, reason, headers, ...content })}\n`;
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
