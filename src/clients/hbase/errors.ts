import type { Exception } from './messages.ts';

/** The region is on its way elsewhere, or its server is. */
const MOVED = /NotServingRegion|RegionMoved|RegionOpening|WrongRegion|RegionServer(Stopped|Aborted)|ServerNotRunning/;
const NEEDS_KERBEROS = "Give the agent the cluster's hbase-site.xml, which turns Kerberos on.";
const BUSY = /RegionTooBusy|CallQueueTooBig|CallDropped|Throttling/;
const BAD_ROW = /^(RequestTooBig|Constraint)Exception|Cell.* with size \d+ exceeds limit/;

/** Only rows of hbase:meta are read, a page at a time. More means that something else is listening. */
const MAX_RESPONSE_BYTES = 128 << 20;

export function checkLength(length: number): void {
  if (length < 0 || length > MAX_RESPONSE_BYTES) throw new Error("the answer is not in HBase's protocol");
}

/** An exception that a server threw. */
export class RemoteError extends Error {
  /** What it means for the rows of the call. Any `other` is for an operator to mend. */
  readonly kind: 'moved' | 'busy' | 'bad row' | 'other';

  constructor({ className, trace }: Exception) {
    const name = className.replace(/.*[.$]/, '');
    const cause = trace
      .replace(/\n\tat .*/s, '')
      .replace(/^([\w.$]+Exception: )+/, '')
      .replaceAll('\n', ' ');
    const hint = cause.includes('Authentication is required') ? `. ${NEEDS_KERBEROS}` : '';
    super(`${name}: ${cause.slice(0, 400)}${hint}`);
    this.kind = MOVED.test(name)
      ? 'moved'
      : BUSY.test(name)
        ? 'busy'
        : BAD_ROW.test(this.message)
          ? 'bad row'
          : 'other';
  }
}

/** A region server cannot be reached, or hbase:meta does not say at present where a row belongs. */
export class UnavailableError extends Error {}

/** Whether the same call may well succeed in a moment, once its region has been looked up again. */
export function isTransient(error: unknown): boolean {
  if (error instanceof RemoteError) return error.kind === 'moved' || error.kind === 'busy';
  return error instanceof UnavailableError;
}
