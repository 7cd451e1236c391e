// The columns of one request, whose number of records is known beforehand. Each is made when it gets its first value.
// An entry of a text column is a note, with its code as the value.
import { allocate } from './arena';
import { copy, setWord, wordAt } from './bytes';
import { findNote, keepNote, NEXT, NOTE_BYTES, TEXT_BYTES, VALUE } from './notes';
import { COLUMN_LIMIT, COLUMN_WORDS, ENTRIES, ENTRY_BYTES, ENTRY_DATA, ENTRY_OFFSETS, VALUES } from './otlp-constants';

const FIRST_ENTRY = 5;
const LAST_ENTRY = 6;
const TABLE = memory.data(4 * COLUMN_WORDS * COLUMN_LIMIT, 8);

let rows: usize = 0;

export function startColumns(count: usize): void {
  rows = count;
  memory.fill(TABLE, 0, 4 * COLUMN_WORDS * COLUMN_LIMIT);
}

function wordsOf(column: i32): usize {
  return TABLE + 4 * COLUMN_WORDS * column;
}

/** All bits set is both a NaN and the code of an absent text. */
function addValues(column: i32, width: usize): usize {
  const values = allocate(width * rows);
  memory.fill(values, 0xff, width * rows);
  setWord(wordsOf(column), VALUES, values);
  return values;
}

export function setNumber(column: i32, row: usize, value: f64): void {
  store<f64>((wordAt(wordsOf(column), VALUES) || addValues(column, 8)) + 8 * row, value);
}

export function setCode(column: i32, row: usize, code: usize): void {
  setWord(wordAt(wordsOf(column), VALUES) || addValues(column, 4), row, code);
}

export function lastCode(column: i32): usize {
  return wordAt(wordsOf(column), ENTRIES) - 1;
}

/** Returns where its text is to be written. */
export function addEntry(column: i32, bytes: usize): usize {
  const words = wordsOf(column);
  const note = allocate(NOTE_BYTES + bytes);
  const code = wordAt(words, ENTRIES);
  setWord(note, TEXT_BYTES, bytes);
  setWord(note, VALUE, code);
  if (code) setWord(wordAt(words, LAST_ENTRY), NEXT, note);
  else setWord(words, FIRST_ENTRY, note);
  setWord(words, LAST_ENTRY, note);
  setWord(words, ENTRIES, code + 1);
  setWord(words, ENTRY_BYTES, wordAt(words, ENTRY_BYTES) + bytes);
  return note + NOTE_BYTES;
}

/** Returns the code. */
export function setText(column: i32, row: usize, start: usize, bytes: usize): usize {
  let note = inline.always(findNote(column, start, bytes));
  if (!note) {
    note = addEntry(column, bytes) - NOTE_BYTES;
    copy(note + NOTE_BYTES, start, bytes);
    keepNote(note, column);
  }
  const code = wordAt(note, VALUE);
  inline.always(setCode(column, row, code));
  return code;
}

/** Gives `count` rows the same text. */
export function fillOtlpColumn(column: i32, row: usize, count: usize, start: usize, bytes: usize): void {
  const code = setText(column, row, start, bytes);
  for (let next = row + 1; next < row + count; next++) inline.always(setCode(column, next, code));
}

/** Lays the entries of each column back to back. Returns the table of the columns' words. */
export function finishOtlpColumns(count: i32): usize {
  for (let column = 0; column < count; column++) {
    const words = wordsOf(column);
    const entries = wordAt(words, ENTRIES);
    if (!entries) continue;
    const offsets = allocate(4 * (entries + 1));
    const data = allocate(wordAt(words, ENTRY_BYTES));
    let end = data;
    setWord(offsets, 0, 0);
    for (let code: usize = 0, note = wordAt(words, FIRST_ENTRY); code < entries; note = wordAt(note, NEXT)) {
      end = inline.always(copy(end, note + NOTE_BYTES, wordAt(note, TEXT_BYTES)));
      setWord(offsets, ++code, end - data);
    }
    setWord(words, ENTRY_OFFSETS, offsets);
    setWord(words, ENTRY_DATA, data);
  }
  return TABLE;
}
