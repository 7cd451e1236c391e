// Where a cluster is: from the sink's keys, and else from hbase-site.xml, as HBase's own client finds it.
import type { Scope, Setting } from '../../config/scope.ts';
import { setting } from '../../config/settings.ts';
import { explaining, messageOf } from '../../errors.ts';
import { accountOf } from '../../net/kerberos/environment.ts';
import { type KeytabLogin, keytabLoginSetting } from '../../net/kerberos/settings.ts';
import type { HadoopConfig } from '../file-systems/hadoop-config.ts';
import { identityOf, protectionsOf } from '../file-systems/hadoop-user.ts';
import { type Ensemble, parseEnsemble } from '../zookeeper/ensemble.ts';
import type { Security } from './login.ts';

const SITE_FILES = ['core-site.xml', 'hbase-site.xml'];
const SERVER_PRINCIPAL = 'hbase.regionserver.kerberos.principal';
const DEFAULT_MAX_CELL_BYTES = 10 << 20;

export interface ClusterAddress {
  readonly ensemble: Ensemble;
  /** HBase's node in ZooKeeper. */
  readonly parent: string;
  readonly user: string;
  readonly security: Security | undefined;
  readonly maxCellBytes: number;
}

const keys = setting.group({
  quorum: setting.custom(
    'zookeeperQuorum',
    'list',
    { optional: true, doc: "HBase's ZooKeeper, as `host:port` with commas between. Unless set, from hbase-site.xml." },
    (text) => parseEnsemble(text) && text,
  ),
  parent: setting.string('znodeParent', {
    optional: true,
    doc: "HBase's node there. Unless set, from hbase-site.xml, or else `/hbase`.",
  }),
  login: keytabLoginSetting('kerberosPrincipal', 'kerberosKeytab'),
});

function ensembleOf(quorum: string | undefined, config: HadoopConfig, scope: Scope): Ensemble {
  const named = quorum ?? config.get('hbase.client.zookeeper.quorum') ?? config.get('hbase.zookeeper.quorum');
  const port =
    config.number('hbase.client.zookeeper.property.clientPort') ?? config.number('hbase.zookeeper.property.clientPort');
  const { failures, skipped } = config.classpath;
  if (named === undefined && failures.length > 0)
    throw new Error(`hbase-site.xml cannot be found. ${failures.join('. ')}.`);
  if (named === undefined && skipped.length === 0 && !scope.has('zookeeperQuorum')) {
    const places = 'the -c directory, on the class path, or in HBASE_CONF_DIR or HBASE_HOME';
    scope.warn('zookeeperQuorum', `is not set, nor named by an hbase-site.xml in ${places}, so localhost is used.`);
  }
  return explaining('hbase.zookeeper.quorum', () => parseEnsemble(named ?? 'localhost', port));
}

/** As in Flume, only hbase-site.xml turns Kerberos on. */
function securityOf(login: KeytabLogin | undefined, config: HadoopConfig, scope: Scope): Security | undefined {
  if (config.get('hbase.security.authentication')?.toLowerCase() !== 'kerberos') {
    if (login && !login.isBorrowed && config.classpath.skipped.length === 0)
      scope.warn('kerberosPrincipal', 'is not used: no hbase-site.xml sets hbase.security.authentication to kerberos.');
    return undefined;
  }
  const principal = config.get(SERVER_PRINCIPAL);
  if (!principal) throw new Error(`hbase-site.xml asks for Kerberos, but has no ${SERVER_PRINCIPAL}.`);
  return {
    account: accountOf(login, scope.reading.launch),
    principal,
    protections: protectionsOf(config, 'hbase.rpc.protection') ?? ['authentication'],
  };
}

export const clusterSetting: Setting<ClusterAddress | undefined> = {
  docs: keys.docs,
  async read(scope) {
    if (scope.has('restUrl')) {
      for (const { key } of keys.docs) scope.get(key);
      return undefined;
    }
    const { quorum, parent, login } = await keys.read(scope);
    const { launch } = scope.reading;
    try {
      const { HadoopConfig } = await import('../file-systems/hadoop-config.ts');
      const config = await HadoopConfig.load(launch, new Map(), SITE_FILES);
      const maxCellBytes = Number(config.get('hbase.client.keyvalue.maxsize') ?? DEFAULT_MAX_CELL_BYTES);
      return {
        ensemble: ensembleOf(quorum, config, scope),
        parent: parent ?? config.get('zookeeper.znode.parent') ?? '/hbase',
        user: identityOf(config, { launch }).name,
        security: securityOf(login, config, scope),
        maxCellBytes: maxCellBytes > 0 ? maxCellBytes : Number.POSITIVE_INFINITY,
      };
    } catch (error) {
      return void scope.error('type', `needs HBase's settings: ${messageOf(error)}`);
    }
  },
};
