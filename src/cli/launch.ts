// Flume's flags for naming an agent and its config.
import { homedir } from 'node:os';
import { delimiter, resolve } from 'node:path';
import type { parseArgs } from 'node:util';
import { describeEnsemble, nodePath, parseEnsemble } from '../clients/zookeeper/ensemble.ts';
import { credentialsIn } from '../config/credentials.ts';
import { IN_ZOOKEEPER, type Launch } from '../config/topology.ts';
import { explaining, UserError } from '../errors.ts';
import { listenOnIPv4Only } from '../net/ip-stack.ts';
import { SecretMask } from '../observe/secrets.ts';
import { JVM_FLAG, parseFlags, withTwoDashes } from './flags.ts';
import { applyFlumeEnv } from './flume-env.ts';
import { definedProperties, launcherOptions, standardProperties } from './java-options.ts';
import { adoptLocalZone } from './local-zone.ts';

export const LAUNCH_OPTIONS = {
  name: { type: 'string', short: 'n' },
  'conf-file': { type: 'string', short: 'f', multiple: true },
  conf: { type: 'string', short: 'c' },
  'plugins-path': { type: 'string', multiple: true },
  classpath: { type: 'string', short: 'C' },
  define: { type: 'string', short: 'D', multiple: true },
} as const;

export const ZOOKEEPER_OPTIONS = {
  zkConnString: { type: 'string', short: 'z' },
  zkBasePath: { type: 'string', short: 'p' },
} as const;

const AGENT_OPTIONS = {
  ...LAUNCH_OPTIONS,
  ...ZOOKEEPER_OPTIONS,
  'no-reload-conf': { type: 'boolean' },
  dryrun: { type: 'boolean', short: 'd' },
} as const;

const ONE_DASH_FLAGS = ['name', 'conf', 'conf-file', 'no-reload-conf', 'zkConnString', 'zkBasePath'];
const REMOTE_CONFIG_FLAG = /^(-u|--conf-uri|-prov|--conf-provider)$/;

export const LAUNCH_USAGE = `  -n, --name NAME        the agent
  -f, --conf-file FILE   its config; of several, the later ones override the earlier
  -c, --conf DIR         the directory with flume-env.sh and Hadoop's files
  --plugins-path DIRS    plugins.d directories, separated by colons
  -C, --classpath PATH   more places to look for Java classes and Hadoop's files, separated by colons
  -Dkey=value            a system property, such as -Dflume.root.logger=DEBUG,console`;

export const ZOOKEEPER_USAGE = `  -z, --zkConnString HOSTS   in place of -f: the ZooKeeper that holds the config, in the node PATH/NAME
  -p, --zkBasePath PATH      /flume unless given`;

type JvmFlags = { readonly jvm?: readonly string[] };
type FlagOptions = typeof LAUNCH_OPTIONS & typeof ZOOKEEPER_OPTIONS;
export type LaunchFlags = ReturnType<typeof parseArgs<{ options: FlagOptions }>>['values'] & JvmFlags;
export type AgentFlags = ReturnType<typeof parseArgs<{ options: typeof AGENT_OPTIONS }>>['values'] & JvmFlags;

export function parseAgentFlags(args: string[]): AgentFlags {
  const remote = args.find((arg) => REMOTE_CONFIG_FLAG.test(arg));
  if (remote) throw new UserError(`${remote} is not supported: save the config as a file and pass it with -f.`);
  const { values, positionals } = parseFlags(withTwoDashes(args, ONE_DASH_FLAGS), AGENT_OPTIONS, true);
  // Flume passes over words that belong to no flag.
  for (const word of positionals) {
    const hint = /^[\p{Pd}−]/u.test(word) ? ' Its dash is a typographic one; type it again.' : '';
    const shown = new SecretMask(credentialsIn(word)).apply(word);
    console.error(`The argument ${shown} belongs to no flag and is ignored.${hint}`);
  }
  return { ...values, jvm: args.filter((arg) => JVM_FLAG.test(arg)) };
}

/** `run` moves events, `check` judges a config and runs no command, and `inspect` looks at what an agent has stored. */
export type Purpose = 'run' | 'check' | 'inspect';

/** As in Flume, -z counts where -f is given too. */
function configPlace(
  flags: LaunchFlags,
  purpose: Purpose,
): Pick<Launch, 'confFile' | 'earlierConfFiles' | 'configNode'> {
  const { zkConnString: connect, zkBasePath, name, 'conf-file': files = [] } = flags;
  if (connect === undefined) {
    const confFile = files.at(-1);
    if (!confFile) throw new UserError('Name the config file with -f FILE.');
    if (zkBasePath) console.error('-p is ignored without -z.');
    return { confFile, earlierConfFiles: files.slice(0, -1) };
  }
  if (purpose === 'check')
    throw new UserError('A check contacts nothing. Save the node as a file and pass it with -f.');
  if (!name) throw new UserError('Name the agent with -n NAME.');
  if (files.length > 0) console.error('-f is ignored, because -z is given.');
  const path = nodePath(zkBasePath || '/flume', name);
  const ensemble = explaining('-z', () => parseEnsemble(connect));
  return { confFile: IN_ZOOKEEPER + describeEnsemble(ensemble) + path, configNode: { connect, path } };
}

/** Also gives this process the variables of flume-env.sh and the time zone that Flume's JVM would have. */
export function prepareLaunch(flags: LaunchFlags, purpose: Purpose): Launch {
  const place = configPlace(flags, purpose);
  const directory = flags.conf ? applyFlumeEnv(flags.conf, purpose !== 'check') : process.cwd();
  const env = { ...process.env };
  const defined = definedProperties(flags.define ?? [], env);
  const properties = { ...standardProperties(directory), ...defined };
  const homes = { java: resolve(properties['user.home'] || homedir()), variable: resolve(homedir()) };
  const launch: Launch = {
    agentName: flags.name ?? '',
    ...place,
    confDir: flags.conf && resolve(flags.conf),
    classpath: flags.classpath,
    pluginsPath: (flags['plugins-path'] ?? []).flatMap((paths) => paths.split(delimiter)).map((path) => resolve(path)),
    jvmOptions: launcherOptions([...(flags.jvm ?? []), ...(flags.define ?? []).map((text) => `-D${text}`)], env),
    properties,
    env,
    home: defined['user.home'] ? homes.java : homes.variable,
    homes,
    checkOnly: purpose !== 'run',
    inspectsOnly: purpose === 'inspect',
  };
  adoptLocalZone(launch);
  if (properties['java.net.preferIPv4Stack']?.toLowerCase() === 'true') listenOnIPv4Only();
  return launch;
}
