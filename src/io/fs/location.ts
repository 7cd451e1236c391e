// From an address to the file system that holds it. Each client is loaded only when it is needed.
import { posix } from 'node:path';
import type { Launch } from '../../config/topology.ts';
import { messageOf, UserError } from '../../errors.ts';
import { type Address, parseAddress } from './address.ts';
import type { FileSystem, FileSystemOptions } from './file-system.ts';
import { HadoopConfig } from './hadoop-config.ts';
import { LocalFileSystem } from './local.ts';

export interface LocationOptions extends FileSystemOptions {
  readonly launch: Launch;
  /** Hadoop settings that win over those in its files. */
  readonly hadoop?: ReadonlyMap<string, string>;
  readonly proxyUser?: string;
}

export interface Location {
  readonly fs: FileSystem;
  readonly path: string;
  /** For a bare path: why it lies on this file system. */
  readonly reason: string | undefined;
}

function defaultFileSystem(config: HadoopConfig): Address | undefined {
  const text = config.get('fs.defaultFS') ?? config.get('fs.default.name');
  if (text === undefined) return undefined;
  try {
    // Old configs give only a host and port.
    return parseAddress(text.includes('/') ? text : `hdfs://${text}`);
  } catch (error) {
    throw new UserError(`Hadoop's fs.defaultFS ${messageOf(error)}`);
  }
}

function explainBarePath(config: HadoopConfig, hasDefault: boolean): string {
  const files = config.files.join(' and ');
  if (hasDefault) return `fs.defaultFS says so${files && ` (read: ${files})`}`;
  if (files) return `there is no fs.defaultFS in ${files}`;
  return 'there is no core-site.xml in the -c directory, HADOOP_CONF_DIR or HADOOP_HOME';
}

/** Connects to nothing yet. A UserError says what the configuration lacks. */
export async function openLocation(address: Address, options: LocationOptions): Promise<Location> {
  const local = (): FileSystem => new LocalFileSystem(options.synced);
  if (address.scheme === 'file') return { fs: local(), path: posix.resolve(address.path), reason: undefined };

  const config = await HadoopConfig.load(options.launch, options.hadoop ?? new Map());
  const fallback = address.scheme && address.authority ? undefined : defaultFileSystem(config);
  if (address.scheme && !address.authority && !(fallback?.scheme === address.scheme && fallback.authority)) {
    throw new UserError(`hdfs://${address.path} names no NameNode, and Hadoop's fs.defaultFS names none either.`);
  }
  const home = { ...(fallback ?? address), ...(address.authority && { authority: address.authority }) };
  const reason = address.scheme ? undefined : explainBarePath(config, fallback !== undefined);

  if (home.scheme === 'hdfs') {
    const { HdfsFileSystem } = await import('./hdfs.ts');
    const fs = new HdfsFileSystem(home.authority, config, options);
    return { fs, path: posix.resolve(fs.home, address.path), reason };
  }
  if (home.scheme === 's3a') {
    const { S3FileSystem } = await import('./s3.ts');
    return { fs: await S3FileSystem.open(home, config, options), path: posix.resolve('/', address.path), reason };
  }
  return { fs: local(), path: posix.resolve(address.path), reason };
}
