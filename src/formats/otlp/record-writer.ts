// The events of one batch as records in protobuf. A kernel writes them, and asks here about names and unusual values.
import { isUtf8 } from 'node:buffer';
import { answerWith, copyToArena, inArena, outOfRoom } from '../../../native-free/kernels/arena.ts';
import * as C from '../../../native-free/kernels/assembly/otlp-constants.ts';
import type { Address } from '../../../native-free/kernels/signatures.ts';
import type { Workspace } from '../../../native-free/kernels/workspace.ts';
import type { Batch } from '../../event/index.ts';
import { timestampsOf } from '../timestamps.ts';
import { parseJsonHeader, typesIn } from './headers.ts';
import { type PlacedHeaders, placeHeaders } from './placed-headers.ts';
import { TAG } from './schema.ts';
import { severityNamed, syslogSeverityName } from './severity.ts';
import { TYPE_NAMES, writeValue } from './values.ts';
import { WireWriter } from './wire.ts';

/** A guess at what a record takes beside its body, and at what each header adds to that. */
const RECORD_BYTES = 32;

/** Neighbours with one resource and scope. */
export interface EventRun {
  readonly from: number;
  readonly to: number;
  readonly origin: { readonly hasRecords: boolean };
}

const fields = new WireWriter();

/** What is not the name of a type stands for a string. */
const typeNamed = (name: string | undefined): number => Math.max(C.STRING, TYPE_NAMES.indexOf(name as string));

function writeSeverity(level: string): void {
  const name = syslogSeverityName(level) ?? level;
  const severity = severityNamed(name);
  if (severity) fields.varint(TAG.severityNumber, severity);
  if (name) fields.string(TAG.severityText, name);
}

/** The attributes that `typesHeader` lists come first. Any other header follows as a string. */
function attributeList({ attributes }: PlacedHeaders, typesHeader: string): Int32Array {
  const types = typesIn(typesHeader ? parseJsonHeader(typesHeader) : undefined);
  const words: number[] = [];
  for (const [key, type] of types) if (attributes.has(key)) words.push(attributes.get(key) as Address, typeNamed(type));
  for (const [key, header] of attributes) if (!types.has(key)) words.push(header, C.STRING);
  return new Int32Array(words);
}

function answerAbout(space: Workspace, headers: PlacedHeaders, question: number, type: number, text: string): Address {
  if (question === C.ATTRIBUTE_LIST) return answerWith(space, 0, attributeList(headers, text));
  if (question === C.TYPE_OF_NAME) return answerWith(space, typeNamed(text), '');
  fields.reset();
  if (question === C.ENCODED_SEVERITY) writeSeverity(text);
  else writeValue(fields, TYPE_NAMES[type], text);
  return answerWith(space, 0, fields.view());
}

function startEncoding(space: Workspace, batch: Batch, nowMs: number): void {
  const { count, offsets } = batch;
  const headers = placeHeaders(space, batch);
  const lines = batch.lines();
  const data = copyToArena(space, lines);
  // A line feed ends any character, so the bodies are valid together only if each is.
  const binary = isUtf8(space.view(data, lines.length))
    ? 0
    : copyToArena(
        space,
        Uint8Array.from({ length: count }, (_, index) => Number(!isUtf8(batch.body(index)))),
      );
  space.callbacks = {
    outOfRoom,
    answer: (question, type, start, end) =>
      question === C.NUMBER_TEXT
        ? answerWith(space, 0, String(space.bytes.readDoubleLE(start)))
        : answerAbout(space, headers, question, type, space.bytes.toString('utf8', start, end)),
  };
  space.kernels.startOtlpEncoding(headers.parts, data - offsets[0], copyToArena(space, offsets), binary, nowMs);
}

/** The records of each run, valid until the next job in the workspace. For a batch without an overflow column. */
export function encodeRecords(batch: Batch, runs: readonly EventRun[], nowMs: number): Buffer[] {
  const { shared, columns } = batch.headers;
  const expectedBytes = batch.bodyBytes + batch.count * RECORD_BYTES * (1 + Math.min(8, shared.size + columns.size));
  const times = runs.every(({ origin }) => origin.hasRecords) ? Number.NaN : timestampsOf(batch);
  return inArena(3 * expectedBytes, (space) => {
    const { kernels } = space;
    startEncoding(space, batch, nowMs);
    const isOneTime = typeof times === 'number';
    const timesAt = copyToArena(space, isOneTime ? Float64Array.of(times) : times);
    kernels.startOutput(expectedBytes);
    const ends = runs.map(({ from, to, origin }) => {
      kernels.writeOtlpRecords(from, to, origin.hasRecords ? 0 : timesAt, isOneTime ? 0 : 8, columns.size > 0);
      return kernels.outputBytes();
    });
    const start = kernels.outputStart();
    return ends.map((end, at) => space.bytes.subarray(start + (ends[at - 1] ?? 0), start + end));
  });
}
