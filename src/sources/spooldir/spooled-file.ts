import type { Stats } from 'node:fs';
import type { Chunk, FilePosition } from '../../component/deserializer.ts';
import { extendHead, type Head, NO_HEAD, tailAt } from '../../io/fingerprint.ts';

export type Mark = {
  readonly offset: number;
  readonly skip: number;
  readonly inode: number;
  readonly head: Head;
  /** Null in a position taken over from Flume. */
  readonly tail: number | null;
  /** The file's modification time, once it has been read to its end. */
  readonly finishedAt?: number;
};

export function markAt(offset: number, inode: number): Mark {
  return { offset, skip: 0, inode, head: NO_HEAD, tail: null };
}

/** Where to go on in an open file: at `mark` if this is the file that it was made for, else at the start. */
export function resume(mark: Mark | undefined, fd: number, stats: Stats): Mark {
  const head = mark && extendHead(fd, mark.head);
  const tail = mark && tailAt(fd, mark.offset);
  // A deleted file's inode often goes to the next one, which may even have the same name and start alike.
  const isSuccessor = mark?.finishedAt !== undefined && mark.finishedAt !== stats.mtimeMs;
  if (head && mark.inode === stats.ino && tail !== undefined && tail === (mark.tail ?? tail) && !isSuccessor) {
    return { ...mark, head, tail, finishedAt: undefined };
  }
  return { ...markAt(0, stats.ino), head: extendHead(fd, NO_HEAD) ?? NO_HEAD };
}

/** The position after `count` events of a chunk that was read from `start`, counting those that were skipped. */
export function positionAfter(start: FilePosition, chunk: Chunk, count: number): FilePosition {
  if (count >= chunk.batch.count) return { offset: chunk.end, skip: Math.max(0, start.skip - chunk.batch.count) };
  return chunk.offsetAfter ? { offset: chunk.offsetAfter(count), skip: 0 } : { offset: start.offset, skip: count };
}
