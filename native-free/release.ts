import { MessageChannel, type MessagePort } from 'node:worker_threads';

let closedPort: MessagePort | undefined;

/**
 * Frees a buffer's memory now, where the garbage collector would let several large ones pile up first. It is handed
 * to a port that leads nowhere. The buffer must have its memory to itself, and every view of it becomes empty.
 */
export function release(buffer: Buffer): void {
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(undefined, [buffer.buffer as ArrayBuffer]);
}
