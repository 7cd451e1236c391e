// The JSON that each serializer makes of an event.
import type { ByteWriter } from '../../../../native-free/bytes/index.ts';
import { JsonFinder } from '../../../../native-free/text/json/finder.ts';
import { Splicer } from '../../../../native-free/text/json/splicer.ts';
import { writeJsonString } from '../../../../native-free/text/json/write-string.ts';
import type { Batch } from '../../../event/index.ts';
import { parseTimestamp } from '../../../formats/timestamps.ts';
import { member, writeJson, writeValue } from './json-values.ts';

/** The bodies that it gets are valid UTF-8. */
export interface Layout {
  write(out: ByteWriter, batch: Batch, index: number): void;
  /** Whether the event's document has this field for its time. */
  hasTime(batch: Batch, index: number, name: string): boolean;
}

const [OPEN_OBJECT, CLOSE_OBJECT, SPACE] = Buffer.from('{} ');
const LOGSTASH_NAMES = Object.entries({
  source: '@source',
  type: '@type',
  host: '@source_host',
  src_path: '@source_path',
});

/** The body under `name`, and the members that `render` makes, once for a batch whose events have the same headers. */
function bodyAndHeaders(name: string, render: (headers: Record<string, string>) => string): Layout['write'] {
  const opening = Buffer.from(`{"${name}":`);
  let last: Batch['headers'] | undefined;
  let closing = Buffer.alloc(0);
  return (out, batch, index) => {
    const { data, offsets, headers } = batch;
    out.bytes(opening);
    writeValue(out, data, offsets[index], offsets[index + 1] - 1);
    if (headers.columns.size > 0 || headers.overflow) return out.text(`${render(batch.headersOf(index))}}`);
    if (headers !== last) [last, closing] = [headers, Buffer.from(`${render(batch.headersOf(index))}}`)];
    out.bytes(closing);
  };
}

const isDated = (timestamp: string | undefined, own: string | undefined): boolean =>
  !Number.isNaN(parseTimestamp(timestamp)) && !own?.trim();

/** Adds a field to the document just written: the header of that name, or else the event's time, or else the present. */
export function addTime(out: ByteWriter, name: string, batch: Batch, index: number): void {
  const millis = parseTimestamp(batch.header(index, 'timestamp'));
  const time = batch.header(index, name)?.trim() || new Date(Number.isNaN(millis) ? Date.now() : millis).toISOString();
  do out.length--;
  while (out.buffer[out.length - 1] <= SPACE);
  const comma = out.buffer[out.length - 1] === OPEN_OBJECT ? '' : ',';
  out.text(`${comma}${JSON.stringify(name)}:${JSON.stringify(time)}}`);
}

function logstash(): Layout {
  return {
    write: bodyAndHeaders('@message', (headers) => {
      let text = '';
      if (isDated(headers.timestamp, headers['@timestamp'])) {
        text += `,"@timestamp":"${new Date(parseTimestamp(headers.timestamp)).toISOString()}"`;
      }
      for (const [name, promoted] of LOGSTASH_NAMES) {
        if (headers[name]?.trim() && !headers[promoted]?.trim()) text += `,${member(`"${promoted}"`, headers[name])}`;
      }
      const fields = Object.keys(headers).map((name) => member(JSON.stringify(name), headers[name]));
      return `${text},"@fields":{${fields.join(',')}}`;
    }),
    hasTime: (batch, index, name) =>
      name === '@timestamp' && isDated(batch.header(index, 'timestamp'), batch.header(index, name)),
  };
}

function dynamic(): Layout {
  // Servers refuse a name that occurs twice.
  const freeName = (name: string, headers: Record<string, string>): string =>
    name in headers ? freeName(`header_${name}`, headers) : name;
  return {
    write: bodyAndHeaders('body', (headers) =>
      Object.keys(headers).reduce((text, name) => {
        const unique = name === 'body' ? freeName(name, headers) : name;
        return `${text},${member(JSON.stringify(unique), headers[name])}`;
      }, ''),
    ),
    hasTime: (batch, index, name) => batch.header(index, name) !== undefined,
  };
}

/** With `dropsId`, the member `_id` is left out, since servers refuse a document that holds it. */
function json(dropsId: boolean): Layout {
  const finder = new JsonFinder();
  const root = finder.want([]);
  const id = dropsId ? finder.want(['_id']) : undefined;
  const splicer = new Splicer();
  const isObject = ({ data, offsets }: Batch, index: number): boolean =>
    finder.find(data, offsets[index], offsets[index + 1] - 1) && data[root.start] === OPEN_OBJECT;
  return {
    write(out, batch, index) {
      const { data, offsets } = batch;
      if (!isObject(batch, index)) {
        out.text('{"message":');
        writeJsonString(out, data, offsets[index], offsets[index + 1] - 1);
        out.byte(CLOSE_OBJECT);
      } else if (id && id.start >= 0) {
        splicer.begin(data, root.start);
        splicer.cutItem(id.nameStart, id.end);
        splicer.copyUpTo(root.end);
        writeJson(out, splicer.out.buffer, 0, splicer.out.length);
      } else writeJson(out, data, root.start, root.end);
    },
    hasTime(batch, index, name) {
      const places = [finder.want([name]), finder.want(name.split('.'))];
      return isObject(batch, index) && places.some(({ start }) => start >= 0);
    },
  };
}

export const LAYOUTS = { logstash, dynamic, json };
