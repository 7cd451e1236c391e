// A request of the type application/x-ndjson, in which each line is an event.
import { LINE_FEED } from '../../../native-free/bytes/index.ts';
import { utf8MarkLength } from '../../../native-free/text/byte-order-marks.ts';
import { BadRequestError, type HandlerRequest } from '../../contracts/handler.ts';
import type { Batch } from '../../event/index.ts';
import { LineSplitter } from '../../event/lines.ts';
import { textOf } from './charsets.ts';

export const MAX_EVENTS = 250_000;
const LINES_TYPE = /^\s*application\/(x-)?(ndjson|jsonl|jsonlines)\s*(;|$)/i;
/** A text up to this size may be split before its lines are counted. */
const SMALL_BYTES = 1 << 20;
const [SPACE, TAB] = Buffer.from(' \t');

export const holdsLines = ({ headers }: HandlerRequest): boolean => LINES_TYPE.test(headers['content-type'] ?? '');

function hasTooManyLines(text: Buffer): boolean {
  let count = 0;
  for (let at = text.indexOf(LINE_FEED); at >= 0 && count <= MAX_EVENTS; at = text.indexOf(LINE_FEED, at + 1)) count++;
  return count > MAX_EVENTS;
}

function isBlank({ data, offsets }: Batch, index: number): boolean {
  let at = offsets[index];
  while (data[at] === SPACE || data[at] === TAB) at++;
  return data[at] === LINE_FEED;
}

function withoutBlanks(batch: Batch): Batch {
  let index = 0;
  while (index < batch.count && !isBlank(batch, index)) index++;
  if (index === batch.count) return batch;
  return batch.select(Uint32Array.from({ length: batch.count }, (_, at) => at).filter((at) => !isBlank(batch, at)));
}

function linesIn(sent: Buffer, splitter: LineSplitter): Batch {
  const text = sent.at(-1) === LINE_FEED ? sent : Buffer.concat([sent, Buffer.of(LINE_FEED)]);
  const lines =
    text.length > SMALL_BYTES && hasTooManyLines(text) ? undefined : splitter.complete(text, utf8MarkLength(text));
  if (!lines || lines.count > MAX_EVENTS) throw new BadRequestError(`a request has more than ${MAX_EVENTS} lines`);
  return withoutBlanks(splitter.withoutCarriageReturns(lines));
}

/** A batch that comes without a promise is valid until the next call. */
export function lineReader(): (request: HandlerRequest) => Batch | Promise<Batch> {
  const splitter = new LineSplitter();
  return (request) => {
    const text = textOf(request, true);
    return text instanceof Promise ? text.then((utf8) => linesIn(utf8, new LineSplitter())) : linesIn(text, splitter);
  };
}
