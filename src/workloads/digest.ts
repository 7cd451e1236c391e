// Checks a benchmark's output. It shares no code with the agent, whose faults it could not see otherwise.
import { createReadStream, statSync } from 'node:fs';
import { crc32 } from 'node:zlib';

export interface Digest {
  /** Lines read, before any is dropped. */
  eventsRead: number;
  bytesRead: number;
  events: number;
  bytes: number;
  checksum: number;
}

/** What a line of the input should become, as latin1 and without its line feed; undefined if it is dropped. */
export type Expectation = (line: string) => string | undefined;

export interface DigestOptions {
  readonly expect?: Expectation;
  /** Makes the checksum the same for any order of the lines. */
  readonly unordered?: boolean;
}

/** A file's lines as latin1, one character a byte, some at a time. An unfinished last line is left out. */
export async function* linesIn(path: string): AsyncGenerator<string[]> {
  let rest = '';
  for await (const chunk of createReadStream(path, { encoding: 'latin1', highWaterMark: 96 << 10 })) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() as string;
    yield lines;
  }
}

export async function digestOf(paths: readonly string[], { expect, unordered }: DigestOptions = {}): Promise<Digest> {
  const digest: Digest = { eventsRead: 0, bytesRead: 0, events: 0, bytes: 0, checksum: 0 };
  for (const path of paths) {
    digest.bytesRead += statSync(path).size;
    for await (const read of linesIn(path)) {
      digest.eventsRead += read.length;
      const lines = expect ? read.map(expect).filter((line) => line !== undefined) : read;
      if (lines.length === 0) continue;
      const bytes = Buffer.from(`${lines.join('\n')}\n`, 'latin1');
      digest.events += lines.length;
      digest.bytes += bytes.length;
      if (unordered) for (const line of lines) digest.checksum = (digest.checksum + crc32(line)) | 0;
      else digest.checksum = crc32(bytes, digest.checksum);
    }
  }
  return digest;
}

/** The size and checksum that `digestOf` gives for ordered lines, without the cost of dividing them. */
export async function checksumOf(paths: readonly string[]): Promise<Pick<Digest, 'bytes' | 'checksum'>> {
  let [bytes, checksum] = [0, 0];
  for (const path of paths) {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) {
      bytes += chunk.length;
      checksum = crc32(chunk, checksum);
    }
  }
  return { bytes, checksum };
}
