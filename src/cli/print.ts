import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { codeOf } from '../errors.ts';

type Chunk = Buffer | string;

/** Writes to standard output as fast as it is read. A reader that leaves early, such as `head`, is no error. */
export async function printAll(chunks: Iterable<Chunk> | AsyncIterable<Chunk>): Promise<void> {
  await pipeline(Readable.from(chunks), process.stdout, { end: false }).catch((error) => {
    if (codeOf(error) !== 'EPIPE') throw error;
  });
}
