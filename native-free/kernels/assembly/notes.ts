// Remembers something about recent texts, such as what JavaScript has answered about them. It lives in the arena.
import { allocateBriefly, freeBrief, resetArena } from './arena';
import { areEqual, setWord, wordAt } from './bytes';
import { answer } from './callbacks';

// The words of a note. Its text follows them.
const KIND = 0;
export const TEXT_BYTES = 1;
export const VALUE = 2;
export const NEXT = 3;
export const NOTE_BYTES: usize = 16;

/** A bucket holds its two newest notes, so texts that were made to share a hash only cost an answer each. */
const BUCKET_BITS = 11;
const BUCKETS = memory.data(8 << BUCKET_BITS, 8);
const MIXER: u64 = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

let bucket: usize = 0;

export function startArena(start: usize, end: usize): void {
  resetArena(start, end);
  memory.fill(BUCKETS, 0, 8 << BUCKET_BITS);
}

/** Call it between records. If it returns true, all answers and other brief ranges are gone. */
export function forgetOldNotes(): bool {
  if (!inline.always(freeBrief())) return false;
  memory.fill(BUCKETS, 0, 8 << BUCKET_BITS);
  return true;
}

function isAbout(note: usize, kind: usize, start: usize, bytes: usize): bool {
  if (!note || wordAt(note, KIND) !== kind || wordAt(note, TEXT_BYTES) !== bytes) return false;
  return inline.always(areEqual(note + NOTE_BYTES, start, bytes));
}

/** Returns 0 if there is none. Kinds from 256 on are those of `ask`. */
export function findNote(kind: usize, start: usize, bytes: usize): usize {
  let hash = ((u64(kind) << 32) | u64(bytes)) * MIXER;
  let done: usize = 0;
  for (; done + 8 <= bytes; done += 8) hash = (rotl(hash, 29) ^ load<u64>(start + done)) * MIXER;
  const rest = load<u64>(start + done) & ((u64(1) << (8 * u64(bytes - done))) - 1);
  bucket = BUCKETS + 8 * usize(((rotl(hash, 29) ^ rest) * MIXER) >> (64 - BUCKET_BITS));
  const newer = wordAt(bucket, 0);
  if (inline.always(isAbout(newer, kind, start, bytes))) return newer;
  const older = wordAt(bucket, 1);
  return inline.always(isAbout(older, kind, start, bytes)) ? older : 0;
}

/** For the text that `findNote` has just missed. */
export function keepNote(note: usize, kind: usize): void {
  setWord(note, KIND, kind);
  setWord(bucket, 1, wordAt(bucket, 0));
  setWord(bucket, 0, note);
}

/** For the callback `answer`: room for its bytes, which it returns when it has written them. */
export function newAnswer(word: i32, bytes: usize): usize {
  const start = allocateBriefly(8 + bytes);
  setWord(start, 0, word);
  setWord(start, 1, bytes);
  return start + 8;
}

export function answerWord(start: usize): i32 {
  return load<i32>(start - 8);
}

export function answerBytes(start: usize): usize {
  return load<u32>(start - 4);
}

/** Where the bytes of JavaScript's answer start. It is asked only if it has not been lately. */
export function ask(question: i32, detail: i32, start: usize, bytes: usize): usize {
  const kind = usize(((question + 1) << 8) | detail);
  let note = inline.always(findNote(kind, start, bytes));
  if (!note) {
    note = allocateBriefly(NOTE_BYTES + bytes);
    setWord(note, TEXT_BYTES, bytes);
    memory.copy(note + NOTE_BYTES, start, bytes);
    setWord(note, VALUE, answer(question, detail, start, start + bytes));
    keepNote(note, kind);
  }
  return wordAt(note, VALUE);
}
