// Rows for the interceptors and the serializer that work on fields.
import { createHash } from 'node:crypto';
import { fieldsLine } from '../../src/workloads/fields.ts';
import { fileRoll } from '../../src/workloads/parts.ts';
import type { Row } from './cell.ts';
import { intercepted, numberOf, serialized, tailOf, vary } from './vary.ts';

type Fields = Record<string, unknown>;

const SAMPLE_RATE = 10;
const STATUSES = [200, 200, 404, 500];

/** Text that needs no escape in any of the formats. */
const plain = (line: string): string => line.replace(/["\\]|[^ -~]/g, ' ');

/** A row that writes the fields of each line in a format, for `parse` to find them again. */
function parsed<T>(settings: Record<string, string>, fieldsOf: (line: string) => T, write: (fields: T) => string): Row {
  return intercepted(
    { type: 'parse', ...settings },
    (line) => JSON.stringify(fieldsOf(line)),
    (line) => write(fieldsOf(line)),
  );
}

function recordOf(line: string): { level: string; host: string; status: number; msg: string } {
  const number = numberOf(line);
  const level = ['info', 'warn', 'error'][number % 3];
  return { level, host: `web-${number % 40}`, status: STATUSES[number % 4], msg: plain(line) };
}

/** A hundred lines share a second. */
function clockOf(line: string): string {
  const seconds = Math.floor(numberOf(line) / 100) % 3600;
  return `13:${`${Math.floor(seconds / 60)}`.padStart(2, '0')}:${`${seconds % 60}`.padStart(2, '0')}`;
}

const nginx = parsed(
  { format: 'nginx' },
  (line) => ({
    remote_addr: `192.0.2.${numberOf(line) % 255}`,
    remote_user: null,
    time: `2025-10-10T${clockOf(line)}.000Z`,
    method: 'GET',
    path: `/cart/${numberOf(line)}`,
    protocol: 'HTTP/1.1',
    status: STATUSES[numberOf(line) % 4],
    body_bytes_sent: line.length,
    http_referer: null,
    http_user_agent: plain(line),
  }),
  ({ remote_addr, time, path, status, body_bytes_sent, http_user_agent }) =>
    `${remote_addr} - - [10/Oct/2025:${time.slice(11, 19)} +0000] "GET ${path} HTTP/1.1" ${status} ${body_bytes_sent} "-" "${http_user_agent}"`,
);

const syslog = parsed(
  { format: 'syslog' },
  (line) => ({
    facility: 1,
    severity: 5,
    time: `2025-10-10T${clockOf(line)}.000Z`,
    host: `web-${numberOf(line) % 40}`,
    app: 'shop',
    pid: `${1000 + (numberOf(line) % 7)}`,
    message: plain(line),
  }),
  ({ time, host, pid, message }) => `<13>1 ${time} ${host} shop ${pid} - - ${message}`,
);

/** JSON lines as the `fields` workload has them. */
const edited = (settings: Record<string, string>, edit: (fields: Fields) => Fields): Row =>
  intercepted({ type: 'json', ...settings }, (line) => JSON.stringify(edit(JSON.parse(fieldsLine(line)))), fieldsLine);

export const FIELD_ROWS: Readonly<Record<string, Row>> = {
  'parse, nginx': nginx,
  'parse, syslog': syslog,
  'parse, logfmt': parsed(
    { format: 'logfmt', 'types.status': 'int' },
    recordOf,
    ({ level, host, status, msg }) => `level=${level} host=${host} status=${status} msg="${msg}"`,
  ),
  'parse, csv': parsed(
    { format: 'csv', columns: 'level host status msg', 'types.status': 'int' },
    recordOf,
    ({ level, host, status, msg }) => `${level},${host},${status},"${msg}"`,
  ),
  'json interceptor, mask, rename and set': edited(
    { mask: 'user', 'rename.ms': 'took', 'set.env': 'prod' },
    ({ ms, ok, msg, ...fields }) => ({ ...fields, user: '****', took: ms, ok, msg, env: 'prod' }),
  ),
  'json interceptor, hash': edited({ hash: 'user' }, (fields) => ({
    ...fields,
    user: createHash('sha256').update(`${fields.user}`).digest('hex'),
  })),
  'sample interceptor': intercepted({ type: 'sample', rate: SAMPLE_RATE }, (line) =>
    numberOf(line) % SAMPLE_RATE === 0 ? line : undefined,
  ),
  // A limit that is reached would drop events by the clock, which no expectation can follow.
  'throttle interceptor, by field': intercepted(
    { type: 'throttle', field: 'host', limit: 1e9 },
    fieldsLine,
    fieldsLine,
  ),
  'json serializer': serialized({ 'sink.serializer': 'json' }, (body, offset) =>
    JSON.stringify({ headers: { byteoffset: `${offset}` }, body }),
  ),
  'json serializer, JSON bodies': vary(async (cell) => ({
    newSource: await tailOf(cell, fieldsLine),
    sink: { ...fileRoll(cell), 'sink.serializer': 'json' },
    expect: (line) => `{"headers":{},"body":${fieldsLine(line)}}`,
  })),
};
