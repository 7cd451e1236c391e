// The file in which a source keeps its marks: a header line, a line with all marks, then a line for each change.

import { readFileSync } from 'node:fs';
import { parseLine } from '../../../native-free/files/json-lines.ts';
import { unknownFormat } from '../../../native-free/files/unknown-format.ts';
import { codeOf } from '../../errors.ts';

/** Version 2 has the layout of version 1. Its marks have more fields, and can count the bytes inside an archive. */
const VERSION = 2;
/** Few enough for their text to stay out of the collector's space for large objects. */
const CHANGES_PER_PIECE = 200;

export type Change<Mark> = [key: string, mark: Mark | null];

export interface JournalContent<Mark> {
  /** Undefined if the header is damaged. */
  readonly epoch: string | undefined;
  /** No change up to this number is missing. */
  readonly sequence: number;
  readonly marks: Map<string, Mark>;
  /** More is wrong than a crash during an append explains. */
  readonly isDamaged: boolean;
}

/** The line `[sequence, changes]`, in pieces. */
export function* changeLine<Mark>(sequence: number, changes: Iterable<Change<Mark>>): Generator<string> {
  let before = `[${sequence},[`;
  let piece: Change<Mark>[] = [];
  for (const change of changes) {
    if (piece.length === CHANGES_PER_PIECE) {
      yield before + JSON.stringify(piece).slice(1, -1);
      [before, piece] = [',', []];
    }
    piece.push(change);
  }
  yield `${before}${JSON.stringify(piece).slice(1)}]\n`;
}

export function* snapshot<Mark>(epoch: string, sequence: number, marks: Iterable<Change<Mark>>): Generator<string> {
  yield `${JSON.stringify({ version: VERSION, epoch })}\n`;
  yield* changeLine(sequence, marks);
}

function linesOf(path: string): unknown[] {
  try {
    return readFileSync(path, 'utf8').trimEnd().split('\n').map(parseLine);
  } catch (error) {
    if (codeOf(error) !== 'EIO') throw error;
    return [];
  }
}

function isChangeLine(line: unknown): line is [number, Change<unknown>[]] {
  if (!Array.isArray(line) || !Number.isSafeInteger(line[0]) || !Array.isArray(line[1])) return false;
  return line[1].every((change) => Array.isArray(change) && typeof change[0] === 'string' && change.length === 2);
}

/** Keeps all that can be read. Each mark stands by itself, so one that is missed only means going further back. */
export function readJournal<Mark>(
  path: string,
  isSound: (mark: unknown, key: string) => boolean = () => true,
): JournalContent<Mark> {
  const [header, ...lines] = linesOf(path);
  const { version, epoch } = (header ?? {}) as { version?: unknown; epoch?: unknown };
  if (typeof version === 'number' && version > VERSION) throw unknownFormat(path, version);
  const hasHeader = typeof version === 'number' && typeof epoch === 'string';
  const marks = new Map<string, Mark>();
  let sequence = 0;
  let isDamaged = !hasHeader || !isChangeLine(lines[0]);
  for (const [index, line] of lines.entries()) {
    if (!isChangeLine(line)) {
      isDamaged ||= index < lines.length - 1;
      continue;
    }
    for (const [key, mark] of line[1]) {
      if (mark === null) marks.delete(key);
      else if (isSound(mark, key)) marks.set(key, mark as Mark);
      else isDamaged = true;
    }
    if (!isDamaged) sequence = line[0];
  }
  return { epoch: hasHeader ? epoch : undefined, sequence, marks, isDamaged };
}
