// The memory in which kernels work. A thread has one, because V8 may reserve 10 GiB of addresses for each. It never
// grows, so views of it stay valid, and pages that are never touched cost nothing.
import { readFileSync } from 'node:fs';
import { ByteWriter, copyBytes, viewOf } from '../bytes/index.ts';
import { mapMemory } from '../limits/mapped-memory.ts';
import { copyRange, OVERSHOOT_BYTES } from './copy-range.ts';
import type { Address, Callbacks, Kernels } from './signatures.ts';

/** Kernels work in whole vectors, so they may read and write this far past the end of a range. */
const SLACK_BYTES = 128;
/** For the kernels' tables, and the slack and alignment of a job's ranges. */
const OVERHEAD_BYTES = 512 << 10;
const JOB_BYTES = 12 << 20;
export const LEASE_BYTES = 2 << 20;
/** Below this, the slowest copy out of shared memory is faster than the checks before the quick one. */
const SHORT_BYTES = 256;
const LEASES = 16;
/** What is made of a lease's content may be larger than that. */
const WRITER_BYTES = 2 * LEASE_BYTES;
const WRITERS = 4;
const FIRST_LEASE: Address = OVERHEAD_BYTES + JOB_BYTES;
const FIRST_WRITER: Address = FIRST_LEASE + LEASES * LEASE_BYTES;
/** For a step so short that it should not end the job in hand. Its content is valid only during that step. */
export const ASIDE_ADDRESS: Address = FIRST_WRITER + WRITERS * WRITER_BYTES;
export const ASIDE_BYTES = 64 << 10;

const aligned = (bytes: number): number => (bytes + 63) & ~63;

let compiled: WebAssembly.Module | undefined;

/** A buffer from which short ranges are placed. Asking it for any of this takes longer than a kernel needs for a line. */
interface Origin {
  readonly data: Uint8Array;
  readonly length: number;
  readonly view: DataView;
  /** If it lies in the workspace. */
  readonly address: Address | undefined;
}

export class Workspace {
  readonly kernels: Kernels;
  readonly bytes: Buffer;
  readonly allWords: Int32Array;
  readonly dataView: DataView;
  /** Counts the jobs, so that a caller can tell whether its ranges are still valid. */
  job = 0;
  /** Those that the kernels of this job need. */
  callbacks: Partial<Callbacks> = {};
  readonly #memory: ArrayBuffer;
  readonly #first: Address;
  #next: Address = 0;
  #origin: Origin | undefined;
  /** The last buffer of a writer that was found to lie here. */
  #target: { buffer: Buffer; address: Address; end: Address } | undefined;

  constructor(
    readonly jobBytes: number,
    furtherBytes = 0,
  ) {
    const memory = mapMemory(OVERHEAD_BYTES + jobBytes + furtherBytes + SLACK_BYTES);
    compiled ??= new WebAssembly.Module(readFileSync(new URL('./kernels.wasm', import.meta.url)));
    const current = (): Callbacks => this.callbacks as Callbacks;
    const callbacks: Callbacks = {
      outOfRoom: () => current().outOfRoom(),
      answer: (...values) => current().answer(...values),
      refuseProtobuf: (...values) => current().refuseProtobuf(...values),
      spillAttribute: (...values) => current().spillAttribute(...values),
      minuteMs: (...values) => current().minuteMs(...values),
      doubtfulLengths: (...values) => current().doubtfulLengths(...values),
      readUnusualHeader: (...values) => current().readUnusualHeader(...values),
      readUnusualPiece: (...values) => current().readUnusualPiece(...values),
      codeOfHost: (...values) => current().codeOfHost(...values),
      flagMessage: (...values) => current().flagMessage(...values),
      childForEscapedName: (...values) => current().childForEscapedName(...values),
      unusualDouble: (...values) => current().unusualDouble(...values),
      takeRows: (...values) => current().takeRows(...values),
    };
    this.kernels = new WebAssembly.Instance(compiled, { env: { memory }, callbacks }).exports as Kernels;
    this.#memory = memory.buffer;
    this.bytes = Buffer.from(memory.buffer);
    this.allWords = new Int32Array(memory.buffer);
    this.dataView = new DataView(memory.buffer);
    this.#first = aligned(this.kernels.firstFreeAddress() + SLACK_BYTES);
  }

  /** Forgets the last job's ranges. */
  clear(): this {
    this.job++;
    this.#next = this.#first;
    return this;
  }

  /** A range with any content. */
  reserve(bytes: number): Address {
    const start = this.#next;
    this.#next += aligned(bytes + SLACK_BYTES);
    if (this.#next > OVERHEAD_BYTES + this.jobBytes) throw new RangeError('a kernel needs more room than it asked for');
    return start;
  }

  /** A copy of `source`, which the kernel may change. */
  copy(source: Uint8Array | Uint32Array): Address {
    const start = this.reserve(source.byteLength);
    if (source instanceof Uint32Array) this.allWords.set(source, start >> 2);
    else if (source.length < SHORT_BYTES) this.bytes.set(source, start);
    else copyBytes(source, this.bytes, start);
    return start;
  }

  /** The address of `data[0]`, for a kernel that reads `data[start, end)`. That is copied unless it lies here. */
  place(data: Uint8Array, start = 0, end = data.length): Address {
    if (data.buffer === this.#memory) return data.byteOffset;
    return this.copy(data.subarray(start, end)) - start;
  }

  /** The same for one of many short ranges of a buffer, with `room` reserved already for the copy. */
  placeAt(room: Address, data: Uint8Array, start: number, end: number): Address {
    const { address, view, length } = this.#origin?.data === data ? this.#origin : this.#noteOrigin(data);
    if (address === undefined) copyRange(view, length, start, end, this.dataView, room);
    return address ?? room - start;
  }

  /** Where a kernel is to write up to `bytes` for `out`: at its end if that is here, or else in `room`. */
  roomFor(out: ByteWriter, bytes: number, room: Address): Address {
    const { buffer } = out;
    if (this.#target?.buffer !== buffer) {
      if (!leasedByWriters.has(buffer) || this !== own) return room;
      this.#target = { buffer, address: buffer.byteOffset, end: buffer.byteOffset + buffer.length };
    }
    const start = this.#target.address + out.length;
    return start + bytes + SLACK_BYTES <= this.#target.end ? start : room;
  }

  /** Appends what a kernel has written where `roomFor` told it to. */
  append(out: ByteWriter, start: Address, end: Address): void {
    if (this.#target?.buffer !== out.buffer || start !== this.#target.address + out.length) {
      out.reserve(end - start + OVERSHOOT_BYTES);
      copyRange(this.dataView, this.bytes.length, start, end, out.dataView, out.length);
    }
    out.length += end - start;
  }

  view(start: Address, length: number): Buffer {
    return this.bytes.subarray(start, start + length);
  }

  words(start: Address, count: number): Uint32Array {
    return new Uint32Array(this.#memory, start, count);
  }

  floats(start: Address, count: number): Float64Array {
    return new Float64Array(this.#memory, start, count);
  }

  #noteOrigin(data: Uint8Array): Origin {
    // Otherwise it could keep a dead ring's memory for ever.
    if (!this.#origin) {
      queueMicrotask(() => {
        this.#origin = undefined;
      });
    }
    const address = data.buffer === this.#memory ? data.byteOffset : undefined;
    this.#origin = { data, length: data.length, view: viewOf(data), address };
    return this.#origin;
  }
}

let own: Workspace | undefined;
/** The garbage collector gives its pages back. */
let outsized: WeakRef<Workspace> | undefined;

export function ownWorkspace(): Workspace {
  own ??= new Workspace(JOB_BYTES, ASIDE_ADDRESS + ASIDE_BYTES - FIRST_LEASE);
  return own;
}

/** Starts a job whose ranges add up to `bytes` at most. They are valid until the next job on this thread starts. */
export function workspaceFor(bytes: number): Workspace {
  if (bytes <= JOB_BYTES) return ownWorkspace().clear();
  let space = outsized?.deref();
  if (!space || space.jobBytes < bytes) {
    space = new Workspace(Math.ceil(bytes * 1.25));
    outsized = new WeakRef(space);
  }
  return space.clear();
}

/** Hands out `count` ranges of `bytes`. One is given to someone else once its owner has been collected. */
function lessor(first: Address, count: number, bytes: number): (owner: object) => Buffer | undefined {
  const free = Array.from({ length: count }, (_, index) => first + index * bytes);
  const owners = new FinalizationRegistry<Address>((start) => free.push(start));
  return (owner) => {
    const start = free.pop();
    if (start === undefined) return undefined;
    owners.register(owner, start);
    return ownWorkspace().view(start, bytes);
  };
}

const leaseForInput = lessor(FIRST_LEASE, LEASES, LEASE_BYTES);
const leaseForWriter = lessor(FIRST_WRITER, WRITERS, WRITER_BYTES);
const leasedByWriters = new WeakSet<Buffer>();

/** `LEASE_BYTES` in which kernels work without a copy, or ordinary memory if none of that is left. */
export function leaseBuffer(owner: object): Buffer {
  return leaseForInput(owner) ?? Buffer.allocUnsafeSlow(LEASE_BYTES);
}

/** A writer whose content kernels read and write without a copy, unless it outgrows its lease or none is left. */
export function leaseWriter(): ByteWriter {
  const out = new ByteWriter(0);
  out.buffer = leaseForWriter(out) ?? out.buffer;
  if (out.buffer.length > 0) leasedByWriters.add(out.buffer);
  return out;
}
