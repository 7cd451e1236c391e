// Starts and stops the command under test. Only processes started here are ever signalled.
import { spawn } from 'node:child_process';

const live = new Set();
process.on('exit', () => {
  for (const child of live) child.destroy();
});

export class Child {
  /** Standard output and standard error, in order of arrival. */
  output = '';
  /** The exit code or signal name, once the process has ended. */
  status = undefined;
  /** True once the end of this process is no longer a surprise. */
  mayExit = false;
  #process;

  constructor(command, args, env = {}) {
    this.#process = spawn('sh', ['-c', `exec env ${command} "$@"`, 'sh', ...args], {
      detached: true, // its own process group, so that destroy() reaches whatever it spawned
      stdio: ['ignore', 'pipe', 'pipe'],
      env: { ...process.env, TZ: 'UTC', LC_ALL: 'C.UTF-8', ...env },
    });
    for (const stream of [this.#process.stdout, this.#process.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (this.output += text));
    }
    this.#process.on('exit', (code, signal) => (this.status = code ?? signal));
    this.#process.on('error', (error) => (this.status = error.code));
    live.add(this);
  }

  get exited() {
    return this.status !== undefined;
  }

  signal(name) {
    this.mayExit = true;
    this.#process.kill(name);
  }

  destroy() {
    live.delete(this);
    try {
      process.kill(-this.#process.pid, 'SIGKILL');
    } catch {
      // The group is already empty.
    }
    this.#process.stdout.destroy();
    this.#process.stderr.destroy();
  }
}
