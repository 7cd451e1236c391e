// Shows the headers of a batch to the kernel that writes records.
import { isAscii, isUtf8 } from 'node:buffer';
import { copyToArena } from '../../../native-free/kernels/arena.ts';
import * as C from '../../../native-free/kernels/assembly/otlp-constants.ts';
import type { Address } from '../../../native-free/kernels/signatures.ts';
import type { Workspace } from '../../../native-free/kernels/workspace.ts';
import { type Batch, NumberColumn, type TextColumn, textColumnOf, usedEntries } from '../../event/index.ts';
import { attributeOfHeader, headerOfAttribute, PART_HEADERS } from './headers.ts';

/** Where events that did not come as records have their severity. The syslog sources set the last. */
const LEVEL_HEADERS = ['level', 'severity', 'Severity'];
const SLOTS = new Map([...PART_HEADERS, ...LEVEL_HEADERS].map((name, slot) => [name, slot]));
const HEADER_WORDS = C.KEY_BYTES + 1;

const isContinuationByte = (byte: number): boolean => (byte & 0xc0) === 0x80;

function newWords(space: Workspace, count: number): Address {
  const start = space.kernels.allocate(4 * count);
  space.allWords.fill(0, start >> 2, (start >> 2) + count);
  return start;
}

/** Receivers refuse a string that is not UTF-8, so its faulty bytes become U+FFFD. */
function placeTexts(space: Workspace, column: TextColumn, word: number): void {
  const { firstCode, offsets } = usedEntries(column);
  const data = column.data.subarray(offsets[0], offsets[offsets.length - 1]);
  const isValid =
    isAscii(data) || (isUtf8(data) && !offsets.some((start) => isContinuationByte(data[start - offsets[0]])));
  if (isValid) {
    space.allWords[word + C.CODES] = copyToArena(space, column.codes);
    space.allWords[word + C.OFFSETS] = copyToArena(space, offsets) - 4 * firstCode;
    space.allWords[word + C.DATA] = copyToArena(space, data) - offsets[0];
    return;
  }
  const mended = textColumnOf(column.codes.length, (index) => column.get(index));
  placeTexts(space, mended, word);
}

function placeHeader(space: Workspace, { headers }: Batch, name: string, key: string | undefined): Address {
  const header = newWords(space, HEADER_WORDS);
  const placeText = (word: number, text: string | undefined): void => {
    if (text === undefined) return;
    space.allWords[(header >> 2) + word] = copyToArena(space, text);
    space.allWords[(header >> 2) + word + 1] = Buffer.byteLength(text);
  };
  placeText(C.SHARED, headers.shared.get(name));
  placeText(C.KEY, key);
  const column = headers.columns.get(name);
  if (column instanceof NumberColumn) space.allWords[(header >> 2) + C.NUMBERS] = copyToArena(space, column.values);
  else if (column) placeTexts(space, column, header >> 2);
  return header;
}

export interface PlacedHeaders {
  /** For `startOtlpEncoding`. */
  readonly parts: Address;
  /** The header of each key. */
  readonly attributes: ReadonlyMap<string, Address>;
}

/** For a batch without an overflow column. */
export function placeHeaders(space: Workspace, batch: Batch): PlacedHeaders {
  const { shared, columns } = batch.headers;
  const parts = newWords(space, C.PARTS + C.LEVELS);
  const attributes = new Map<string, Address>();
  for (const name of new Set([...shared.keys(), ...columns.keys()])) {
    const [slot, key] = [SLOTS.get(name), attributeOfHeader(name)];
    if (slot === undefined && key === undefined) continue;
    const header = placeHeader(space, batch, name, key);
    if (slot !== undefined) space.allWords[(parts >> 2) + slot] = header;
    if (key !== undefined && (!attributes.has(key) || headerOfAttribute(key) === name)) attributes.set(key, header);
  }
  return { parts, attributes };
}
