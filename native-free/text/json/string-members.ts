import type { ByteWriter } from '../../bytes/index.ts';
import type { Address } from '../../kernels/signatures.ts';
import { type Workspace, workspaceFor } from '../../kernels/workspace.ts';
import { LONGEST_ESCAPE } from './write-string.ts';

/** Lines of up to this size share one job. */
const USUAL_LINE_BYTES = 16 << 10;
/** A comma and two quotes. */
const PUNCTUATION_BYTES = 3;

interface Job {
  readonly space: Workspace;
  readonly id: number;
  readonly size: number;
  readonly keys: Address;
  readonly spans: Address;
  readonly line: Address;
  readonly members: Address;
}

/** Writes several members whose values are ranges of one line, with one call of a kernel. */
export class StringMembers {
  /** How many are noted. */
  count = 0;
  readonly #keys: Buffer;
  readonly #framingBytes: number;
  readonly #keyEnds: number[] = [0];
  /** For each member: the start and end of its key, and of its value. */
  readonly #spans: Int32Array;
  #job: Job | undefined;

  /** A key is a quoted name and a colon. */
  constructor(keys: readonly Buffer[]) {
    this.#keys = Buffer.concat(keys);
    for (const [at, { length }] of keys.entries()) this.#keyEnds.push(this.#keyEnds[at] + length);
    this.#framingBytes = this.#keys.length + PUNCTUATION_BYTES * keys.length;
    this.#spans = new Int32Array(4 * keys.length);
  }

  /** At most once for each key. */
  note(key: number, start: number, end: number): void {
    const at = 4 * this.count++;
    this.#spans[at] = this.#keyEnds[key];
    this.#spans[at + 1] = this.#keyEnds[key + 1];
    this.#spans[at + 2] = start;
    this.#spans[at + 3] = end;
  }

  /** Appends what is noted, with commas between. The values lie in `data[start, end)`. */
  write(out: ByteWriter, data: Uint8Array, start: number, end: number): void {
    const own = this.#spans;
    const words = 4 * this.count;
    let valueBytes = 0;
    for (let at = 0; at < words; at += 4) valueBytes += own[at + 3] - own[at + 2];
    const { space, keys, spans, line, members } = this.#jobFor(Math.max(valueBytes, end - start));
    for (let at = 0, to = spans >> 2; at < words; ) space.allWords[to++] = own[at++];
    const base = space.placeAt(line, data, start, end);
    const at = space.roomFor(out, this.#roomFor(valueBytes), members);
    space.append(out, at, space.kernels.writeStringMembers(base, keys, spans, this.count, at));
    this.count = 0;
  }

  #roomFor(valueBytes: number): number {
    return LONGEST_ESCAPE * valueBytes + this.#framingBytes;
  }

  #jobFor(bytes: number): Job {
    const job = this.#job;
    if (job && job.id === job.space.job && bytes <= job.size) return job;
    const size = Math.max(bytes, USUAL_LINE_BYTES);
    const room = this.#roomFor(size);
    const space = workspaceFor(this.#keys.length + this.#spans.byteLength + size + room);
    const [keys, spans] = [space.copy(this.#keys), space.reserve(this.#spans.byteLength)];
    this.#job = { space, id: space.job, size, keys, spans, line: space.reserve(size), members: space.reserve(room) };
    return this.#job;
  }
}
