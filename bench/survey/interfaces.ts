// The ways in that a program or a shell calls, as against those that a config names.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EmbeddedAgent, type EventInit, RpcClient } from '../../src/api/index.ts';
import { LAUNCHER, writeConfig } from '../../src/workloads/agent-process.ts';
import { fieldsLine } from '../../src/workloads/fields.ts';
import { interceptors } from '../../src/workloads/intercepted.ts';
import { freePort, LOOPBACK } from '../../src/workloads/loopback.ts';
import { fileRoll, memoryChannel, oneFlow, under } from '../../src/workloads/parts.ts';
import type { Flow } from '../../src/workloads/workload.ts';
import type { Cell, Row } from './cell.ts';
import { rateOf } from './rates.ts';
import { numberOf, tailOf } from './vary.ts';

/** How many calls of one event each a program has under way, as a busy server would. */
const CONCURRENT_CALLS = 100;
const CONCURRENT_BATCHES = 2;

/** A sender of the whole input, from several loops that each wait for their answer. */
async function callerOf(cell: Cell, isBatched: boolean, send: (events: EventInit[]) => Promise<void>) {
  const events = await cell.once(() =>
    readFileSync(cell.input, 'utf8')
      .split('\n', cell.events)
      .map((body) => ({ headers: { app: 'shop' }, body })),
  );
  const [size, callers] = isBatched ? [cell.batchSize, CONCURRENT_BATCHES] : [1, CONCURRENT_CALLS];
  let sent = 0;
  const call = async (): Promise<void> => {
    while (sent < events.length) {
      sent += size;
      await send(events.slice(sent - size, sent));
    }
  };
  return async (): Promise<void> => void (await Promise.all(Array.from({ length: callers }, call)));
}

const embedded =
  (isBatched: boolean): Row =>
  async (cell) => {
    let agent: EmbeddedAgent;
    const drive = await callerOf(cell, isBatched, (events) =>
      isBatched ? agent.putAll(events) : agent.put(events[0]),
    );
    const connect = async (): Promise<void> => {
      const parts = { ...under('channel', memoryChannel(cell)), sinks: 'k1', ...under('k1', fileRoll(cell)) };
      agent = await EmbeddedAgent.start('a1', parts);
    };
    return rateOf({ agents: {}, connect, drive, close: () => agent.stop(), unordered: true }, cell);
  };

const avroSource = (cell: Cell, port: number): Flow['agents'] => ({
  a1: oneFlow({ type: 'avro', bind: LOOPBACK, port }, memoryChannel(cell), fileRoll(cell)),
});

const rpcClient =
  (isBatched: boolean): Row =>
  async (cell) => {
    const port = await freePort();
    const client = new RpcClient({ host: LOOPBACK, port, batchSize: cell.batchSize });
    const drive = await callerOf(cell, isBatched, (events) =>
      isBatched ? client.appendBatch(events) : client.append(events[0]),
    );
    return rateOf({ agents: avroSource(cell, port), drive, close: () => client.close(), unordered: true }, cell);
  };

/** Runs `flume-ng` to its end. */
async function command(args: readonly string[], output: number | 'ignore' = 'ignore'): Promise<void> {
  const [status] = await once(
    spawn(process.execPath, [...process.execArgv, LAUNCHER, ...args], { stdio: ['ignore', output, 'inherit'] }),
    'close',
  );
  if (status !== 0) throw new Error(`flume-ng ${args[0]} ended with ${status}.`);
}

const avroClient: Row = async (cell) => {
  const port = await freePort();
  const tuning = cell.isTuned ? ['--batch-size', `${cell.batchSize}`] : [];
  const drive = () => command(['avro-client', '-H', LOOPBACK, '-p', `${port}`, '-F', cell.input, ...tuning]);
  return rateOf({ agents: avroSource(cell, port), drive, isSlowToStart: true }, cell);
};

export const INTERFACES: Readonly<Record<string, Row>> = {
  'EmbeddedAgent.put': embedded(false),
  'EmbeddedAgent.putAll': embedded(true),
  'RpcClient.append': rpcClient(false),
  'RpcClient.appendBatch': rpcClient(true),
  'flume-ng avro-client': avroClient,
};

const asTried = (line: string): string =>
  JSON.stringify({
    line: numberOf(line) + 1,
    sink: 'k1',
    path: '/logs',
    headers: {},
    body: { user: JSON.parse(fieldsLine(line)).user },
  });

/** `flume-ng test` on JSON lines, of which the config keeps one field. */
export const configTest: Row = async (cell) => {
  const source = {
    ...(await cell.once(() => tailOf(cell, fieldsLine))),
    ...interceptors({ type: 'json', keep: 'user' }),
  };
  const config = join(cell.dir, 'a1.conf');
  writeConfig(config, 'a1', oneFlow(source, memoryChannel(cell), fileRoll({ ...cell, outputDir: '/logs' })));
  const output = openSync(join(cell.outputDir, 'printed'), 'w');
  const drive = () => command(['test', '-f', config, '--input', join(cell.dir, 'in/input')], output);
  return rateOf({ agents: {}, drive, expect: asTried, isSlowToStart: true }, cell).finally(() => closeSync(output));
};
