// Views turn what an agent left behind into JSON values that can be recorded and compared.
import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

const naturalOrder = new Intl.Collator('en', { numeric: true }).compare;

/** UTF-8 as it is; anything else with its non-ASCII bytes written as \xNN. */
export function printable(bytes) {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(/[\x80-\xff]/g, (c) => `\\x${c.charCodeAt(0).toString(16)}`);
}

/** Every file below `dir`, except Hadoop's checksum files and the spooldir source's bookkeeping. */
function listFiles(dir, prefix = '') {
  return readdirSync(join(dir, prefix), { withFileTypes: true })
    .filter(({ name }) => !/^\.(.*\.crc|flumespool)$/.test(name))
    .sort((a, b) => naturalOrder(a.name, b.name))
    .flatMap((entry) => (entry.isDirectory() ? listFiles(dir, `${prefix}${entry.name}/`) : prefix + entry.name));
}

/** Splits after each line feed and keeps it, so that a missing final one shows. */
function splitLines(bytes) {
  const lines = bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
  return lines.map((line) => printable(Buffer.from(line, 'latin1')));
}

/** Sorts the `{key=value, ...} ` prefix that header_and_text writes and hides masked values. */
function sortHeaders(line, mask = []) {
  return line.replace(/^\{(.*?)\} /, (_, list) => {
    const pairs = list.split(/, (?=[^\s=,]+=)/).map((pair) => {
      const [, key] = /^(.*?)=./.exec(pair) ?? [];
      return mask.includes(key) ? `${key}=<masked>` : pair;
    });
    return `{${pairs.sort().join(', ')}} `;
  });
}

/** An uncompressed SequenceFile as hex, without its sync markers, which are random and optional. */
function sequenceFile(bytes) {
  const valueClassAt = 5 + bytes[4];
  const syncAt = valueClassAt + 1 + bytes[valueClassAt] + 6;
  const syncPoint = `ffffffff${bytes.toString('hex', syncAt, syncAt + 16)}`;
  return {
    header: bytes.toString('hex', 0, syncAt),
    records: bytes.toString('hex', syncAt + 16).replaceAll(syncPoint, ''),
  };
}

function content(bytes) {
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) return { gzip: content(gunzipSync(bytes)) };
  if (bytes.toString('latin1', 0, 4) === 'SEQ\x06') return { sequenceFile: sequenceFile(bytes) };
  return splitLines(bytes).map((line) => sortHeaders(line));
}

/** Each view takes (run, step) and may throw while its subject is missing or half written. */
export const views = {
  /** The lines of all files in the given directories, whichever file they landed in. */
  events(run, { events, mask, sort }) {
    const lines = [events]
      .flat()
      .flatMap((dir) => listFiles(run.path(dir)).map((name) => run.path(dir, name)))
      .flatMap((file) => splitLines(readFileSync(file)))
      .map((line) => run.normalise(sortHeaders(line, mask)));
    return sort ? lines.sort() : lines;
  },

  /** The name and content of each file that is not empty. */
  files(run, { files }) {
    return listFiles(run.path(files))
      .map((name) => ({ name, bytes: readFileSync(run.path(files, name)) }))
      .filter(({ bytes }) => bytes.length > 0)
      .map(({ name, bytes }) => ({ name: run.normalise(name), content: content(bytes) }));
  },

  /** File names alone. */
  names: (run, { names }) => listFiles(run.path(names)).map((name) => run.normalise(name)),

  /** A taildir position file, with each inode reduced to its JSON type. */
  positions(run, { positions }) {
    return JSON.parse(readFileSync(run.path(positions), 'utf8'))
      .map((entry) => ({ ...entry, inode: typeof entry.inode, file: run.normalise(entry.file) }))
      .sort((a, b) => naturalOrder(a.file, b.file));
  },

  /** Every match of a regular expression in the console output of the agents. */
  log(run, { log }) {
    const output = run.children.map((child) => child.output).join('\n');
    return output.match(new RegExp(log, 'g')) ?? [];
  },

  /** What the `serve` step on that port has received. */
  requests: (run, { requests }) => [...run.requests.get(requests)],
};
