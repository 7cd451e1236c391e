import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

export function isOutOfSpace(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes((error as NodeJS.ErrnoException).code ?? '');
}

/** Without this, a power cut can undo the creation, renaming or deletion of a file in the directory. */
export function syncDirectory(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

export async function syncDirectoryAsync(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Creates an absolute path and its missing parents so that they outlast a power cut. */
export function makeDirectorySynced(path: string, mode?: number): void {
  const firstCreated = mkdirSync(path, { recursive: true, mode });
  if (firstCreated === undefined) return;
  for (let made = path; made.length >= firstCreated.length; made = dirname(made)) syncDirectory(dirname(made));
}

/** After a crash at any moment, the file holds either its old content or all of the new. */
export function replaceFile(path: string, content: string | Uint8Array | Generator<string>): void {
  const fd = openSync(`${path}.tmp`, 'w');
  try {
    for (const piece of typeof content === 'string' || content instanceof Uint8Array ? [content] : content)
      writeFileSync(fd, piece);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
  renameSync(`${path}.tmp`, path);
  syncDirectory(dirname(path));
}

export async function replaceFileAsync(path: string, content: string | Uint8Array): Promise<void> {
  await writeFile(`${path}.tmp`, content, { flush: true });
  await rename(`${path}.tmp`, path);
  await syncDirectoryAsync(dirname(path));
}
