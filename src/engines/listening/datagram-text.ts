// The text of a datagram. Its first bytes are believed if they are gzip's magic number or a byte order mark.

import { byteOrderMarkOf, isGzip } from '../../../native-free/text/byte-order-marks.ts';
import { explaining } from '../../errors.ts';
import { utf8From } from '../../formats/text/transcoder.ts';

const MAX_UNPACKED_BYTES = 4 << 20;

/** Throws the reason if it is gzip, but cannot be unpacked. */
export function unpacked(datagram: Buffer): Buffer {
  if (!isGzip(datagram)) return datagram;
  return explaining(
    `the datagram is not valid gzip of up to ${MAX_UNPACKED_BYTES >> 20} MiB:`,
    () => process.getBuiltinModule('node:zlib').gunzipSync(datagram, { maxOutputLength: MAX_UNPACKED_BYTES }),
    Error,
  );
}

/** As UTF-8. Bytes that only happen to start like a mark, and are not valid in its charset, stay as they are. */
export async function markedText(bytes: Buffer): Promise<Buffer> {
  const mark = byteOrderMarkOf(bytes);
  return (mark && (await utf8From(bytes.subarray(mark.bytes.length), mark.charset))) ?? bytes;
}
