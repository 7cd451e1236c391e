// Encodes the rows in a tree of columns as one row group: a chunk of pages for each leaf.
import { bulkCrc32 } from '../../../native-free/bytes/bulk-crc32.ts';
import { ByteWriter } from '../../../native-free/bytes/index.ts';
import { release } from '../../../native-free/bytes/release.ts';
import { leaseBuffer } from '../../../native-free/kernels/workspace.ts';
import type { PageCodec } from './codecs.ts';
import type { Column } from './column.ts';
import { dictionaryOf } from './dictionary.ts';
import { type Levels, levelsOf, levelsOfRows } from './levels.ts';
import { packBooleans, packLevels } from './packing.ts';
import { type Bounds, boundsOf, type Extremes, extremesOf } from './statistics.ts';
import { type Struct, writeStruct } from './thrift-struct.ts';
import { PHYSICAL, REPETITION } from './types.ts';

const PAGE_BYTES = 1 << 20;
const PAGE = { data: 0, dictionary: 2 } as const;
const ENCODING = { plain: 0, runs: 3, dictionary: 8 } as const;

/** What the footer says of a leaf. Offsets count from the start of the row group. */
export interface Chunk extends Bounds {
  readonly path: readonly string[];
  readonly physical: number;
  readonly encodings: readonly number[];
  readonly start: number;
  /** After `start` if there is a dictionary. */
  readonly dataStart: number;
  readonly bytes: number;
  readonly uncompressedBytes: number;
  /** With the nulls. */
  readonly values: number;
  readonly nulls: number;
}

/** Plain data, so that it can pass between threads. */
export interface RowGroup {
  readonly bytes: Uint8Array;
  readonly rows: number;
  readonly codec: number;
  readonly chunks: readonly Chunk[];
  /** The schema's elements, depth first. */
  readonly schema: readonly Struct[];
}

const out = new ByteWriter(0);
const page = new ByteWriter(0);
/** Kernels read a page here without a copy. An outsized page moves elsewhere. */
let pageMemory: Buffer | undefined;
const codes = new ByteWriter(0);

/** Moves `page` to `out`, and returns the bytes that compression has saved. */
function endPage(codec: PageCodec, header: Struct): number {
  const packed = codec.compress(page.view());
  writeStruct(out, { ...header, 2: page.length, 3: packed.length, 4: bulkCrc32(packed) | 0 });
  out.bytes(packed);
  const saved = page.length - packed.length;
  page.length = 0;
  return saved;
}

function writeLevels(levels: Uint8Array, largest: number): void {
  if (largest === 0) return;
  const packed = packLevels(levels, largest);
  page.length = page.reserve(4).writeUInt32LE(packed.length, page.length);
  page.bytes(packed);
}

/** For a page of plain values that starts at these: where it ends, which is with a row. */
function endOfPage({ starts }: Column, levels: Levels, firstPlace: number, firstEntry: number): [number, number] {
  const { definitions, repetitions, maxDefinition } = levels;
  const limit = starts[firstEntry] + PAGE_BYTES;
  let place = firstPlace;
  let entry = firstEntry;
  for (; place < definitions.length && (starts[entry] < limit || repetitions[place] > 0); place++)
    if (definitions[place] === maxDefinition) entry++;
  return [place, entry];
}

function writeChunk(column: Column, levels: Levels, path: readonly string[], codec: PageCodec): Chunk {
  const { type, starts, values, count } = column;
  const { definitions, repetitions, maxDefinition, maxRepetition } = levels;
  const physical = type.physical as number;
  const extremes: Extremes[] = [];
  const writePlain = (plain: Uint8Array): void => {
    if (plain.length === 0) return;
    const at = page.length;
    page.bytes(physical === PHYSICAL.boolean ? packBooleans(plain) : plain);
    extremes.push(extremesOf(type, physical === PHYSICAL.boolean ? plain : page.view().subarray(at)));
  };
  const dictionary = physical === PHYSICAL.boolean || physical === PHYSICAL.fixed ? undefined : dictionaryOf(column);
  const start = out.length;
  let saved = 0;
  if (dictionary) {
    codes.reset();
    codes.bytes(dictionary.codes);
    writePlain(dictionary.values);
    saved += endPage(codec, { 1: PAGE.dictionary, 7: { 1: dictionary.size, 2: ENCODING.plain } });
  }
  const dataStart = out.length;
  const encoding = dictionary ? ENCODING.dictionary : ENCODING.plain;
  const places = definitions.length;
  for (let place = 0, entry = 0; place < places; ) {
    const [firstPlace, firstEntry] = [place, entry];
    const isLast = dictionary || starts[count] <= starts[entry] + PAGE_BYTES;
    [place, entry] = isLast ? [places, count] : endOfPage(column, levels, place, entry);
    writeLevels(repetitions.subarray(firstPlace, place), maxRepetition);
    writeLevels(definitions.subarray(firstPlace, place), maxDefinition);
    if (dictionary) page.bytes(codes.view());
    else writePlain(values.subarray(starts[firstEntry], starts[entry]));
    const header = { 1: place - firstPlace, 2: encoding, 3: ENCODING.runs, 4: ENCODING.runs };
    saved += endPage(codec, { 1: PAGE.data, 5: header });
  }
  const bytes = out.length - start;
  return {
    path,
    physical,
    encodings: [...new Set([ENCODING.plain, ENCODING.runs, encoding])],
    start,
    dataStart,
    bytes,
    uncompressedBytes: bytes + saved,
    values: places,
    nulls: places - count,
    ...boundsOf(type, extremes),
  };
}

function elementsOf({ name, type, repetition, children }: Column, isRoot: boolean): Struct[] {
  const element = {
    1: type.physical,
    2: type.fixedBytes,
    3: isRoot ? undefined : REPETITION[repetition],
    4: name,
    5: children.length || undefined,
    6: type.converted,
    7: type.scale,
    8: type.precision,
    10: type.logical,
  };
  return [element, ...children.flatMap((child) => elementsOf(child, false))];
}

/** The result owns its memory. */
export function encodeRowGroup(root: Column, codec: PageCodec): RowGroup {
  out.reset();
  pageMemory ??= leaseBuffer(page);
  page.buffer = pageMemory;
  page.length = 0;
  const chunks: Chunk[] = [];
  const visit = (column: Column, levels: Levels, path: readonly string[]): void => {
    if (column.children.length === 0) chunks.push(writeChunk(column, levels, path, codec));
    for (const child of column.children) {
      const own = levelsOf(child, levels);
      visit(child, own, [...path, child.name]);
      if (own !== levels) release(own.definitions);
    }
  };
  visit(root, levelsOfRows(root.count), []);
  const bytes = new Uint8Array(out.view());
  return { bytes, rows: root.count, codec: codec.id, chunks, schema: elementsOf(root, true) };
}
