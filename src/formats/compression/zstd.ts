import { NO_BYTES } from '../../../native-free/bytes/index.ts';

export interface Zstd {
  /** Makes one frame. */
  compress(data: Uint8Array): Uint8Array;
  /** `maxBytes` is the room for a frame that does not state its size. */
  decompress(data: Uint8Array, maxBytes: number): Uint8Array;
}

/** Hadoop's, Kafka's and Avro's default. */
const LEVEL = 3;

let loading: Promise<Zstd> | undefined;

/** Node 20 has no Zstandard of its own. */
export function loadZstd(): Promise<Zstd> {
  loading ??= import('@bokuweb/zstd-wasm').then(async ({ init, createCCtx, compressUsingDict, decompress }) => {
    await init();
    // Only the call with a dictionary takes a context, which spares each frame the clearing of its tables.
    const context = createCCtx();
    return {
      compress: (data) => compressUsingDict(context, data, NO_BYTES, LEVEL),
      decompress: (data, maxBytes) => decompress(data, { defaultHeapSize: maxBytes }),
    };
  });
  return loading;
}
