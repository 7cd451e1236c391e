// The collector lets tens of megabytes of dead buffers pile up on each thread. A large one can be freed sooner.
import { MessageChannel } from 'node:worker_threads';

/** Smaller buffers are not worth a message. */
const MIN_OWNED_BYTES = 4 << 10;

const { port1: closedPort } = new MessageChannel();
closedPort.close();

/** The memory behind `bytes`, as a list for a transfer, if nothing else lies in it. */
export function transferable({ buffer, byteLength }: ArrayBufferView): ArrayBuffer[] {
  return buffer instanceof ArrayBuffer && byteLength >= MIN_OWNED_BYTES && byteLength === buffer.byteLength
    ? [buffer]
    : [];
}

/** `bytes` and all views of it must not be used again. What is sent through a closed port is freed at once. */
export function release(bytes: ArrayBufferView | readonly ArrayBufferView[]): void {
  const memory = ArrayBuffer.isView(bytes) ? transferable(bytes) : bytes.flatMap(transferable);
  if (memory.length > 0) closedPort.postMessage(null, memory);
}
