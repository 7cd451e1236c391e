import { isUtf8 } from 'node:buffer';
import { CARRIAGE_RETURN, LINE_FEED, withRoom } from '../../../../native-free/bytes/index.ts';
import { utf8MarkLength } from '../../../../native-free/text/byte-order-marks.ts';
import { Batch, NumberColumn } from '../../../event/index.ts';
import type { LineParser, ObjectWriter } from '../../../formats/fields/object-writer.ts';

const [PARSED, MISTYPED, UNFIT, HEADING] = [0, 1, 2, 3];

/** Runs `step` for each event. It may interrupt a step and run it again, or give the event up. */
export type Walk = (batch: Batch, step: (index: number) => void, giveUp: (index: number) => void) => void;

/** Valid until the next batch. */
export interface Parsed {
  /** An event that was not parsed has its old body. */
  readonly batch: Batch;
  readonly times: NumberColumn;
  readonly unfit: number[];
  readonly headings: number[];
  readonly mistyped: number;
  readonly timeless: number;
}

export const plainWalk: Walk = ({ count }, step) => {
  for (let index = 0; index < count; index++) step(index);
};

export function batchParser(
  writer: ObjectWriter,
  parse: LineParser,
  walk: Walk,
  isHeading?: LineParser,
): (input: Batch) => Parsed {
  const { out } = writer;
  let ends: Uint32Array = new Uint32Array(1);
  let outcomes: Uint32Array = new Uint32Array(0);
  let times: Float64Array = new Float64Array(0);

  return (input) => {
    const { data, offsets, count } = input;
    const isAllText = isUtf8(input.lines());
    ends = withRoom(ends, count + 1);
    outcomes = withRoom(outcomes, count);
    times = withRoom(times, count);
    writer.beginBatch();

    function finish(index: number, outcome: number): void {
      if (outcome < UNFIT) writer.end();
      else {
        writer.begin(ends[index]);
        out.bytes(data, offsets[index], offsets[index + 1] - 1);
      }
      out.byte(LINE_FEED);
      ends[index + 1] = out.length;
      times[index] = writer.timeMs;
      outcomes[index] = outcome;
    }

    function step(index: number): void {
      const start = offsets[index] + utf8MarkLength(data, offsets[index]);
      let end = offsets[index + 1] - 1;
      while (end > start && (data[end - 1] === CARRIAGE_RETURN || data[end - 1] === LINE_FEED)) end--;
      writer.begin(ends[index]);
      if (isHeading?.(data, start, end)) finish(index, HEADING);
      else if (!(isAllText || isUtf8(input.body(index))) || !parse(data, start, end)) finish(index, UNFIT);
      else finish(index, writer.hasMistyped ? MISTYPED : PARSED);
    }

    walk(input, step, (index) => finish(index, UNFIT));
    const unfit: number[] = [];
    const headings: number[] = [];
    let mistyped = 0;
    let timeless = 0;
    for (let index = 0; index < count; index++) {
      const outcome = outcomes[index];
      if (outcome >= UNFIT) (outcome === UNFIT ? unfit : headings).push(index);
      else if (Number.isNaN(times[index])) timeless++;
      if (outcome === MISTYPED) mistyped++;
    }
    const batch = new Batch(out.view(), ends.subarray(0, count + 1), input.headers);
    return { batch, times: new NumberColumn(times.subarray(0, count)), unfit, headings, mistyped, timeless };
  };
}
