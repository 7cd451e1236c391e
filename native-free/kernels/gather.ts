// Copies chosen lines back to back. Line `i` is `data[offsets[i], offsets[i + 1])`.
import type { ByteWriter } from '../bytes/index.ts';
import { workspaceFor } from './workspace.ts';

const spanOf = (offsets: Uint32Array): number => offsets[offsets.length - 1] - offsets[0];

/** With fewer lines wanted than one for this many bytes, a call for each costs less than showing all to the kernel. */
const SPARSE_BYTES = 2048;

/** Appends the lines at `indices`, of which none comes twice. Returns their offsets in `out`. */
export function gatherLines(data: Buffer, offsets: Uint32Array, indices: Uint32Array, out: ByteWriter): Uint32Array {
  const gathered = new Uint32Array(indices.length + 1);
  gathered[0] = out.length;
  if (indices.length * SPARSE_BYTES < spanOf(offsets)) {
    for (let at = 0; at < indices.length; at++) {
      out.bytes(data, offsets[indices[at]], offsets[indices[at] + 1]);
      gathered[at + 1] = out.length;
    }
    return gathered;
  }
  const space = workspaceFor(2 * spanOf(offsets) + offsets.byteLength + indices.byteLength);
  const source = space.place(data, offsets[0], offsets[offsets.length - 1]);
  const table = space.copy(offsets);
  const ends = space.copy(indices);
  const lines = space.roomFor(out, spanOf(offsets), space.reserve(spanOf(offsets)));
  space.kernels.gatherLines(source, table, ends, indices.length, lines, out.length);
  gathered.set(space.words(ends, indices.length), 1);
  space.append(out, lines, lines + spanOf(gathered));
  return gathered;
}

/** Fills `out` with all lines, each without the carriage return before its line feed. Returns their offsets. */
export function removeReturns(data: Buffer, offsets: Uint32Array, out: ByteWriter): Uint32Array {
  const count = offsets.length - 1;
  const space = workspaceFor(2 * spanOf(offsets) + offsets.byteLength);
  const source = space.place(data, offsets[0], offsets[count]);
  const table = space.copy(offsets);
  out.reset();
  const lines = space.roomFor(out, spanOf(offsets), space.reserve(spanOf(offsets)));
  space.kernels.removeReturns(source, table, count, lines);
  const stripped = space.words(table, count + 1).slice();
  space.append(out, lines, lines + stripped[count]);
  return stripped;
}
