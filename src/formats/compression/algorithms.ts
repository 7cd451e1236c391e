// Each way to compress a piece of data by itself. This module is also what the pool's threads run.
import { crc32, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { ByteWriter, writeInt32 } from '../../../native-free/bytes/index.ts';
import { release } from '../../../native-free/bytes/release.ts';
import { compressTransiently } from '../../../native-free/codecs/blocks.ts';
import {
  BZIP2_BLOCK_BYTES,
  BZIP2_HEADER,
  Bzip2Ending,
  compressBzip2Block,
} from '../../../native-free/codecs/bzip2/index.ts';
import { loadZstd } from './zstd.ts';

/** Hadoop's readers have buffers of 256 KiB, which must hold a block also when it has grown. */
const HADOOP_BLOCK_BYTES = 192 << 10;

/** Room for the usual piece in one step. A small one gets less: thousands of buckets may each hold one. */
const zlibOptions = ({ length }: Uint8Array) => ({ chunkSize: Math.min(128 << 10, length + 64) });

function uint32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function cut(data: Buffer, blockBytes: number): Buffer[] {
  const length = Math.ceil(data.length / blockBytes);
  return Array.from({ length }, (_, index) => data.subarray(index * blockBytes, (index + 1) * blockBytes));
}

/** Each block follows its two sizes, before and after. Hadoop and lzop agree on that. */
function inSizedBlocks(compress: (block: Buffer) => Buffer): (data: Buffer) => Buffer {
  return (data) => {
    const out = new ByteWriter(data.length >> 1);
    for (const block of cut(data, HADOOP_BLOCK_BYTES)) {
      const packed = compress(block);
      writeInt32(out, block.length);
      writeInt32(out, packed.length);
      out.bytes(packed);
    }
    return out.view();
  };
}

const ALGORITHMS = {
  gzip: (data) => gzipSync(data, zlibOptions(data)),
  zlib: (data) => deflateSync(data, zlibOptions(data)),
  rawDeflate: (data) => deflateRawSync(data, zlibOptions(data)),
  zstd: async (data) => (await loadZstd()).compress(data),
  avroSnappy: (data) => Buffer.concat([compressTransiently('snappy', data), uint32(crc32(data))]),
  hadoopSnappy: inSizedBlocks((block) => compressTransiently('snappy', block)),
  hadoopLz4: inSizedBlocks((block) => compressTransiently('lz4', block)),
  hadoopLzo: inSizedBlocks((block) => compressTransiently('lzo', block)),
  // Two equal sizes mean that the block is stored as it is.
  lzopBlocks: inSizedBlocks((block) => {
    const packed = compressTransiently('lzo', block);
    return packed.length < block.length ? packed : block;
  }),
  bzip2Block: compressBzip2Block,
  bzip2(data) {
    const blocks = cut(data, BZIP2_BLOCK_BYTES).map(compressBzip2Block);
    const ending = new Bzip2Ending();
    for (const block of blocks) ending.add(block);
    return Buffer.concat([BZIP2_HEADER, ...blocks, ending.bytes()]);
  },
} satisfies Record<string, (data: Buffer) => Uint8Array | Promise<Uint8Array>>;

export type Algorithm = keyof typeof ALGORITHMS;

export async function compressWith(algorithm: Algorithm, data: Uint8Array): Promise<Uint8Array> {
  return ALGORITHMS[algorithm](Buffer.from(data.buffer, data.byteOffset, data.length));
}

/** This owns the data, and frees it for the next piece before the collector would. */
export default async function run({
  algorithm,
  data,
}: {
  algorithm: Algorithm;
  data: Uint8Array;
}): Promise<Uint8Array> {
  const packed = await compressWith(algorithm, data);
  release(data);
  return packed;
}
