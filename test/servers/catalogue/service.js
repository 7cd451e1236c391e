import { execFile } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { freePort } from '../../support/agent.js';

/** A server of test/services, which keeps its port and its data from one start to the next. */
export class Service {
  dir = mkdtempSync(join(tmpdir(), 'millrace-service-'));

  constructor(name) {
    this.script = fileURLToPath(new URL(`../../services/${name}.sh`, import.meta.url));
    // Some servers drop root.
    chmodSync(this.dir, 0o755);
  }

  async run(command, ...args) {
    const options = { env: { ...process.env, PORT: this.port }, maxBuffer: 1 << 28 };
    return (await promisify(execFile)(this.script, [command, this.dir, ...args], options)).stdout;
  }

  /** Returns the addresses that the script prints. */
  async start() {
    this.port ??= await freePort();
    return Object.fromEntries((await this.run('start')).split('\n').map((line) => line.split('=')));
  }

  stop = () => this.run('stop');

  async remove() {
    await this.stop();
    rmSync(this.dir, { recursive: true, force: true });
  }
}
