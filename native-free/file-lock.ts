// A lock that the kernel holds, so that it ends with its process or thread and counts across containers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync } from 'node:fs';

/** On macOS, `open` takes the lock itself. */
const O_EXLOCK = 0x20;

/** Node has no flock call. A lock that a child takes on a descriptor of ours stays with the descriptor. */
async function flock(fd: number): Promise<boolean> {
  const env = { PATH: `${process.env.PATH}:/usr/bin:/bin` };
  const child = spawn('flock', ['-n', '3'], { stdio: ['ignore', 'ignore', 'ignore', fd], env });
  const [status] = await once(child, 'exit').catch((error) => {
    throw new Error(`locking needs the flock program of util-linux or BusyBox (${error.message})`);
  });
  if (status !== 0 && status !== 1) throw new Error(`the file system refuses locks (flock ended with ${status})`);
  return status === 0;
}

/** Opens and locks `path`. Closing the descriptor that this returns ends the lock; undefined if another holds it. */
export async function lockFile(
  path: string,
  flags = constants.O_RDWR | constants.O_CREAT,
): Promise<number | undefined> {
  const locksOnOpen = process.platform === 'darwin';
  let fd: number | undefined;
  try {
    fd = openSync(path, flags | (locksOnOpen ? O_EXLOCK | constants.O_NONBLOCK : 0), 0o600);
    if (locksOnOpen || (await flock(fd))) return fd;
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
    throw error;
  }
  closeSync(fd);
  return undefined;
}
