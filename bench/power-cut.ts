// Turns a SIGKILL into a power cut, as far as the content of segments and output files goes.
import * as fs from 'node:fs';

/** Flags for Node under which an agent notes in `log` how long each file was when a sync of it began that has ended. */
export function recordingSyncs(log: string): string[] {
  const preload = new URL('./sync-recorder.js', import.meta.url);
  preload.searchParams.set('log', log);
  return ['--import', preload.href];
}

/** Cuts off, or punches a hole into, what follows the synced part of each of the files that grow. */
export function loseUnsynced(log: string, paths: readonly string[], random: (below: number) => number): void {
  const entries = fs.existsSync(log) ? fs.readFileSync(log, 'utf8').split('\n') : [];
  const synced = new Map(entries.map((entry) => entry.split('\t') as [string, string]));
  for (const path of paths.filter((candidate) => /(\.segment|-\d+)$/.test(candidate))) {
    const { size, ino, birthtimeMs } = fs.statSync(path);
    const start = Number(synced.get(`${ino} ${birthtimeMs}`) ?? 0);
    if (size <= start) continue;
    const at = start + random(size - start);
    const fd = fs.openSync(path, 'r+');
    if (random(2) === 0) fs.ftruncateSync(fd, at);
    else fs.writeSync(fd, Buffer.alloc(Math.min(4096, size - at)), 0, undefined, at);
    fs.closeSync(fd);
  }
}
