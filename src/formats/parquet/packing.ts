// Small numbers in as many bits as they need. Each result is valid until the next job of a kernel.
import { workspaceFor } from '../../../native-free/kernels/workspace.ts';

export const bitsFor = (largest: number): number => 32 - Math.clz32(largest);

/** At most, with the headers of the runs. */
export const packedRoom = (count: number, width: number): number => Math.ceil(count / 8) * (width + 1) + 16;

function pack(kernel: 'packBits' | 'packRuns', numbers: Uint8Array, width: number): Buffer {
  const room = packedRoom(numbers.length, width);
  const space = workspaceFor(numbers.length + room);
  const start = space.place(numbers);
  const out = space.reserve(room);
  return space.view(out, space.kernels[kernel](start, start + numbers.length, 1, width, out) - out);
}

/** From a byte for each to a bit. */
export const packBooleans = (values: Uint8Array): Buffer => pack('packBits', values, 1);

/** In Parquet's hybrid of runs and packed groups of eight. */
export const packLevels = (levels: Uint8Array, largest: number): Buffer => pack('packRuns', levels, bitsFor(largest));
