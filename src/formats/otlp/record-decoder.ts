// An export request in protobuf into a batch. A kernel reads the records, and asks here about names and unusual values.
import { ByteWriter, CutShortError, longVarintError } from '../../../native-free/bytes/index.ts';
import { sum } from '../../../native-free/collections/lists.ts';
import { answerWith, copyToArena, inArena, OutOfRoomError, outOfRoom } from '../../../native-free/kernels/arena.ts';
import { NONE } from '../../../native-free/kernels/assembly/constants.ts';
import * as C from '../../../native-free/kernels/assembly/otlp-constants.ts';
import type { Address } from '../../../native-free/kernels/signatures.ts';
import type { Workspace } from '../../../native-free/kernels/workspace.ts';
import { Batch, type Column, MAX_COLUMNS, NumberColumn, TextColumn } from '../../event/index.ts';
import { LimitError, MAX_HEADERS } from '../event-collector.ts';
import { headerOfAttribute, PART_HEADERS } from './headers.ts';
import { decodeMessage } from './messages.ts';
import type { HeaderMap } from './origins.ts';
import { Overflow, type Pair } from './overflow.ts';
import { type Run, runsOf, sharedBy } from './request-layout.ts';
import { ANY_VALUE } from './schema.ts';
import { type AnyValue, TYPE_NAMES, textOfValue } from './values.ts';
import { noFieldAt } from './wire.ts';

/** The request, its bodies, and about as much again for columns. */
const ROOM_PER_BYTE = 4;

const bytesIn = (requests: readonly Buffer[]): number => sum(requests, ({ length }) => length);

function refusal(reason: number, byte: number): Error {
  if (reason === C.MANY_ATTRIBUTES) return new LimitError(`a record has more than ${MAX_HEADERS} attributes`);
  if (reason === C.CUT_SHORT) return new CutShortError(byte + 1);
  return reason === C.LONG_NUMBER ? longVarintError() : noFieldAt(byte);
}

export interface JoinedRequests {
  readonly batch: Batch;
  /** The events of each request. */
  readonly counts: readonly number[];
}

/** One attempt at one batch. */
class Decoding {
  /** The columns of attributes, and of resources and scopes that differ. */
  readonly #columns = new Map<string, number>();
  readonly #overflow = new Overflow();

  constructor(private readonly space: Workspace) {}

  /** The batch lies in `bodies` and `rest`, since interceptors may use the workspace. */
  run(requests: readonly Buffer[], nowMs: number, bodies: ByteWriter, rest: ByteWriter): JoinedRequests {
    const { space } = this;
    const { kernels } = space;
    const copies = requests.map((request) => space.view(copyToArena(space, request), request.length));
    space.callbacks = {
      outOfRoom,
      answer: (question, type, start, end) => this.#answer(question, type, start, end),
      refuseProtobuf(reason, at) {
        throw refusal(reason, at - copies[0].byteOffset);
      },
      spillAttribute: (row, key, keyEnd, text, textEnd) =>
        this.#overflow.add(row, [headerOfAttribute(this.#textAt(key, keyEnd)), this.#textAt(text, textEnd)]),
    };
    const layouts = copies.map((request) => runsOf(space, request));
    const counts = layouts.map((layout) => sum(layout, (run) => run.count));
    const runs = layouts.flat();
    const [resource, scope] = [sharedBy(runs, 'resource'), sharedBy(runs, 'scope')];
    const count = sum(runs, (run) => run.count);
    kernels.startOutput(bytesIn(requests));
    const first = kernels.startOtlpDecoding(count, MAX_HEADERS, nowMs);
    this.#readRuns(runs, !resource, !scope);
    const table = kernels.finishOtlpColumns(C.PARTS + this.#columns.size);
    bodies.bytes(space.view(kernels.outputStart(), kernels.outputBytes()));
    rest.bytes(space.bytes, first, kernels.allocate(0));
    const memory = rest.buffer.buffer;
    const batch = new Batch(bodies.view(), new Uint32Array(memory, 0, count + 1), {
      shared: new Map([...(resource ?? []), ...(scope ?? [])]),
      columns: this.#columnsIn(memory, first, table, count),
      overflow: this.#overflow.finish(count),
    });
    return { batch, counts };
  }

  #textAt(start: Address, end: Address): string {
    return this.space.bytes.toString('utf8', start, end);
  }

  #columnOf(name: string): number {
    const columns = this.#columns;
    if (!columns.has(name) && columns.size < MAX_COLUMNS) columns.set(name, C.PARTS + columns.size);
    return columns.get(name) ?? NONE;
  }

  #readRuns(runs: readonly Run[], hasOwnResources: boolean, hasOwnScopes: boolean): void {
    // A resource is set once for all its runs, since it may be large and they may be many.
    const counts = new Map<HeaderMap, number>();
    if (hasOwnResources)
      for (const { resource, count } of runs) counts.set(resource, (counts.get(resource) ?? 0) + count);
    let ofResource: Pair[] = [];
    let row = 0;
    for (const { resource, scope, start, end, count } of runs) {
      if (counts.has(resource)) ofResource = this.#setAll(resource, row, counts.get(resource) as number);
      counts.delete(resource);
      this.#overflow.startRun(
        row,
        count,
        hasOwnScopes ? [...ofResource, ...this.#setAll(scope, row, count)] : ofResource,
      );
      this.space.kernels.readOtlpRecords(start, end);
      row += count;
    }
  }

  /** Returns the headers that got no column. */
  #setAll(headers: HeaderMap, row: number, count: number): Pair[] {
    const { space } = this;
    const spilled: Pair[] = [];
    for (const [name, text] of headers) {
      const column = this.#columnOf(name);
      if (column === NONE) spilled.push([name, text]);
      else space.kernels.fillOtlpColumn(column, row, count, answerWith(space, 0, text), Buffer.byteLength(text));
    }
    return spilled;
  }

  #answer(question: number, givenType: number, start: Address, end: Address): Address {
    const { space } = this;
    if (question === C.TYPE_NAME) return answerWith(space, 0, TYPE_NAMES[givenType]);
    if (question === C.ATTRIBUTE_KEY) {
      const key = this.#textAt(start, end);
      return answerWith(space, this.#columnOf(headerOfAttribute(key)), JSON.stringify([key, TYPE_NAMES[givenType]]));
    }
    const [type, text] = textOfValue(decodeMessage<AnyValue>(ANY_VALUE, space.view(start, end - start)));
    const isRaw = question === C.BODY_VALUE && type === 'bytes';
    return answerWith(space, TYPE_NAMES.indexOf(type), isRaw ? Buffer.from(text, 'base64') : text);
  }

  /** `memory` is a copy of the arena from `first` on. */
  #columnsIn(memory: ArrayBufferLike, first: Address, table: Address, count: number): Map<string, Column> {
    const words = this.space.allWords;
    const columns = new Map<string, Column>();
    const add = (column: number, name: string): void => {
      const at = (table >> 2) + column * C.COLUMN_WORDS;
      if (words[at + C.VALUES] === 0) return;
      const values = words[at + C.VALUES] - first;
      if (column <= C.DROPPED) columns.set(name, new NumberColumn(new Float64Array(memory, values, count)));
      else {
        const offsets = new Uint32Array(memory, words[at + C.ENTRY_OFFSETS] - first, words[at + C.ENTRIES] + 1);
        const data = Buffer.from(memory, words[at + C.ENTRY_DATA] - first, words[at + C.ENTRY_BYTES]);
        columns.set(name, new TextColumn(new Uint32Array(memory, values, count), offsets, data));
      }
    };
    this.#columns.forEach(add);
    for (let part = 0; part < C.PARTS; part++) add(part, PART_HEADERS[part]);
    return columns;
  }
}

export class RecordDecoder {
  readonly #bodies = new ByteWriter();
  readonly #rest = new ByteWriter();

  /** Throws a `RangeError` for what is not OTLP or is past a limit. The batch is valid until the next call. */
  decode(request: Buffer, nowMs: number): Batch {
    return this.decodeTogether([request], nowMs).batch;
  }

  /** The same for several requests. An error does not say which is at fault. */
  decodeTogether(requests: readonly Buffer[], nowMs: number): JoinedRequests {
    this.#bodies.reset();
    this.#rest.reset();
    try {
      return inArena(ROOM_PER_BYTE * bytesIn(requests), (space) =>
        new Decoding(space).run(requests, nowMs, this.#bodies, this.#rest),
      );
    } catch (error) {
      throw error instanceof OutOfRoomError ? new LimitError(error.message) : error;
    }
  }
}
