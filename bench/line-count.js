import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';

/** Counts the lines of a file_roll sink's one file as it grows. */
export class Lines {
  #count = 0;
  #offset = 0;
  #buffer = Buffer.alloc(1 << 20);

  constructor(directory) {
    this.directory = directory;
    this.sink = { type: 'file_roll', 'sink.directory': directory, 'sink.rollInterval': 0 };
  }

  count() {
    const [name] = existsSync(this.directory) ? readdirSync(this.directory) : [];
    if (!name) return 0;
    const fd = openSync(join(this.directory, name), 'r');
    for (let size = 1; size > 0; this.#offset += size) {
      size = readSync(fd, this.#buffer, 0, this.#buffer.length, this.#offset);
      const bytes = this.#buffer.subarray(0, size);
      for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) this.#count++;
    }
    closeSync(fd);
    return this.#count;
  }
}
