// Preloaded into each thread of an agent; see power-cut.ts.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const log = new URL(import.meta.url).searchParams.get('log') as string;
const { fdatasync, fdatasyncSync } = fs;

function entryOf(fd: number): string {
  const { ino, birthtimeMs, size } = fs.fstatSync(fd);
  return `${ino} ${birthtimeMs}\t${size}\n`;
}

Object.assign(fs, {
  fdatasync(fd: number, callback: fs.NoParamCallback): void {
    const entry = entryOf(fd);
    fdatasync(fd, (error) => {
      if (!error) fs.appendFileSync(log, entry);
      callback(error);
    });
  },
  fdatasyncSync(fd: number): void {
    fdatasyncSync(fd);
    fs.appendFileSync(log, entryOf(fd));
  },
});
syncBuiltinESMExports();
