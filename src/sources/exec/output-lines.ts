import { CARRIAGE_RETURN, characterBoundary, LINE_FEED } from '../../../native-free/bytes.ts';
import type { Batch } from '../../event/batch.ts';
import { batchOf } from '../../event/builder.ts';
import { LineSplitter, MAX_LINE_BYTES } from '../../event/lines.ts';
import { LineJoiner } from '../../io/stream-lines.ts';
import type { Transcoder } from '../../io/transcoder.ts';

/** A command's output as batches. LF, CR and CRLF each end a line. Each batch is valid until the next is asked for. */
export async function* outputLines(
  stream: AsyncIterable<Buffer>,
  transcode: Transcoder,
  onSplit: () => void,
): AsyncGenerator<Batch> {
  const joiner = new LineJoiner();
  const splitter = new LineSplitter();
  let afterReturn = false;
  for await (const raw of stream) {
    let chunk = transcode(raw);
    if (chunk.length === 0) continue;
    if (afterReturn && chunk[0] === LINE_FEED) chunk = chunk.subarray(1);
    afterReturn = chunk.at(-1) === CARRIAGE_RETURN;
    if (chunk.includes(CARRIAGE_RETURN))
      chunk = Buffer.from(chunk.toString('latin1').replace(/\r\n?/g, '\n'), 'latin1');

    const lines = joiner.push(chunk);
    if (lines.length > 0) yield splitter.complete(lines);
    if (joiner.unfinished.length > MAX_LINE_BYTES) {
      onSplit();
      yield batchOf([{ body: joiner.take(characterBoundary(joiner.unfinished, MAX_LINE_BYTES)) }]);
    }
  }
  if (joiner.unfinished.length > 0) yield batchOf([{ body: joiner.take() }]);
}
