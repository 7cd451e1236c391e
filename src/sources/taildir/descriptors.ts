// Keeps the taildir sources of one thread within a share of the process's descriptors.
import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync } from 'node:fs';
import { inodeOf, type TailedFile } from './tailed-file.ts';

const LIMITS_FILE = '/proc/self/limits';
const ASSUMED_LIMIT = 256;

function descriptorLimit(): number {
  const limits = existsSync(LIMITS_FILE) ? readFileSync(LIMITS_FILE, 'latin1') : '';
  return Number(/^Max open files\s+(\d+)/m.exec(limits)?.[1] ?? ASSUMED_LIMIT);
}

const budget = Math.max(2, Math.min(8192, descriptorLimit() >> 2));
/** Least recently used first. */
const open = new Set<TailedFile>();
const beingRead = new Set<TailedFile>();

export function hasSpareDescriptor(): boolean {
  return open.size < budget;
}

/** A deleted file would be gone for good, so it is never closed to make room. */
function makeRoom(): void {
  if (hasSpareDescriptor()) return;
  for (const file of open) {
    if (file.status === 'deleted' || beingRead.has(file)) continue;
    closeFile(file);
    return;
  }
}

/** The file's descriptor; undefined if another file has taken its place. */
export function openFile(file: TailedFile): number | undefined {
  if (file.fd === undefined) {
    makeRoom();
    // Without O_NONBLOCK, a pipe that has taken the file's name would hang the thread.
    const fd = openSync(file.location, constants.O_RDONLY | constants.O_NONBLOCK);
    if (inodeOf(fstatSync(fd, { bigint: true })) !== file.mark.inode) {
      closeSync(fd);
      return undefined;
    }
    file.fd = fd;
  }
  open.delete(file);
  open.add(file);
  return file.fd;
}

/** Runs `read` while nobody else may close the file. */
export async function whileOpen<T>(file: TailedFile, read: () => Promise<T>): Promise<T> {
  beingRead.add(file);
  try {
    return await read();
  } finally {
    beingRead.delete(file);
  }
}

export function closeIfUnused(file: TailedFile): void {
  if (!beingRead.has(file)) closeFile(file);
}

export function closeFile(file: TailedFile): void {
  const { fd } = file;
  file.fd = undefined;
  open.delete(file);
  if (fd !== undefined) closeSync(fd);
}
