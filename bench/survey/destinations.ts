// How a run knows that its output is complete, and that it is right.
import { appendFileSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Digest, type DigestOptions, digestOf, type Expectation } from '../../src/workloads/digest.ts';
import { bytesIn, outputFiles, verifyOutput } from '../../src/workloads/output.ts';
import type { Flow, Setup } from '../../src/workloads/workload.ts';

/** How many events the destination has. */
export type Progress = () => number | Promise<number>;

export interface Destination {
  /** How much of the output is there, from 0 to 1. Without this, the sinks' counters say when the run is over. */
  share?(expected: Digest): number | Promise<number>;
  /** Once the agents have stopped. */
  verify(expected: Digest, unordered: boolean): Promise<void>;
}

const unchanged: Expectation = (line) => line;
const digests = new WeakMap<Expectation, Map<string, Digest>>();

/** Working it out takes longer than a run, so it is kept for the other runs, and for rows that expect the same. */
export async function expectedOf(input: string, { expect, unordered }: DigestOptions): Promise<Digest> {
  const known = digests.get(expect ?? unchanged) ?? new Map<string, Digest>();
  const key = `${Boolean(unordered)} ${input}`;
  const digest = known.get(key) ?? (await digestOf([input], { expect, unordered }));
  digests.set(expect ?? unchanged, known.set(key, digest));
  return digest;
}

export function assertCount(arrived: number, expected: number): void {
  if (arrived !== expected) throw new Error(`${arrived} events arrived, not ${expected}.`);
}

/** The files in a directory, as the named workloads write them. */
export const filesIn = (directory: string, encoded?: Flow['encoded']): Destination => ({
  share: (expected) => encoded?.share() ?? bytesIn(directory) / expected.bytes,
  verify: async (expected, unordered) => verifyOutput((await encoded?.decode()) ?? directory, expected, unordered),
});

/** Each of them must get all the events. */
export const copiesIn = (...directories: string[]): Destination => ({
  share: (expected) => Math.min(...directories.map(bytesIn)) / expected.bytes,
  async verify(expected, unordered) {
    for (const directory of directories) await verifyOutput(directory, expected, unordered);
  },
});

/** A server that can only say how many events it has. */
export const counted = (progress: Progress): Destination => ({
  share: async (expected) => (await progress()) / expected.events,
  verify: async (expected) => assertCount(await progress(), expected.events),
});

/** Output that `read` fetches or unpacks after the run. Its pieces together must be the expected lines. */
export const readBack = ({ dir }: Setup, read: () => AsyncIterable<Buffer>): Destination => ({
  async verify(expected, unordered) {
    const directory = join(dir, 'read-back');
    mkdirSync(directory);
    for await (const piece of read()) appendFileSync(join(directory, 'lines'), piece);
    await verifyOutput(directory, expected, unordered);
  },
});

/** Turns a file into the lines that it holds. */
export type Decoder = (path: string) => Buffer | Promise<Buffer>;

export const decoded = (setup: Setup, decode: Decoder): Destination =>
  readBack(setup, async function* () {
    for (const path of outputFiles(setup.outputDir)) if (statSync(path).size > 0) yield decode(path);
  });
