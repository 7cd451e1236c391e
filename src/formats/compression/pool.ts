// Compresses large pieces on helper threads.
import { copyBytes, totalBytes } from '../../../native-free/bytes/index.ts';
import { runOnHelper } from '../../../native-free/limits/helper-threads.ts';
import { threadsPerKind } from '../../../native-free/limits/process-budgets.ts';
import run, { type Algorithm } from './algorithms.ts';

/** Below this, handing a piece over costs more than it saves. */
const MIN_POOLED_BYTES = 32 << 10;
/** With two cores, the source and the sink fill them at these algorithms' speed, so helpers would only add work. */
const QUICK: readonly Algorithm[] = ['avroSnappy', 'hadoopSnappy', 'hadoopLz4', 'hadoopLzo', 'lzopBlocks'];
const ALGORITHMS = new URL('./algorithms.js', import.meta.url).href;

/** The bytes of `chunks`, in pieces of at most `pieceBytes` that each own their memory. */
function repack(chunks: readonly Uint8Array[], pieceBytes: number): Buffer[] {
  const pieces: Buffer[] = [];
  let remaining = totalBytes(chunks);
  let room = 0;
  for (let chunk of chunks) {
    while (chunk.length > 0) {
      if (room === 0) {
        room = Math.min(pieceBytes, remaining);
        remaining -= room;
        pieces.push(Buffer.allocUnsafeSlow(room));
      }
      const piece = pieces[pieces.length - 1];
      const size = Math.min(room, chunk.length);
      copyBytes(chunk.subarray(0, size), piece, piece.length - room);
      chunk = chunk.subarray(size);
      room -= size;
    }
  }
  return pieces;
}

/** Compresses each `pieceBytes` of the data by itself. The chunks are copied before this returns. */
export function compressPieces(
  algorithm: Algorithm,
  chunks: readonly Uint8Array[],
  pieceBytes: number,
): Promise<Uint8Array[]> {
  const staysHere = QUICK.includes(algorithm) && threadsPerKind() <= 2;
  return Promise.all(
    repack(chunks, pieceBytes).map(async (data) => {
      if (staysHere || data.length < MIN_POOLED_BYTES) return run({ algorithm, data });
      return runOnHelper<Uint8Array>(ALGORITHMS, { algorithm, data }, [data.buffer as ArrayBuffer]);
    }),
  );
}

/** The same as one piece. */
export async function compress(algorithm: Algorithm, data: Uint8Array): Promise<Uint8Array> {
  if (data.length === 0) return run({ algorithm, data });
  return (await compressPieces(algorithm, [data], data.length))[0];
}
