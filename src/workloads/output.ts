// Watches and checks what a benchmark writes.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from '../../native-free/collections/lists.ts';
import { UserError } from '../errors.ts';
import { checksumOf, type Digest, digestOf } from './digest.ts';

const POLL_MS = 4;
const STALL_MS = 30_000;

export function outputFiles(directory: string): string[] {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files
    .map((entry) => join(entry.parentPath, entry.name))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

/** A file may be renamed or removed while they are counted. */
export function bytesIn(directory: string): number {
  return sum(outputFiles(directory), (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0);
}

/** When the first and the last expected byte appeared, by `performance.now`. `onPoll` may throw to give up. */
export async function awaitOutput(
  directory: string,
  expectedBytes: number,
  onPoll: (share: number) => void,
  measure = bytesIn,
): Promise<{ firstAt: number; lastAt: number }> {
  let firstAt: number | undefined;
  let bytes = 0;
  for (let grewAt = performance.now(); ; ) {
    const polledAt = performance.now();
    const size = measure(directory);
    const now = performance.now();
    if (size > 0) firstAt ??= now;
    if (size >= expectedBytes) return { firstAt: firstAt ?? now, lastAt: now };
    if (size > bytes) [bytes, grewAt] = [size, now];
    if (now - grewAt > STALL_MS) throw new UserError(`The output stopped at ${bytes} of ${expectedBytes} bytes.`);
    onPoll(size / expectedBytes);
    // Watching many files must not take a core from the agent.
    await sleep(Math.max(POLL_MS, (now - polledAt) * 20));
  }
}

export async function verifyOutput(directory: string, expected: Digest, unordered: boolean): Promise<void> {
  const files = outputFiles(directory);
  if (!unordered) {
    const { bytes, checksum } = await checksumOf(files);
    if (bytes === expected.bytes && checksum === expected.checksum) return;
  }
  const actual = await digestOf(files, { unordered });
  if (actual.events !== expected.events)
    throw new UserError(`${actual.events} events arrived, not ${expected.events}.`);
  if (!unordered || actual.checksum !== expected.checksum)
    throw new UserError('The events differ from those sent, or their order does.');
}
