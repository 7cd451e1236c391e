// The first bytes that say how the rest is stored: gzip's magic number, and byte order marks.

export interface ByteOrderMark {
  readonly charset: string;
  readonly bytes: Buffer;
}

/** With the number of deflate, its only method. */
const GZIP_MAGIC = Buffer.from('1f8b08', 'hex');
export const UTF_8_MARK: Buffer = Buffer.from('\ufeff');
/** That of UTF-32LE starts with that of UTF-16LE, and so comes before it. */
const BYTE_ORDER_MARKS: readonly ByteOrderMark[] = [
  { charset: 'UTF-8', bytes: UTF_8_MARK },
  { charset: 'UTF-32LE', bytes: Buffer.from('fffe0000', 'hex') },
  { charset: 'UTF-32BE', bytes: Buffer.from('0000feff', 'hex') },
  { charset: 'UTF-16LE', bytes: Buffer.from('fffe', 'hex') },
  { charset: 'UTF-16BE', bytes: Buffer.from('feff', 'hex') },
];
const MARKS = [GZIP_MAGIC, ...BYTE_ORDER_MARKS.map(({ bytes }) => bytes)];

export function startsWith(bytes: Uint8Array, prefix: Uint8Array, start = 0): boolean {
  for (let at = 0; at < prefix.length; at++) if (bytes[start + at] !== prefix[at]) return false;
  return true;
}

export const utf8MarkLength = (bytes: Uint8Array, start = 0): number =>
  startsWith(bytes, UTF_8_MARK, start) ? UTF_8_MARK.length : 0;

export const isGzip = (bytes: Uint8Array): boolean => startsWith(bytes, GZIP_MAGIC);

/** False for nearly all text, which begins with neither gzip's number nor a byte order mark. */
export const mayStartMark = (byte: number): boolean => byte === 0 || byte === GZIP_MAGIC[0] || byte >= UTF_8_MARK[0];

export function byteOrderMarkOf(bytes: Uint8Array): ByteOrderMark | undefined {
  return mayStartMark(bytes[0]) ? BYTE_ORDER_MARKS.find((mark) => startsWith(bytes, mark.bytes)) : undefined;
}

/** True if more bytes are needed to tell which mark a stream starts with, if any. */
export function isPartOfMark(bytes: Uint8Array): boolean {
  return MARKS.some((mark) => bytes.length < mark.length && startsWith(mark, bytes));
}
