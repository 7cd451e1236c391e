// Read what the sinks write. They share no code with the agent, whose faults they could not see otherwise.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { finished } from 'node:stream/promises';
import { gunzipSync, type Inflate, inflateSync } from 'node:zlib';
import avsc from 'avsc';
import type { Decoder } from './destinations.ts';

const snappy: { uncompress(block: Buffer): Buffer } = createRequire(import.meta.url)('snappyjs');

const LINE_FEED = Buffer.from('\n');
const LZ4_LEGACY_MAGIC = 0x184c2102;
const SYNC_BYTES = 16;

const unpackedBy = (program: string, input: Buffer): Buffer =>
  execFileSync(program, ['-dc'], { input, maxBuffer: Infinity });

/** Hadoop frames each block with its plain length and its packed length. */
function* hadoopBlocks(file: Buffer): Generator<Buffer> {
  for (let at = 0; at < file.length; ) {
    const end = at + 8 + file.readUInt32BE(at + 4);
    yield file.subarray(at + 8, end);
    at = end;
  }
}

function littleEndian(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

function lz4(path: string): Buffer {
  const blocks = [...hadoopBlocks(readFileSync(path))].flatMap((block) => [littleEndian(block.length), block]);
  return unpackedBy('lz4', Buffer.concat([littleEndian(LZ4_LEGACY_MAGIC), ...blocks]));
}

/** Hadoop reads zlib streams that follow each other as one, and Node stops after the first. */
function deflate(path: string): Buffer {
  const pieces: Buffer[] = [];
  for (let rest = readFileSync(path); rest.length > 0; ) {
    const { buffer, engine } = inflateSync(rest, { info: true }) as unknown as { buffer: Buffer; engine: Inflate };
    pieces.push(buffer);
    rest = rest.subarray(engine.bytesWritten);
  }
  return Buffer.concat(pieces);
}

/** By the name in `hdfs.codeC`. */
export const CODECS: Readonly<Record<string, Decoder>> = {
  gzip: (path) => gunzipSync(readFileSync(path)),
  deflate,
  snappy: (path) => Buffer.concat([...hadoopBlocks(readFileSync(path))].map((block) => snappy.uncompress(block))),
  lz4,
  zstd: (path) => unpackedBy('zstd', readFileSync(path)),
  lzop: (path) => unpackedBy('lzop', readFileSync(path)),
  bzip2: (path) => unpackedBy('bzip2', readFileSync(path)),
};

/** An uncompressed one whose values are BytesWritable. */
export function sequenceFile(path: string): Buffer {
  const file = readFileSync(path);
  const lines = Buffer.allocUnsafe(file.length);
  let length = 0;
  const valueClassAt = 5 + file[4];
  // Two flags and a count of metadata lie between the class and the sync marker.
  for (let at = valueClassAt + 1 + file[valueClassAt] + 6 + SYNC_BYTES; at < file.length; ) {
    const recordBytes = file.readInt32BE(at);
    if (recordBytes < 0) {
      at += 4 + SYNC_BYTES;
      continue;
    }
    const bodyAt = at + 8 + file.readInt32BE(at + 4) + 4;
    at += 8 + recordBytes;
    length += file.copy(lines, length, bodyAt, at);
    length += LINE_FEED.copy(lines, length);
  }
  return lines.subarray(0, length);
}

const AVRO_CODECS: Record<string, avsc.Codec> = {
  null: (block, done) => done(null, block),
  // A checksum follows each block.
  snappy: (block, done) => done(null, snappy.uncompress(block.subarray(0, -4))),
};

/** A line for each record of an Avro container file, from one of its fields. */
export const avroField =
  (name: string): Decoder =>
  async (path) => {
    const lines: string[] = [];
    const records = avsc
      .createFileDecoder(path, { codecs: AVRO_CODECS })
      .on('data', (record) => lines.push(`${record[name]}\n`));
    await finished(records, { writable: false });
    return Buffer.from(lines.join(''));
  };
