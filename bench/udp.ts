// syslog over UDP into a file, beside rsyslog's imudp and a node:dgram loop that only counts bytes. Linux only.
//   node dist/bench/udp.js [--events N] [--runs N] [--logs DIR] [--line-bytes N] [--rsyslog PROGRAM]
// A steady stream mostly measures its sender, whose core also runs the kernel's delivery. So each receiver is also
// stopped while its socket fills, and timed as it catches up. No datagram is lost in either.
import { type ChildProcess, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { sum } from '../native-free/collections/lists.ts';
import { RECEIVE_BUFFER_BYTES } from '../src/engines/listening/udp-server.ts';
import { dropsOnPort } from '../src/net/udp-drops.ts';
import { whole } from '../src/observe/format.ts';
import { AgentProcess } from '../src/workloads/agent-process.ts';
import { SYSLOG_PREFIX } from '../src/workloads/listening.ts';
import { freePort, LOOPBACK } from '../src/workloads/loopback.ts';
import { BENCH_OPTIONS, countOf, prepareInput, sizesOf } from '../src/workloads/options.ts';
import { awaitOutput, bytesIn } from '../src/workloads/output.ts';
import { fileRoll, memoryChannel, oneFlow } from '../src/workloads/parts.ts';
import { median } from '../src/workloads/run.ts';
import { inScratch } from '../src/workloads/scratch.ts';
import { bufferCostOf, datagramsOf, udpSender } from '../src/workloads/senders.ts';
import type { Setup } from '../src/workloads/workload.ts';
import { PEER_OPTIONS, rsyslogCommand } from './peers.ts';

const BURSTS = 21;
const MICROSECONDS_PER_TICK = 10_000;
const PATIENCE_MS = 10_000;

/** Its file has the length that the bodies would give it. */
const bareLoop = (port: number, outputDir: string): string => `
  const fd = fs.openSync(${JSON.stringify(join(outputDir, 'out'))}, 'w');
  let [bytes, due] = [0, undefined];
  const note = () => { due = fs.ftruncateSync(fd, bytes) };
  dgram.createSocket({ type: 'udp4', recvBufferSize: ${RECEIVE_BUFFER_BYTES} }, (message) => {
    bytes += message.length - ${SYSLOG_PREFIX.length};
    due ??= setTimeout(note, 1);
  }).bind(${port}, '${LOOPBACK}');`;

function startAgent(setup: Setup, port: number, more = {}): ChildProcess {
  const source = { type: 'syslogudp', host: LOOPBACK, port, ...more };
  return new AgentProcess(setup.dir, 'a1', oneFlow(source, memoryChannel(setup), fileRoll(setup))).child;
}

const RECEIVERS: Record<string, (setup: Setup, port: number) => ChildProcess> = {
  Millrace: startAgent,
  'with clientIPHeader': (setup, port) => startAgent(setup, port, { clientIPHeader: 'ip' }),
  rsyslog(setup, port) {
    const input = `address="${LOOPBACK}" port="${port}" rcvbufSize="${RECEIVE_BUFFER_BYTES}"`;
    const [program, ...args] = rsyslogCommand(flags.rsyslog, setup, 'imudp', input);
    return spawn(program, args, { stdio: 'ignore' });
  },
  'bare node:dgram': ({ outputDir }, port) => spawn(process.execPath, ['-e', bareLoop(port, outputDir)]),
};

function cpuMicrosecondsOf({ pid }: ChildProcess): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * MICROSECONDS_PER_TICK;
}

async function until(isDone: () => boolean, pause: () => unknown): Promise<void> {
  for (const endMs = performance.now() + PATIENCE_MS; !isDone(); await pause())
    if (performance.now() > endMs) throw new Error('The receiver does not listen, or has lost datagrams.');
}

const outputBytesOf = (datagrams: Buffer[]): number => sum(datagrams, ({ length }) => length - SYSLOG_PREFIX.length);

/** Datagrams a second with which the receiver empties a socket that is nearly full. */
async function catchUpRate(child: ChildProcess, port: number, outputDir: string): Promise<number> {
  const socket = createSocket({ type: 'udp4', recvBufferSize: RECEIVE_BUFFER_BYTES });
  socket.connect(port, LOOPBACK);
  await once(socket, 'connect');
  const room = socket.getRecvBufferSize();
  let cost = 0;
  const burst = datagrams.filter((datagram) => {
    cost += bufferCostOf(datagram);
    return cost < room;
  });
  const rates: number[] = [];
  try {
    while (rates.length < BURSTS) {
      const expected = bytesIn(outputDir) + outputBytesOf(burst);
      child.kill('SIGSTOP');
      await sleep(5);
      await Promise.all(burst.map((datagram) => new Promise((resolve) => socket.send(datagram, resolve))));
      const startMs = performance.now();
      child.kill('SIGCONT');
      await until(
        () => bytesIn(outputDir) >= expected,
        () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2),
      );
      rates.push((1000 * burst.length) / (performance.now() - startMs));
    }
  } finally {
    socket.close();
  }
  return median(rates, (rate) => rate);
}

async function lap(name: string, dir: string): Promise<Record<'steady' | 'cpu' | 'catchUp', number>> {
  const [port, outputDir] = [await freePort(), join(dir, 'out')];
  mkdirSync(outputDir);
  const send = await udpSender({ port }, input, SYSLOG_PREFIX, outputDir);
  const child = RECEIVERS[name]({ ...sizesOf(flags), input, dir, outputDir }, port);
  const ended = once(child, 'exit');
  try {
    await until(
      () => dropsOnPort('udp4', port).size > 0,
      () => sleep(200),
    );
    const [startMs, cpuBefore] = [performance.now(), cpuMicrosecondsOf(child)];
    const [{ lastAt }] = await Promise.all([awaitOutput(outputDir, outputBytesOf(datagrams), () => {}), send()]);
    const cpu = (cpuMicrosecondsOf(child) - cpuBefore) / datagrams.length;
    const steady = (1000 * datagrams.length) / (lastAt - startMs);
    return { steady, cpu, catchUp: await catchUpRate(child, port, outputDir) };
  } finally {
    child.kill('SIGKILL');
    await ended;
  }
}

const { values: flags } = parseArgs({
  options: { ...BENCH_OPTIONS, events: { type: 'string', default: '500000' }, rsyslog: PEER_OPTIONS.rsyslog },
});
let input = '';
let datagrams: Buffer[] = [];

await inScratch(flags.dir, async (root) => {
  input = prepareInput(flags, root);
  datagrams = await datagramsOf(input, SYSLOG_PREFIX);
  for (const name of Object.keys(RECEIVERS).filter((each) => each !== 'rsyslog' || flags.rsyslog)) {
    const laps: Awaited<ReturnType<typeof lap>>[] = [];
    while (laps.length < countOf('runs', flags.runs ?? '3')) laps.push(await inScratch(root, (dir) => lap(name, dir)));
    const [steady, cpu, catchUp] = (['steady', 'cpu', 'catchUp'] as const).map(
      (figure) => median(laps, (each) => each[figure])[figure],
    );
    console.log(`${name}: ${whole(steady)}/s at ${cpu.toFixed(1)} µs of CPU each; catches up at ${whole(catchUp)}/s`);
  }
});
