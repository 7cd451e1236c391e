// What Hadoop's settings say about a cluster.
import { UserError } from '../../errors.ts';
import type { Endpoint } from '../../net/connection.ts';
import { splitEndpoint } from '../../net/endpoint.ts';
import type { DataNodeOptions } from '../hdfs/data-nodes.ts';
import { CHECKSUM_TYPES } from '../hdfs/packets.ts';
import type { Replacement } from '../hdfs/pipeline.ts';
import type { HadoopConfig } from './hadoop-config.ts';
import { protectionsOf } from './hadoop-user.ts';

const DEFAULT_PORT = 8020;
const REPLACEMENT = 'dfs.client.block.write.replace-datanode-on-failure';
const TIMEOUT = 'dfs.client.socket-timeout';
/** Stands in for a timeout of 0, which in Hadoop means to wait for ever. */
const NO_TIMEOUT_MS = 2 ** 30;

export interface Cluster extends DataNodeOptions {
  readonly nameNodes: readonly Endpoint[];
  readonly umask: number;
  readonly replacement: Replacement;
  /** These four are the NameNode's unless set. */
  readonly replication: number | undefined;
  readonly blockSize: number | undefined;
  readonly bytesPerChecksum: number | undefined;
  readonly checksumType: number | undefined;
}

function parseNameNode(text: string): Endpoint {
  const endpoint = splitEndpoint(text, DEFAULT_PORT);
  if (endpoint) return endpoint;
  throw new UserError(`"${text}" is no host and port of a NameNode.`);
}

function nameNodesOf(authority: string, config: HadoopConfig): Endpoint[] {
  const service = authority.replace(/:\d+$/, '');
  const ids = config.get(`dfs.ha.namenodes.${service}`)?.match(/[^\s,]+/g);
  if (!ids) return [parseNameNode(config.get(`dfs.namenode.rpc-address.${authority}`) ?? authority)];
  return ids.map((id) => {
    const key = `dfs.namenode.rpc-address.${service}.${id}`;
    const address = config.get(key);
    if (!address) throw new UserError(`The nameservice ${service} lists ${id}, but ${key} is not set.`);
    return parseNameNode(address);
  });
}

/** In octal, or as the permissions that stay: `u=rwx,g=rx,o=`. */
function parseUmask(text: string): number {
  if (/^[0-7]{1,4}$/.test(text)) return Number.parseInt(text, 8);
  let allowed = 0;
  for (const clause of text.split(',')) {
    const [, who, what] = /^([ugoa]*)=([rwx]*)$/.exec(clause.trim()) ?? [];
    if (who === undefined) throw new UserError(`The Hadoop setting fs.permissions.umask-mode is no umask: "${text}".`);
    for (const owner of who.replace(/^$|a/, 'ugo')) {
      for (const right of what) allowed |= 1 << (3 * 'ogu'.indexOf(owner) + 'xwr'.indexOf(right));
    }
  }
  return ~allowed;
}

function replacementOf(config: HadoopConfig): Replacement {
  const policy = config.get(`${REPLACEMENT}.policy`)?.toUpperCase();
  const enough = `${REPLACEMENT}.min-replication`;
  return {
    policy: config.flag(`${REPLACEMENT}.enable`) === false ? 'NEVER' : (policy ?? 'DEFAULT'),
    enoughNodes: config.flag(`${REPLACEMENT}.best-effort`)
      ? 1
      : config.get(enough) === '0'
        ? undefined
        : config.number(enough),
  };
}

export function clusterOf(authority: string, config: HadoopConfig): Cluster {
  const checksumType = CHECKSUM_TYPES.indexOf(config.get('dfs.checksum.type')?.toUpperCase() ?? '');
  return {
    nameNodes: nameNodesOf(authority, config),
    umask: parseUmask(config.get('fs.permissions.umask-mode') ?? '022'),
    replacement: replacementOf(config),
    useHostNames: config.flag('dfs.client.use.datanode.hostname') ?? false,
    socketTimeoutMs: config.get(TIMEOUT) === '0' ? NO_TIMEOUT_MS : (config.number(TIMEOUT) ?? 60_000),
    transferProtections: protectionsOf(config, 'dfs.data.transfer.protection'),
    replication: config.number('dfs.replication'),
    blockSize: config.number('dfs.blocksize'),
    bytesPerChecksum: config.number('dfs.bytes-per-checksum'),
    checksumType: checksumType < 0 ? undefined : checksumType,
  };
}
