// What passes between a source's thread and the helpers that run its interceptors.
import type { MessagePort } from 'node:worker_threads';
import { LINE_FEED } from '../../../../native-free/bytes/index.ts';
import type { Spec } from '../../../config/spec.ts';
import type { Launch } from '../../../config/topology.ts';
import { Batch, BatchEncoding, decodeBatch } from '../../../event/index.ts';
import type { Level } from '../../../observe/log.ts';

export interface HelperData {
  readonly specs: readonly Spec[];
  readonly name: string;
  readonly launch: Launch;
  readonly level: Level;
  readonly results: MessagePort;
}

/** The words of a job's `progress`: the next piece that nobody has taken, and how many results have been sent. */
export const NEXT_PIECE = 0;
export const RESULTS_SENT = 1;

export interface Job {
  readonly id: number;
  /** Which interceptor. */
  readonly step: number;
  readonly input: Uint8Array;
  readonly pieces: number;
  readonly progress: Int32Array;
}

/** What an interceptor did to its context, for the source's thread to do to the real one. */
export interface Effects {
  readonly counts: [name: string, amount: number][];
  readonly logs: [level: Level, messages: readonly string[], sparingTopic?: string][];
  /** For each call: the events, encoded, and their reasons. */
  readonly letters: [events: Uint8Array, reasons: string[]][];
}

/** What an interceptor has made of a piece. */
export interface Output {
  readonly encoded: Uint8Array;
  /** If so, `encoded` has the headers, and empty bodies. */
  readonly keepsBodies: boolean;
}

export interface PieceResult {
  readonly job: number;
  readonly piece: number;
  /** Absent if the interceptor threw. */
  readonly outcome?: { readonly output: Output; readonly effects: Effects };
}

/** Takes pieces until none is left. */
export function* takePieces({ pieces, progress }: Job): Generator<number> {
  for (let piece = Atomics.add(progress, NEXT_PIECE, 1); piece < pieces; piece = Atomics.add(progress, NEXT_PIECE, 1))
    yield piece;
}

export function pieceOf(batch: Batch, piece: number, pieces: number): Batch {
  const startOf = (index: number): number => Math.floor((batch.count * index) / pieces);
  return batch.slice(startOf(piece), startOf(piece + 1));
}

/** A message turns a Buffer into a plain array. */
export function batchIn({ buffer, byteOffset, length }: Uint8Array): Batch {
  return decodeBatch(Buffer.from(buffer, byteOffset, length));
}

export function restore({ encoded, keepsBodies }: Output, piece: Batch): Batch {
  const batch = batchIn(encoded);
  return keepsBodies ? piece.withHeaders(batch.headers) : batch;
}

function withoutBodies({ count, headers }: Batch): Batch {
  const offsets = new Uint32Array(count + 1);
  for (let index = 1; index <= count; index++) offsets[index] = index;
  return new Batch(Buffer.alloc(count, LINE_FEED), offsets, headers);
}

/** Encoded batches in shared memory, which is used again after `clear`. */
export class Shelf {
  #memory = Buffer.from(new SharedArrayBuffer(0));
  #used = 0;

  add(batch: Batch): Buffer {
    const encoding = new BatchEncoding(batch);
    if (this.#used + encoding.byteLength > this.#memory.length) {
      this.#memory = Buffer.from(new SharedArrayBuffer(2 * (this.#used + encoding.byteLength)));
      this.#used = 0;
    }
    const bytes = this.#memory.subarray(this.#used, this.#used + encoding.byteLength);
    this.#used += bytes.length;
    encoding.writeTo(bytes);
    return bytes;
  }

  /** The interceptor got `given`, which is the piece or a copy of it. A plugin may have written into that copy. */
  addOutput(made: Batch, piece: Batch, given = piece): Output {
    const isSameView = made.data === given.data && made.offsets === given.offsets;
    const keepsBodies = isSameView && (given === piece || given.lines().equals(piece.lines()));
    return { encoded: this.add(keepsBodies ? withoutBodies(made) : made), keepsBodies };
  }

  clear(): void {
    this.#used = 0;
  }
}
