// Checks a benchmark's output. It shares no code with the agent, whose faults it could not see otherwise.
import { createReadStream } from 'node:fs';
import { crc32 } from 'node:zlib';

export interface Digest {
  events: number;
  bytes: number;
  /** Checksums of the lines: one that depends on their order and one that does not. */
  ordered: number;
  unordered: number;
}

/** What a line of the input should become, as latin1 and without its line feed; undefined if it is dropped. */
export type Expectation = (line: string) => string | undefined;

/** An unfinished last line is left out. */
export async function digestOf(paths: readonly string[], expect: Expectation = (line) => line): Promise<Digest> {
  const digest: Digest = { events: 0, bytes: 0, ordered: 0, unordered: 0 };
  for (const path of paths) {
    let rest = '';
    for await (const chunk of createReadStream(path, { encoding: 'latin1', highWaterMark: 1 << 20 })) {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() as string;
      for (const original of lines) {
        const line = expect(original);
        if (line === undefined) continue;
        const checksum = crc32(line);
        digest.events++;
        digest.bytes += line.length + 1;
        digest.ordered = (Math.imul(digest.ordered, 31) + checksum) | 0;
        digest.unordered = (digest.unordered + checksum) | 0;
      }
    }
  }
  return digest;
}
