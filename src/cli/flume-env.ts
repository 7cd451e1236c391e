import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../errors.ts';

/** Takes over the variables that flume-env.sh sets, as Flume's launcher does by sourcing it. */
export async function applyFlumeEnv(confDir: string): Promise<void> {
  const script = resolve(confDir, 'flume-env.sh');
  if (!existsSync(script)) return;
  const { spawnSync } = await import('node:child_process');
  const command = 'set -a; . "$1" >&2; exec "$0" -p "JSON.stringify(process.env)"';
  const { stdout, status, error } = spawnSync('bash', ['-c', command, process.execPath, script], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  if (status !== 0 || !stdout)
    throw new UserError(`${script} did not run to its end${error ? `: ${error.message}` : '.'}`);
  Object.assign(process.env, JSON.parse(stdout));
}
