// Jobs whose kernels take memory as they go; assembly/arena.ts hands it out.
import { copyBytes } from '../bytes/index.ts';
import type { Address } from './signatures.ts';
import { type Workspace, workspaceFor } from './workspace.ts';

/** A workspace of this size still has no address that is negative as a 32-bit number. */
const MAX_ARENA_BYTES = 3 << 29;

export class OutOfRoomError extends RangeError {}

export function outOfRoom(): never {
  throw new OutOfRoomError(`the events need more than ${MAX_ARENA_BYTES} bytes of memory`);
}

/** Runs `job`, and runs it again from its start with more room each time that it has too little. */
export function inArena<T>(expectedBytes: number, job: (space: Workspace) => T): T {
  for (let bytes = expectedBytes; ; ) {
    const space = workspaceFor(Math.min(bytes, MAX_ARENA_BYTES));
    const start = space.reserve(space.jobBytes);
    space.kernels.startArena(start, start + space.jobBytes);
    space.callbacks = { outOfRoom };
    try {
      return job(space);
    } catch (error) {
      if (!(error instanceof OutOfRoomError) || space.jobBytes >= MAX_ARENA_BYTES) throw error;
      bytes = 3 * space.jobBytes;
    }
  }
}

function write(space: Workspace, content: string | ArrayBufferView, start: Address): Address {
  if (typeof content === 'string') space.bytes.write(content, start, Buffer.byteLength(content));
  else copyBytes(new Uint8Array(content.buffer, content.byteOffset, content.byteLength), space.bytes, start);
  return start;
}

/** A copy that lasts as long as the job. */
export function copyToArena(space: Workspace, content: string | NodeJS.ArrayBufferView): Address {
  return write(space, content, space.kernels.allocate(Buffer.byteLength(content)));
}

/** What the callback `answer` returns. */
export function answerWith(space: Workspace, word: number, content: string | NodeJS.ArrayBufferView): Address {
  return write(space, content, space.kernels.newAnswer(word, Buffer.byteLength(content)));
}
