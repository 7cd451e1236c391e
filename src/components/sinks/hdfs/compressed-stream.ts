// A serializer's output, compressed in pieces that are independent of each other: they can be made on several cores,
// and the file can be cut after any write.

import { deflateSync } from 'node:zlib';
import { NO_BYTES, totalBytes } from '../../../../native-free/bytes/index.ts';
import { BZIP2_BLOCK_BYTES, BZIP2_HEADER, Bzip2Ending } from '../../../../native-free/codecs/bzip2/index.ts';
import type { Serializer } from '../../../contracts/serializer.ts';
import type { FileFormat } from '../../../engines/buckets/format.ts';
import type { Algorithm } from '../../../formats/compression/algorithms.ts';
import { compressPieces } from '../../../formats/compression/pool.ts';
import { CODECS, type CodecName } from './codecs.ts';
import { UNPACKERS } from './unpack.ts';

const PIECE_BYTES = 384 << 10;

/** What a file has besides its pieces. */
interface Framing {
  readonly algorithm: Algorithm;
  readonly pieceBytes: number;
  readonly header: Uint8Array;
  readonly ending: { add(piece: Uint8Array): void; bytes(): Uint8Array };
}

/** Node has no call for it, but a zlib stream ends in the Adler-32 of its content. */
const adler32 = (bytes: Uint8Array): Buffer => deflateSync(bytes).subarray(-4);

function lzopHeader(): Buffer {
  const fields = Buffer.alloc(25);
  fields.writeUInt16BE(0x1010, 0); // the version of the format
  fields.writeUInt16BE(0x2020, 2); // of the library; hadoop-lzo refuses one newer than its own
  fields.writeUInt16BE(0x0940, 4); // needed to read it
  fields.writeUInt16BE(0x0105, 6); // LZO1X-1 at level 5; the flags that follow are 0, for no checksums of blocks
  fields.writeUInt32BE(0o100644, 12);
  fields.writeUInt32BE(Math.floor(Date.now() / 1000), 16);
  return Buffer.concat([Buffer.from('\x89LZO\0\r\n\x1a\n', 'latin1'), fields, adler32(fields)]);
}

/** Hadoop reads on from one gzip, zlib or zstd stream into the next, but stops at the end of a bzip2 or lzop one. */
function framingOf(codec: CodecName): Framing {
  const fixed = (bytes: Uint8Array): Framing['ending'] => ({ add() {}, bytes: () => bytes });
  if (codec === 'bzip2') {
    return { algorithm: 'bzip2Block', pieceBytes: BZIP2_BLOCK_BYTES, header: BZIP2_HEADER, ending: new Bzip2Ending() };
  }
  if (codec === 'lzop') {
    return { algorithm: 'lzopBlocks', pieceBytes: PIECE_BYTES, header: lzopHeader(), ending: fixed(Buffer.alloc(4)) };
  }
  return { algorithm: CODECS[codec].algorithm, pieceBytes: PIECE_BYTES, header: NO_BYTES, ending: fixed(NO_BYTES) };
}

async function* inLargePieces(algorithm: Algorithm, content: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array[]> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of content) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes < 4 * PIECE_BYTES) continue;
    yield compressPieces(algorithm, chunks.splice(0), PIECE_BYTES);
    bytes = 0;
  }
  yield compressPieces(algorithm, chunks, PIECE_BYTES);
}

export function compressedStream(serializer: Serializer, codec: CodecName): FileFormat {
  const unpack = UNPACKERS[codec];
  return {
    repack: unpack && ((file) => inLargePieces(CODECS[codec].algorithm, unpack(file))),
    startFile() {
      const encoder = serializer.startFile();
      const { algorithm, pieceBytes, header, ending } = framingOf(codec);
      let hasBegun = false;
      let lastSerialized: Promise<unknown> = Promise.resolve();
      const compress = async (serialize: () => Uint8Array[] | Promise<Uint8Array[]>): Promise<Uint8Array[]> => {
        // The serializer is free for the next take as soon as its output has been copied.
        const serialized = lastSerialized.then(serialize).then((chunks) => {
          const isFirst = !hasBegun && totalBytes(chunks) > 0;
          hasBegun ||= isFirst;
          return { isFirst, pieces: compressPieces(algorithm, chunks, pieceBytes) };
        });
        lastSerialized = serialized;
        const { isFirst, pieces } = await serialized;
        return isFirst ? [header, ...(await pieces)] : pieces;
      };
      const endingAfter = (chunks: readonly Uint8Array[]): Uint8Array => {
        for (const piece of chunks) if (piece !== header) ending.add(piece);
        return ending.bytes();
      };
      return {
        overlaps: true,
        encode: (batches) => compress(() => encoder.encode(batches)),
        endingAfter,
        async finish() {
          const pieces = await compress(() => encoder.finish?.() ?? []);
          return hasBegun ? [...pieces, endingAfter(pieces)] : [];
        },
      };
    },
  };
}
