import type { ByteWriter } from '../../bytes/index.ts';
import { workspaceFor } from '../../kernels/workspace.ts';

/** An escape has six bytes at most, and the line feed's share covers the quotes and the comma. */
const MOST_GROWTH = 6;

/**
 * Appends each line of valid UTF-8 as an element of an array, followed by a comma. `values` has two words for each: the
 * start and end of the JSON that stands for it, or zeros if the line is to become a string.
 */
export function writeJsonElements(out: ByteWriter, data: Buffer, offsets: Uint32Array, values: Uint32Array): void {
  const count = offsets.length - 1;
  const lineBytes = offsets[count] - offsets[0];
  const space = workspaceFor((1 + MOST_GROWTH) * lineBytes + offsets.byteLength + values.byteLength);
  const source = space.place(data, offsets[0], offsets[count]);
  const [table, spans, elements] = [space.copy(offsets), space.copy(values), space.reserve(MOST_GROWTH * lineBytes)];
  out.bytes(space.bytes, elements, space.kernels.writeElements(source, table, spans, count, elements));
}
