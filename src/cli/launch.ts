// Flume's flags for naming an agent and its config.
import { homedir } from 'node:os';
import { delimiter, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Launch } from '../config/topology.ts';
import { UserError } from '../errors.ts';

export const LAUNCH_OPTIONS = {
  name: { type: 'string', short: 'n' },
  'conf-file': { type: 'string', short: 'f' },
  conf: { type: 'string', short: 'c' },
  'plugins-path': { type: 'string' },
  classpath: { type: 'string', short: 'C' },
  define: { type: 'string', short: 'D', multiple: true },
} as const;

const AGENT_OPTIONS = {
  ...LAUNCH_OPTIONS,
  'no-reload-conf': { type: 'boolean' },
  dryrun: { type: 'boolean', short: 'd' },
} as const;

const JVM_FLAG = /^-(X|agentlib:|agentpath:|javaagent:|verbose|server$|ea$)/;
const ONE_DASH = /^-(name|conf|conf-file|no-reload-conf)(?==|$)/;
const REMOTE_CONFIG_FLAG = /^(-z|--zkConnString|-u|--conf-uri|-prov|--conf-provider)$/;

export const LAUNCH_USAGE = `  -n, --name NAME        the agent
  -f, --conf-file FILE   its config
  -c, --conf DIR         the directory with flume-env.sh and Hadoop's files
  --plugins-path DIRS    plugins.d directories, separated by colons
  -C, --classpath PATH   more places to look for Hadoop's files, separated by colons
  -Dkey=value            a system property, such as -Dflume.root.logger=DEBUG,console`;

export type LaunchFlags = ReturnType<typeof parseArgs<{ options: typeof LAUNCH_OPTIONS }>>['values'];
export type AgentFlags = ReturnType<typeof parseArgs<{ options: typeof AGENT_OPTIONS }>>['values'];

export function parseAgentFlags(args: string[]): AgentFlags {
  const remote = args.find((arg) => REMOTE_CONFIG_FLAG.test(arg));
  if (remote) throw new UserError(`${remote} is not supported: save the config as a file and pass it with -f.`);
  // Flume's parser takes a long flag with one dash too, and passes over words that belong to no flag.
  const { values, positionals } = parseArgs({
    args: args.filter((arg) => !JVM_FLAG.test(arg)).map((arg) => arg.replace(ONE_DASH, '-$&')),
    options: AGENT_OPTIONS,
    allowPositionals: true,
  });
  for (const word of positionals) {
    const hint = /^[\p{Pd}−]/u.test(word) ? ' Its dash is a typographic one; type it again.' : '';
    console.error(`The argument ${word} belongs to no flag and is ignored.${hint}`);
  }
  return values;
}

export function launchOf(flags: LaunchFlags, checkOnly: boolean): Launch {
  if (!flags['conf-file']) throw new UserError('Name the config file with -f FILE.');
  const fromEnvironment = (process.env.JAVA_OPTS ?? '').split(/\s+/).filter((option) => option.startsWith('-D'));
  const definitions = [...fromEnvironment.map((option) => option.slice(2)), ...(flags.define ?? [])];
  const properties = definitions.map((text) => text.split('=')).map(([key, ...value]) => [key, value.join('=')]);
  return {
    agentName: flags.name ?? '',
    confFile: flags['conf-file'],
    confDir: flags.conf && resolve(flags.conf),
    pluginsPath: flags['plugins-path']?.split(delimiter).map((path) => resolve(path)) ?? [],
    classpath: flags.classpath,
    properties: Object.fromEntries(properties),
    env: { ...process.env },
    home: homedir(),
    checkOnly,
  };
}
