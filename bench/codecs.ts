// The quick codecs beside their native tools, on one core each, and then in an agent: spooldir to an hdfs sink on the
// local disk. The tools read the same file, compute no checksum and write nothing.
//   node dist/bench/codecs.js [CODEC]... [--events N] [--runs N] [--logs DIR]
// It needs Debian's lz4, lzop, zstd and python3-snappy.
import { execFileSync } from 'node:child_process';
import { closeSync, existsSync, openSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { readAt } from '../native-free/files/read-at.ts';
import { type Algorithm, compressWith } from '../src/formats/compression/algorithms.ts';
import { whole } from '../src/observe/format.ts';
import { AgentProcess } from '../src/workloads/agent-process.ts';
import { bucketSink } from '../src/workloads/buckets.ts';
import { BENCH_OPTIONS, countOf, prepareInput, sizesOf } from '../src/workloads/options.ts';
import { bytesIn } from '../src/workloads/output.ts';
import { linkInput, memoryChannel, oneFlow } from '../src/workloads/parts.ts';
import { median, whenStarted } from '../src/workloads/run.ts';
import { inScratch } from '../src/workloads/scratch.ts';

/** As the hdfs sink cuts its data. */
const PIECE_BYTES = 384 << 10;
const SNAPPY = `
import snappy, sys
file = open(sys.argv[1], 'rb', buffering=0)
while piece := file.read(${PIECE_BYTES}): sys.stdout.buffer.write(snappy.compress(piece))`;

const CODECS: Record<string, { algorithm: Algorithm; tool: string[] }> = {
  lz4: { algorithm: 'hadoopLz4', tool: ['lz4', '-c', '--no-frame-crc'] },
  lzop: { algorithm: 'lzopBlocks', tool: ['lzop', '-c', '--no-checksum'] },
  snappy: { algorithm: 'hadoopSnappy', tool: ['/usr/bin/python3', '-c', SNAPPY] },
  zstd: { algorithm: 'zstd', tool: ['zstd', '-c', '-3', '--no-check', '--single-thread', '--no-asyncio'] },
};

interface Lap {
  readonly seconds: number;
  readonly bytes: number;
  /** Only where several threads work. */
  readonly cpuSeconds?: number;
}

const secondsSince = (startMs: number): number => (performance.now() - startMs) / 1000;

/** Its start, which is the time it takes for an empty input, does not count. */
function toolLap([program, ...args]: string[], input: string, empty: string, bytes: number): Lap {
  const [startSeconds, seconds] = [empty, input].map((path) => {
    const startMs = performance.now();
    execFileSync(program, [...args, path], { stdio: 'ignore' });
    return secondsSince(startMs);
  });
  return { seconds: seconds - startSeconds, bytes };
}

async function codecLap(algorithm: Algorithm, input: string): Promise<Lap> {
  const room = Buffer.allocUnsafeSlow(PIECE_BYTES);
  const fd = openSync(input, 'r');
  const startMs = performance.now();
  let bytes = 0;
  for (let at = 0, end = statSync(input).size; at < end; at += PIECE_BYTES)
    bytes += (await compressWith(algorithm, readAt(fd, room, at))).length;
  closeSync(fd);
  return { seconds: secondsSince(startMs), bytes };
}

async function agentLap(codeC: string, input: string, dir: string): Promise<Lap> {
  const setup = { ...sizesOf(flags), input, dir, outputDir: join(dir, 'out') };
  const source = { type: 'spooldir', spoolDir: linkInput(setup), batchSize: setup.batchSize };
  const sink = {
    ...bucketSink(setup),
    'hdfs.path': `file://${setup.outputDir}`,
    'hdfs.fileType': 'CompressedStream',
    'hdfs.codeC': codeC,
  };
  const agent = new AgentProcess(dir, 'a1', oneFlow(source, memoryChannel(setup), sink));
  try {
    await whenStarted([agent]);
    const startMs = performance.now();
    for (; !existsSync(join(source.spoolDir, 'input.COMPLETED')); await sleep(5)) agent.assertRunning();
    const seconds = secondsSince(startMs);
    const { cpuSeconds } = await agent.stop();
    return { seconds, cpuSeconds, bytes: bytesIn(setup.outputDir) };
  } finally {
    await agent.kill();
  }
}

const { values: flags, positionals } = parseArgs({ allowPositionals: true, options: BENCH_OPTIONS });

await inScratch(flags.dir, async (root) => {
  const input = prepareInput(flags, root);
  const { size } = statSync(input);
  const empty = join(root, 'empty');
  writeFileSync(empty, '');
  for (const name of positionals.length > 0 ? positionals : Object.keys(CODECS)) {
    const { algorithm, tool } = CODECS[name];
    const toolBytes = execFileSync(tool[0], [...tool.slice(1), input], { maxBuffer: 2 * size }).length;
    const laps: Record<string, Lap[]> = { tool: [], codec: [], agent: [] };
    for (let run = countOf('runs', flags.runs ?? '3'); run > 0; run--) {
      laps.tool.push(toolLap(tool, input, empty, toolBytes));
      laps.codec.push(await codecLap(algorithm, input));
      laps.agent.push(await inScratch(root, (dir) => agentLap(name, input, dir)));
    }
    const toolSeconds = median(laps.tool, (lap) => lap.seconds).seconds;
    for (const [entrant, own] of Object.entries(laps)) {
      const { seconds, bytes, cpuSeconds } = median(own, (lap) => lap.seconds);
      const speed = `${whole(size / 1e6 / seconds).padStart(6)} MB/s, ${whole((100 * toolSeconds) / seconds).padStart(3)}% of the tool`;
      const cpu = cpuSeconds ? `; ${whole(size / 1e6 / cpuSeconds)} MB a second of CPU, with its start` : '';
      console.log(`${name.padEnd(7)}${entrant.padEnd(6)}${speed}, to ${((100 * bytes) / size).toFixed(1)}%${cpu}`);
    }
  }
});
