// A Hadoop path as it is typed. Unlike in a URL, nothing in the path is percent-encoded.
import { unescape as percentDecoded } from 'node:querystring';

export interface Address {
  /** Undefined for a bare path, which lies on Hadoop's default file system. */
  readonly scheme: 'file' | 'hdfs' | 'viewfs' | 's3a' | undefined;
  /** A NameNode, nameservice, mount table or bucket; it may be empty. */
  readonly authority: string;
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string } | undefined;
  readonly path: string;
}

const SCHEMES: ReadonlyMap<string, Address['scheme']> = new Map([
  ['file', 'file'],
  ['hdfs', 'hdfs'],
  ['viewfs', 'viewfs'],
  ['s3a', 's3a'],
  ['s3n', 's3a'],
  ['s3', 's3a'],
]);

/** Only an S3 address has credentials. Its secret key may hold slashes, escaped or not. */
const PARTS = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/(?:(?<=^s3[an]?:\/\/)([^/:@]+):([^@]+)@)?([^/]*))?(.*)$/is;

/** Throws an error that continues "KEY ...". `hide` is told of each secret before that. */
export function parseAddress(text: string, hide: (secret: string) => void = () => {}): Address {
  const [, typedScheme, key, secret, authority = '', path] = PARTS.exec(text) as RegExpExecArray;
  const credentials = key ? { accessKeyId: key, secretAccessKey: percentDecoded(secret) } : undefined;
  if (credentials) for (const hidden of [key, secret, credentials.secretAccessKey]) hide(hidden);

  const scheme = SCHEMES.get(typedScheme?.toLowerCase());
  if (/^s?webhdfs$/i.test(typedScheme ?? '')) {
    throw new Error(
      `starts with ${typedScheme}:, but WebHDFS cannot flush an open file, so a crash could lose delivered events. Write hdfs:// with the port of fs.defaultFS, often 8020.`,
    );
  }
  if (typedScheme && !scheme) {
    throw new Error(
      `starts with ${typedScheme}:, but only hdfs://, viewfs://, s3a://, file:// and bare paths are supported.`,
    );
  }
  if (authority.includes('%')) throw new Error('cannot have escapes in the name of its server or bucket.');
  if (scheme === 's3a' && !authority) throw new Error('names no bucket.');
  if (scheme === 'file' && authority && authority !== 'localhost') {
    throw new Error(`names the host ${authority}. A local path has three slashes: file:///${authority}${path}`);
  }
  return { scheme, authority, credentials, path: authority ? path || '/' : path };
}
