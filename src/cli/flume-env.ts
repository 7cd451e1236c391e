import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../errors.ts';

const VARIABLE = String.raw`\$(?:\w+\b|\{\w+(?::?-[\w/.:,=+ -]*)?\})`;
/** A shell word that can start no command. */
const INERT_WORD = String.raw`(?:'[^']*'|"(?:[^"\\\x60$]|\\[^]|${VARIABLE})*"|[^\s'"\\\x60$;&|<>()]|\\[^]|${VARIABLE})*`;
/** Not indented, so probably not inside a condition or a function. */
const PLAIN_ASSIGNMENT = new RegExp(String.raw`^(?:export +)?[A-Za-z_]\w*\+?=${INERT_WORD}(?=;?[ \t]*(?:#.*)?$)`, 'gm');

function plainAssignmentsOf(script: string): string {
  const text = readFileSync(script, 'utf8');
  if (/^[ \t;]*(?!export +\w+$)[^\s#;]/m.test(text.replace(PLAIN_ASSIGNMENT, '')))
    console.error(`Only the plain assignments in ${script} are read here; an agent runs all of it.`);
  return (text.match(PLAIN_ASSIGNMENT) ?? []).join('\n');
}

/**
 * Takes over the variables and the umask that flume-env.sh sets, as Flume's launcher does by sourcing it.
 * Returns the directory in which the script ended, and in which Flume would therefore run.
 */
export function applyFlumeEnv(confDir: string, mayRunCommands: boolean): string {
  const script = resolve(confDir, 'flume-env.sh');
  if (!existsSync(script)) return process.cwd();
  const { spawnSync } = process.getBuiltinModule('node:child_process');
  const [verb, operand] = mayRunCommands ? ['.', script] : ['eval', plainAssignmentsOf(script)];
  const command = `set -a; ${verb} "$1" >&2; exec "$0" -p "JSON.stringify([process.env, process.umask(), process.cwd()])"`;
  const { stdout, status, error } = spawnSync('bash', ['-c', command, process.execPath, operand], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  if (status !== 0 || !stdout)
    throw new UserError(`${script} did not run to its end${error ? `: ${error.message}` : '.'}`);
  const [env, umask, directory] = JSON.parse(stdout);
  process.umask(umask);
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
  return directory;
}
