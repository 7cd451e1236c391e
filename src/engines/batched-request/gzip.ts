import { promisify } from 'node:util';
import { gzip } from 'node:zlib';

const gzipAsync = promisify(gzip);

/** On libuv's threads. The fastest level takes a third of the default's time, and logs come out about a fifth larger. */
export function gzipBody(body: Uint8Array | string): Promise<Buffer> {
  return gzipAsync(body, { level: 1, chunkSize: Math.max(1024, body.length >> 2) });
}
