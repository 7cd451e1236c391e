// The entry of a thread that runs copies of a source's stateless interceptors.
import { setTimeout as sleep } from 'node:timers/promises';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { leaseWriter } from '../../../../native-free/kernels/workspace.ts';
import type { Context } from '../../../contracts/context.ts';
import type { Interceptor } from '../../../contracts/interceptor.ts';
import { Batch, batchOf, encodeBatch } from '../../../event/index.ts';
import { type Level, Log } from '../../../observe/log.ts';
import { Meter } from '../../../observe/meter.ts';
import { createComponent } from '../context.ts';
import {
  batchIn,
  type Effects,
  type HelperData,
  type Job,
  type PieceResult,
  pieceOf,
  RESULTS_SENT,
  Shelf,
  takePieces,
} from './protocol.ts';

const { specs, name, launch, level, results } = workerData as HelperData;
const noEffects = (): Effects => ({ counts: [], logs: [], letters: [] });
let effects = noEffects();

/** The source's own log decides what is repeated too often. */
class RecordingLog extends Log {
  override sparingly(level: Level, topic: string, message: string): void {
    effects.logs.push([level, [message], topic]);
  }
}

const write = (level: Level, _name: string, messages: readonly string[]): void =>
  void effects.logs.push([level, messages]);
const stopping = new AbortController();
const context: Context = {
  name,
  launch,
  log: new RecordingLog(
    { level, write, deliver: async (...entry) => write('info', ...entry), flush: async () => {} },
    name,
  ),
  meter: new Meter(),
  stopping: stopping.signal,
  closed: stopping.signal,
  connectToJava: () => Promise.reject(new Error('only the thread of a source can reach Java')),
  sleep: (ms) => sleep(ms, undefined, { signal: stopping.signal }).catch(() => {}),
  create: (spec) => createComponent(spec, context),
  deadLetter(letters) {
    if (letters.length === 0) return;
    effects.letters.push([
      encodeBatch(batchOf(letters.map(({ event }) => event))),
      letters.map(({ reason }) => reason),
    ]);
  },
  deadLettersSynced: () => undefined,
};

/** Undefined while one is being created. */
const interceptors = new Map<number, Interceptor | undefined>();
const shelf = new Shelf();
const lines = leaseWriter();

/** One copy of the piece saves the kernels a copy of each line. */
function inWorkspace({ data, offsets, count, headers }: Batch): Batch {
  const start = offsets[0];
  const own = new Uint32Array(count + 1);
  for (let at = 0; at <= count; at++) own[at] = offsets[at] - start;
  lines.reset();
  lines.bytes(data, start, offsets[count]);
  return new Batch(lines.view(), own, headers);
}

function outcomeOf(interceptor: Interceptor, piece: Batch): PieceResult['outcome'] {
  const copy = inWorkspace(piece);
  const before = context.meter.read().counters;
  effects = noEffects();
  try {
    const output = shelf.addOutput(interceptor.intercept(copy), piece, copy);
    for (const [counter, value] of Object.entries(context.meter.read().counters))
      if (value !== before[counter]) effects.counts.push([counter, value - (before[counter] ?? 0)]);
    return { output, effects };
  } catch {
    // The source's thread does this piece again, and deals with the error as with any other.
    return undefined;
  }
}

async function help(job: Job): Promise<void> {
  if (!interceptors.has(job.step)) {
    interceptors.set(job.step, undefined);
    interceptors.set(job.step, await createComponent<Interceptor>(specs[job.step], context));
    return;
  }
  const interceptor = interceptors.get(job.step);
  if (!interceptor) return;
  shelf.clear();
  // The input is this job's only once a piece has been taken.
  for (const piece of takePieces(job)) {
    const outcome = outcomeOf(interceptor, pieceOf(batchIn(job.input), piece, job.pieces));
    results.postMessage({ job: job.id, piece, outcome } satisfies PieceResult);
    Atomics.add(job.progress, RESULTS_SENT, 1);
    Atomics.notify(job.progress, RESULTS_SENT);
  }
}

async function close(): Promise<void> {
  stopping.abort();
  for (const interceptor of interceptors.values()) await interceptor?.close?.();
  process.exit();
}

(parentPort as MessagePort).on('message', (job: Job | 'close') => (job === 'close' ? close() : help(job)));
