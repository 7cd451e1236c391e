// Memory for kernels that cannot know beforehand how much they need. ../arena.ts repeats a job that runs out of it.
// What lasts as long as the job is taken from the bottom, and what is brief from the top.
import { outOfRoom } from './callbacks';

const SLACK_BYTES: usize = 128;
const MAX_BRIEF_BYTES: usize = 1 << 20;

let low: usize = 0;
let high: usize = 0;
let top: usize = 0;
/** One range that grows at its end, and moves when it must. */
let output: usize = 0;
let outputEnd: usize = 0;
let outputLimit: usize = 0;

export function resetArena(start: usize, end: usize): void {
  low = start;
  high = top = end & ~7;
}

function checked(bytes: usize): usize {
  if (u64(bytes) + SLACK_BYTES > u64(high - low)) outOfRoom();
  return (bytes + 7) & ~7;
}

/** `copy` may write past the newest of these ranges only. */
export function allocate(bytes: usize): usize {
  const start = low;
  low += inline.always(checked(bytes));
  return start;
}

/** Valid until `freeBrief` returns true. */
export function allocateBriefly(bytes: usize): usize {
  high -= inline.always(checked(bytes));
  return high;
}

export function freeBrief(): bool {
  if (top - high < MAX_BRIEF_BYTES) return false;
  high = top;
  return true;
}

export function startOutput(expectedBytes: usize): void {
  output = outputEnd = allocate(expectedBytes + SLACK_BYTES);
  outputLimit = output + expectedBytes;
}

export function outputStart(): usize {
  return output;
}

export function outputBytes(): usize {
  return outputEnd - output;
}

function moveOutput(moreBytes: usize): void {
  const earlier = output;
  const bytes = outputBytes();
  startOutput(bytes + max(bytes, moreBytes));
  memory.copy(output, earlier, bytes);
  outputEnd += bytes;
}

/** Where to write up to `bytes`, before a call of `endOutputAt`. */
export function outputRoom(bytes: usize): usize {
  if (bytes > outputLimit - outputEnd) moveOutput(bytes);
  return outputEnd;
}

export function endOutputAt(end: usize): void {
  outputEnd = end;
}
