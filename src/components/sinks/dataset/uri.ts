import { posix } from 'node:path';
import type { Address } from '../../../clients/file-systems/address.ts';
import { parseAddressSetting } from '../../../clients/file-systems/settings.ts';
import type { Scope } from '../../../config/scope.ts';
import type { Endpoint } from '../../../net/connection.ts';
import { parseEndpoint } from '../../../net/endpoint.ts';

const METASTORE_PORT = 9083;
/** The metastore's address, and the path. Only the path's end counts, because the table says where its files are. */
const ON_HIVE = /^(?:repo|dataset|view):hive(?=$|[:?]):?(?:\/\/([^/?]*))?([^?]*)/i;

export interface HiveRepository {
  /** Unless the URI names one, hive-site.xml does. */
  readonly metastore: Endpoint | undefined;
}

export type Repository = Address | HiveRepository;

export interface DatasetName {
  readonly repository: Repository;
  readonly namespace: string;
  readonly name: string;
  /** The values of `provided` partitions, from the query of a view's URI. */
  readonly provided: ReadonlyMap<string, string>;
}

export function parseMetastore(authority: string): Endpoint {
  const endpoint = parseEndpoint(authority.replace(/\/$/, ''), METASTORE_PORT);
  if (endpoint) return endpoint;
  throw new Error(`names the metastore "${authority}", which is not host:port.`);
}

function hiveIn(text: string): { repository: HiveRepository; names: string[] } | undefined {
  const [uri, authority, path] = ON_HIVE.exec(text) ?? [];
  if (!uri) return undefined;
  return {
    repository: { metastore: authority ? parseMetastore(authority) : undefined },
    names: path.split('/').filter(Boolean),
  };
}

function locationIn(text: string, scope: Scope, prefix: RegExp, form: string): Address {
  if (!prefix.test(text)) throw new Error(`must have the form ${form}.`);
  const location = text.replace(prefix, '').split('?')[0];
  if (!/^(file|hdfs):/i.test(location)) {
    throw new Error(
      `names a repository on ${location.split(/[:/]/)[0]}, but only file:, hdfs: and hive are supported.`,
    );
  }
  return parseAddressSetting(location, scope);
}

export function parseRepositoryUri(text: string, scope: Scope): Repository {
  return hiveIn(text)?.repository ?? locationIn(text, scope, /^repo:/i, 'repo:hdfs:/PATH');
}

export function parseDatasetUri(text: string, scope: Scope): DatasetName {
  const form = 'dataset:hdfs:/PATH/NAMESPACE/NAME';
  const provided = new Map(new URLSearchParams(text.split('?')[1]));
  const hive = /^repo:/i.test(text) ? undefined : hiveIn(text);
  if (hive) {
    const [name = provided.get('dataset'), namespace = provided.get('namespace') ?? 'default'] = hive.names.reverse();
    if (!name) throw new Error('must have the form dataset:hive:DATABASE/TABLE.');
    return { repository: hive.repository, namespace, name, provided };
  }
  const address = locationIn(text, scope, /^(dataset|view):/i, form);
  const parent = posix.dirname(address.path);
  const [namespace, name] = [posix.basename(parent), posix.basename(address.path)];
  if (!name || !namespace || namespace === '.') throw new Error(`must have the form ${form}.`);
  return { repository: { ...address, path: posix.dirname(parent) }, namespace, name, provided };
}
