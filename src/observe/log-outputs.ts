// Where log lines can go. None blocks the thread, and each reports a write that did not arrive whole.

import { closeSync, fstatSync, openSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Options, RotatingFileStream } from 'rotating-file-stream';
import { Serial } from '../../native-free/async/serial.ts';
import { attempt } from '../../native-free/checks/attempt.ts';
import { sizeOf } from '../../native-free/files/size-of.ts';

/** Writes end in the order of the calls. A stream is one. */
export interface LogOutput {
  write(text: string, done: (error?: Error | null) => void): void;
}

interface Terminal {
  readonly _handle: { readonly fd: number; setBlocking(isBlocking: boolean): void };
}

/**
 * Node waits for a terminal, so after Ctrl-S it would not even see a signal. It has no public way to change that.
 * Only a terminal that it could open anew is changed, since the original descriptor's mode is shared with the shell.
 */
function neverWaitFor(stream: NodeJS.WriteStream & { fd: number }): void {
  const { _handle: handle } = stream as unknown as Terminal;
  if (stream.isTTY && handle.fd !== stream.fd) handle.setBlocking(false);
}

/** Only Linux tells. */
function pathOf(fd: number): string | undefined {
  return attempt(() => readlinkSync(`/proc/self/fd/${fd}`));
}

/** Standard output when it is a file. One that is removed is made anew; one that never had a name is read by other means. */
function redirectedOutput(original: number): LogOutput {
  const hadName = fstatSync(original).nlink > 0;
  const path = pathOf(original);
  let fd = original;
  const append = (text: string): void => {
    // The stream would take no notice of a short write, which is how a disk first shows that it is full.
    writeFileSync(fd, text);
    if (!hadName || fstatSync(fd).nlink > 0) return;
    if (!path) throw new Error('its file has been removed');
    const removed = fd;
    fd = openSync(path, 'a', fstatSync(removed).mode);
    if (removed !== original) closeSync(removed);
    writeFileSync(fd, text);
  };
  return {
    write(text, done) {
      try {
        append(text);
      } catch (error) {
        return done(error as Error);
      }
      done();
    },
  };
}

export function consoleOutput(): LogOutput {
  const { stdout, stderr } = process;
  neverWaitFor(stdout);
  neverWaitFor(stderr);
  return fstatSync(stdout.fd).isFile() ? redirectedOutput(stdout.fd) : stdout;
}

/** A file that is rolled. It is opened again after a failure, and when another program has taken it away. */
export async function fileOutput(directory: string, name: string, rolling: Options): Promise<LogOutput> {
  const { createStream } = await import('rotating-file-stream');
  const path = join(directory, name);
  let stream: RotatingFileStream | undefined;
  let hasRolled = false;

  /** Whether the file grew as it should. The stream takes no notice of a short write or of a removed file. */
  const append = async (text: string): Promise<boolean> => {
    stream ??= createStream(name, { path: directory, ...rolling })
      .on('error', () => {})
      .on('rotation', () => {
        hasRolled = true;
      });
    const open = stream;
    hasRolled = false;
    let isWhole = false;
    try {
      const expected = sizeOf(path) + Buffer.byteLength(text);
      await new Promise<void>((resolve, reject) => open.write(text, (error) => (error ? reject(error) : resolve())));
      isWhole = hasRolled || sizeOf(path) >= expected;
      return isWhole;
    } finally {
      if (!isWhole) stream = void open.destroy();
    }
  };

  const writes = new Serial();
  const appendOrRetry = async (text: string): Promise<void> => {
    if (!(await append(text)) && !(await append(text))) throw new Error(`${path} does not grow`);
  };
  return { write: (text, done) => void writes.run(() => appendOrRetry(text).then(() => done(), done)) };
}
