import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { inScratch } from '../../src/workloads/scratch.ts';

const TESTS = new URL('../../../test/', import.meta.url);

export const testFile = (path: string): string => fileURLToPath(new URL(path, TESTS));

/** Runs `work` with the addresses of a server from test/services, and a way to run its script's other commands. */
export function withServer(
  name: string,
  work: (addresses: Record<string, string>, run: (command: string, ...args: string[]) => string) => Promise<unknown>,
  variables: Record<string, string> = {},
): Promise<void> {
  return inScratch(undefined, async (dir) => {
    // Some servers drop root.
    chmodSync(dir, 0o755);
    const run = (command: string, ...args: string[]): string =>
      execFileSync(testFile(`services/${name}.sh`), [command, dir, ...args], {
        encoding: 'utf8',
        env: { ...process.env, ...variables },
      });
    const stop = (): void => void run('stop');
    // Also on Ctrl-C, and before the directory with the pid files goes.
    process.prependOnceListener('exit', stop);
    try {
      const lines = run('start').trim().split('\n');
      await work(Object.fromEntries(lines.map((line) => line.split('='))), run);
    } finally {
      process.off('exit', stop);
      stop();
    }
  });
}
