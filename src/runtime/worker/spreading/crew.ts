// Helper threads that share one call of an interceptor with the source's thread. All take pieces of the batch until
// none is left, and the source's thread does whatever a helper fails to do. So to its caller it stays a plain call.
import { once } from 'node:events';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { Share } from '../../../../native-free/limits/budget.ts';
import { helperBudget, threadsPerKind } from '../../../../native-free/limits/process-budgets.ts';
import type { Spec } from '../../../config/spec.ts';
import type { Context } from '../../../contracts/context.ts';
import { messageOf } from '../../../errors.ts';
import type { Batch } from '../../../event/index.ts';
import { BatchJoiner } from '../../../event/joiner.ts';
import { LEVELS } from '../../../observe/log.ts';
import { THREAD_OPTIONS } from '../../shared/thread-options.ts';
import {
  batchIn,
  type Effects,
  type HelperData,
  type Job,
  type Output,
  type PieceResult,
  pieceOf,
  RESULTS_SENT,
  restore,
  Shelf,
  takePieces,
} from './protocol.ts';

/** Shorter pieces cost more to hand over than they save. */
const LEAST_PIECE_MS = 0.25;
/** With several for each thread, none waits long for the last. But each piece costs a message, and a pattern's watchdog. */
const PIECES_PER_THREAD = 3;
/** How long a helper's piece is waited for, and its end. */
const PATIENCE_MS = 2000;
const IDLE_MS = 30_000;
const GROWTH_PAUSE_JOBS = 16;

interface Helper {
  readonly worker: Worker;
  readonly results: MessagePort;
}

export class Crew {
  readonly #helpers = new Set<Helper>();
  readonly #share = new Share(helperBudget);
  readonly #shelf = new Shelf();
  readonly #joiner = new BatchJoiner();
  readonly #idleTimer = setTimeout(() => this.#dismissAll(), IDLE_MS).unref();
  #jobs = 0;
  #hasFailed = false;

  constructor(
    private readonly specs: readonly Spec[],
    private readonly context: Context,
  ) {}

  /** What `apply`, which is the interceptor at `step`, makes of the batch. Valid until the next call. */
  run(step: number, batch: Batch, expectedMs: number, apply: (batch: Batch) => Batch): Batch {
    const worthwhile = Math.min(batch.count, Math.floor(expectedMs / LEAST_PIECE_MS));
    this.#idleTimer.refresh();
    if (this.#jobs++ % GROWTH_PAUSE_JOBS === 0) this.#resize(worthwhile >> 1);
    const pieces = Math.min(worthwhile, PIECES_PER_THREAD * (this.#helpers.size + 1));
    if (pieces < 2 || this.#helpers.size === 0) return apply(batch);

    this.#shelf.clear();
    const progress = new Int32Array(new SharedArrayBuffer(8));
    const job: Job = { id: this.#jobs, step, input: this.#shelf.add(batch), pieces, progress };
    for (const { worker } of this.#helpers) worker.postMessage(job);
    const inputs = Array.from({ length: pieces }, (_, piece) => pieceOf(batch, piece, pieces));
    const doPiece = (piece: number): Output => this.#shelf.addOutput(apply(inputs[piece]), inputs[piece]);
    const outputs = new Map<number, Output>();
    try {
      for (const piece of takePieces(job)) outputs.set(piece, doPiece(piece));
    } catch (error) {
      // No helper may start on this input once its memory is used again.
      for (const _ of takePieces(job));
      throw error;
    }
    for (const { piece, outcome } of this.#resultsOf(job, pieces - outputs.size)) {
      if (!outcome) continue;
      this.#replay(outcome.effects);
      outputs.set(piece, outcome.output);
    }
    return this.#joiner.join(inputs.map((input, piece) => restore(outputs.get(piece) ?? doPiece(piece), input)));
  }

  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    await this.#dismissAll();
    this.#share.close();
  }

  /** Blocks the thread, but for less time than doing those pieces would take it. */
  *#resultsOf({ id, progress }: Job, expected: number): Generator<PieceResult> {
    for (let sent = Atomics.load(progress, RESULTS_SENT); sent < expected; sent = Atomics.load(progress, RESULTS_SENT))
      if (Atomics.wait(progress, RESULTS_SENT, sent, PATIENCE_MS) === 'timed-out') break;
    for (const { results } of this.#helpers) {
      for (let received = receiveMessageOnPort(results); received; received = receiveMessageOnPort(results))
        if (received.message.job === id) yield received.message;
    }
  }

  #replay({ counts, logs, letters }: Effects): void {
    const { meter, log, deadLetter } = this.context;
    for (const [encoded, reasons] of letters) {
      const events = batchIn(encoded);
      deadLetter(reasons.map((reason, index) => ({ event: events.event(index), reason })));
    }
    for (const [name, amount] of counts) meter.counter(name).add(amount);
    for (const [level, messages, topic] of logs) {
      if (topic === undefined) log.write(level, messages);
      else log.sparingly(level, topic, messages[0]);
    }
  }

  /** One more helper or one less, as the work and the budget of the process allow. */
  #resize(wanted: number): void {
    const [first] = this.#helpers;
    const { spare } = this.#share;
    if (first && spare < 0) void this.#dismiss(first);
    else if (spare > 0 && !this.#hasFailed && this.#helpers.size < Math.min(wanted, threadsPerKind() - 1)) this.#hire();
  }

  #hire(): void {
    const { name, launch, log } = this.context;
    const level = LEVELS.find((each) => log.isEnabled(each)) ?? 'off';
    const { port1: results, port2 } = new MessageChannel();
    const worker = new Worker(new URL('./helper.js', import.meta.url), {
      ...THREAD_OPTIONS,
      name: 'interceptors',
      workerData: { specs: this.specs, name, launch, level, results: port2 } satisfies HelperData,
      transferList: [port2],
    });
    const helper = { worker, results };
    this.#share.takeAnyway();
    this.#helpers.add(helper);
    let cause = 'it exited';
    worker.on('error', (error) => {
      cause = messageOf(error);
    });
    worker.on('exit', () => {
      if (!this.#release(helper)) return;
      this.#hasFailed = true;
      log.warn(`The interceptors go on without a helper thread, which has ended: ${cause}`);
    });
    worker.unref();
  }

  #release(helper: Helper): boolean {
    if (!this.#helpers.delete(helper)) return false;
    this.#share.giveBack();
    helper.results.close();
    return true;
  }

  async #dismiss(helper: Helper): Promise<void> {
    const { worker } = helper;
    this.#release(helper);
    worker.ref();
    worker.postMessage('close');
    await once(worker, 'exit', { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => worker.terminate());
  }

  #dismissAll(): Promise<unknown> {
    return Promise.all([...this.#helpers].map((helper) => this.#dismiss(helper)));
  }
}
