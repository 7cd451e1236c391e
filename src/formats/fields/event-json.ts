// An event as one line of JSON: {"headers":{...},"body":...}.
import { isAscii, isUtf8 } from 'node:buffer';
import { type ByteWriter, CARRIAGE_RETURN, LINE_FEED, viewOf, writeDecimal } from '../../../native-free/bytes/index.ts';
import { copyRange, OVERSHOOT_BYTES } from '../../../native-free/kernels/copy-range.ts';
import { JsonFinder } from '../../../native-free/text/json/finder.ts';
import { writeOnOneLine } from '../../../native-free/text/json/one-line.ts';
import { writeJsonString } from '../../../native-free/text/json/write-string.ts';
import { ABSENT, type Batch, NumberColumn, TextColumn } from '../../event/index.ts';

const [COMMA, OPEN_OBJECT, QUOTE, SPACE] = Buffer.from(',{" ');
const [START, BODY, BASE64_BODY, END] = ['{"headers":{', '},"body":', '},"bodyBase64":', '}\n'].map((text) =>
  Buffer.from(text),
);

const memberOf = ([name, value]: readonly string[]): string => `${JSON.stringify(name)}:${JSON.stringify(value)}`;

function writeQuotedNumber(out: ByteWriter, value: number): void {
  out.byte(QUOTE);
  writeDecimal(out, value);
  out.byte(QUOTE);
}

/** The first byte rules out most text. */
const mayOpenObject = (byte: number): boolean => byte === OPEN_OBJECT || byte <= SPACE || byte >= 0x80;

/** Writes an event's headers as members, without the braces. */
function headerWriter(batch: Batch, out: ByteWriter): (index: number) => void {
  const { shared, columns, overflow } = batch.headers;
  if (overflow) return (index) => out.text(Object.entries(batch.headersOf(index)).map(memberOf).join());
  const common = Buffer.from(
    [...shared]
      .filter(([name]) => !columns.has(name))
      .map(memberOf)
      .join(),
  );
  const varying = [...columns].map(([name, column]) => ({
    key: Buffer.from(`${JSON.stringify(name)}:`),
    column,
    ascii: column instanceof TextColumn && isAscii(column.data) ? column : undefined,
    numbers: column instanceof NumberColumn ? column.values : undefined,
    fallback: shared.get(name),
  }));
  return (index) => {
    const start = out.length;
    out.bytes(common);
    for (const { key, column, ascii, numbers, fallback } of varying) {
      const code = ascii ? ascii.codes[index] : ABSENT;
      const isNumber = numbers !== undefined && !Number.isNaN(numbers[index]);
      const text = code === ABSENT && !isNumber ? (column.get(index) ?? fallback) : '';
      if (text === undefined) continue;
      if (out.length > start) out.byte(COMMA);
      out.bytes(key);
      if (ascii && code !== ABSENT) writeJsonString(out, ascii.data, ascii.offsets[code], ascii.offsets[code + 1]);
      else if (isNumber) writeQuotedNumber(out, numbers[index]);
      else out.text(JSON.stringify(text));
    }
  };
}

/** Writes a range of a body that is valid JSON. Most have no line end, and are copied in bulk. */
function objectWriter(batch: Batch, out: ByteWriter): (start: number, end: number) => void {
  const { data } = batch;
  const view = viewOf(data);
  let hasReturns: boolean | undefined;
  return (start, end) => {
    hasReturns ??= batch.lines().includes(CARRIAGE_RETURN);
    if (hasReturns || data.indexOf(LINE_FEED, start) < end) return writeOnOneLine(out, data, start, end);
    out.reserve(end - start + OVERSHOOT_BYTES);
    copyRange(view, data.length, start, end, out.dataView, out.length);
    out.length += end - start;
  };
}

/** With `embedsObjects`, a body that is a JSON object is written as it is, and not as a string. */
export function eventJsonWriter(embedsObjects: boolean): (batch: Batch, out: ByteWriter) => void {
  const finder = new JsonFinder();
  const root = finder.want([]);
  return (batch, out) => {
    const { data, offsets, count } = batch;
    const isAllText = isUtf8(batch.lines());
    const writeHeaders = headerWriter(batch, out);
    const writeObject = objectWriter(batch, out);
    for (let index = 0; index < count; index++) {
      const start = offsets[index];
      const end = offsets[index + 1] - 1;
      const isText = isAllText || isUtf8(batch.body(index));
      out.bytes(START);
      writeHeaders(index);
      out.bytes(isText ? BODY : BASE64_BODY);
      if (!isText) out.text(`"${data.toString('base64', start, end)}"`);
      else if (
        embedsObjects &&
        mayOpenObject(data[start]) &&
        finder.find(data, start, end) &&
        data[root.start] === OPEN_OBJECT
      )
        writeObject(root.start, root.end);
      else writeJsonString(out, data, start, end);
      out.bytes(END);
    }
  };
}
