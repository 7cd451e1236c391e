// Who the agent is to Hadoop, and how it proves that.
import { userInfo } from 'node:os';
import type { Launch } from '../../config/topology.ts';
import { explaining, UserError } from '../../errors.ts';
import { type Account, accountOf } from '../../net/kerberos/environment.ts';
import type { KeytabLogin } from '../../net/kerberos/settings.ts';
import { PROTECTIONS, type Protection } from '../../net/sasl/protection.ts';
import type { Identity } from '../hdfs/rpc-connection.ts';
import type { RpcSecurity } from '../hdfs/rpc-login.ts';
import type { LocationOptions } from './file-system.ts';
import type { HadoopConfig } from './hadoop-config.ts';

const SERVER_PATTERN = 'dfs.namenode.kerberos.principal.pattern';

let threadLogin: KeytabLogin | undefined;

/** Lends a sink's login to what has no such settings on this thread, as the reading of an Avro schema. */
export function lendLogin(login: KeytabLogin | undefined): void {
  threadLogin = login;
}

/** Undefined unless a sink has lent a keytab. */
export function lentAccount(launch: Launch): Account | undefined {
  return threadLogin && accountOf(threadLogin, launch);
}

export function protectionsOf(config: HadoopConfig, key: string): Protection[] | undefined {
  return config
    .get(key)
    ?.match(/[^\s,]+/g)
    ?.map((word) => {
      const protection = PROTECTIONS.find((known) => known === word.toLowerCase());
      if (protection) return protection;
      throw new UserError(`The Hadoop setting ${key} must hold ${PROTECTIONS.join(', ')}, not "${word}".`);
    });
}

/** Hadoop's globs have `*`, `?`, `[a-z]` and `{one,other}`. */
function patternOf(glob: string): RegExp {
  const meanings: Record<string, string> = { '*': '.*', '?': '.', '{': '(?:', '}': ')', ',': '|', '[!': '[^' };
  const source = glob.replace(/\[!|[*?{},.+^$()|]/g, (mark) => meanings[mark] ?? `\\${mark}`);
  return explaining(`The Hadoop setting ${SERVER_PATTERN} is no pattern:`, () => new RegExp(`^(?:${source})$`));
}

type UserOptions = Pick<LocationOptions, 'launch' | 'kerberos' | 'proxyUser'>;

function securityOf(config: HadoopConfig, { launch, kerberos }: UserOptions): RpcSecurity | undefined {
  const isSecured = config.get('hadoop.security.authentication')?.toLowerCase() === 'kerberos';
  if (!isSecured && (!kerberos || kerberos.isBorrowed)) return undefined;
  return {
    account: accountOf(kerberos ?? threadLogin, launch),
    protections: protectionsOf(config, 'hadoop.rpc.protection') ?? PROTECTIONS.toReversed(),
    serverPattern: patternOf(config.get(SERVER_PATTERN) ?? '*'),
    mayFallBack: config.flag('ipc.client.fallback-to-simple-auth-allowed') ?? false,
  };
}

export function identityOf(config: HadoopConfig, options: UserOptions): Identity {
  const { env, properties } = options.launch;
  const security = securityOf(config, options);
  // Hadoop's default rule: the first part of a principal is the user.
  const loggedIn = security?.account.principal?.split(/[/@]/)[0];
  return {
    name: loggedIn || env.HADOOP_USER_NAME || properties.HADOOP_USER_NAME || userInfo().username,
    proxyUser: options.proxyUser || env.HADOOP_PROXY_USER || properties.HADOOP_PROXY_USER || undefined,
    security,
  };
}
