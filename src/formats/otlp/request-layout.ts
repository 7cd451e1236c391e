// Finds the runs of records in a request, and the headers that each run gets from its resource and scope.
import type { Address } from '../../../native-free/kernels/signatures.ts';
import type { Workspace } from '../../../native-free/kernels/workspace.ts';
import { LimitError } from '../event-collector.ts';
import { type HeaderMap, resourceHeaders, scopeHeaders } from './origins.ts';
import { TAG } from './schema.ts';
import { WireReader } from './wire.ts';

export const MAX_RECORDS = 250_000;

/** A ScopeLogs that has records. */
export interface Run {
  readonly resource: HeaderMap;
  readonly scope: HeaderMap;
  readonly start: Address;
  readonly end: Address;
  readonly count: number;
}

const tooMany = (): Error => new LimitError(`the request has more than ${MAX_RECORDS} records`);

type OriginReader = (bytes: Buffer, schemaUrl: string) => HeaderMap;

/** A sender repeats its resource and its scope in each request. Only neighbours get the same map. */
function rememberingLast(read: OriginReader): OriginReader {
  let last: { bytes: Buffer; schemaUrl: string; headers: HeaderMap } | undefined;
  return (bytes, schemaUrl) => {
    if (last?.schemaUrl !== schemaUrl || !last.bytes.equals(bytes))
      last = { headers: read(bytes, schemaUrl), bytes: Buffer.from(bytes), schemaUrl };
    return last.headers;
  };
}

const [resourceOf, scopeOf] = [resourceHeaders, scopeHeaders].map(rememberingLast);

/** A ResourceLogs or a ScopeLogs, if it has members. Its fields may come in any order. */
function groupAt(space: Workspace, start: Address, end: Address) {
  const { allWords: words, bytes } = space;
  const at = space.kernels.scanOtlpGroup(start, end) >> 2;
  if (words[at] === 0) return undefined;
  if (words[at] > MAX_RECORDS) throw tooMany();
  const schemaUrl = bytes.toString('utf8', words[at + 3], words[at + 4]);
  return { count: words[at], origin: bytes.subarray(words[at + 1], words[at + 2]), schemaUrl };
}

/** `request` lies in the workspace. */
export function runsOf(space: Workspace, request: Buffer): Run[] {
  const base = request.byteOffset;
  const runs: Run[] = [];
  const resources = new WireReader(request);
  let records = 0;
  for (let at = resources.next(TAG.resourceLogs); at >= 0; at = resources.next(TAG.resourceLogs)) {
    const outer = groupAt(space, base + at, base + resources.at);
    if (!outer) continue;
    const scopes = new WireReader(request, at, resources.at);
    let resource: HeaderMap | undefined;
    for (let from = scopes.next(TAG.member); from >= 0; from = scopes.next(TAG.member)) {
      const [start, end] = [base + from, base + scopes.at];
      const inner = groupAt(space, start, end);
      if (!inner) continue;
      records += inner.count;
      if (records > MAX_RECORDS) throw tooMany();
      resource ??= resourceOf(outer.origin, outer.schemaUrl);
      runs.push({ resource, scope: scopeOf(inner.origin, inner.schemaUrl), start, end, count: inner.count });
    }
  }
  return runs;
}

/** The headers if all runs have the same ones, so that a batch can hold them once. */
export function sharedBy(runs: readonly Run[], part: 'resource' | 'scope'): HeaderMap | undefined {
  const [first, ...others] = new Set(runs.map((run) => run[part]));
  const isSame = (other: HeaderMap): boolean =>
    other.size === first.size && [...other].every(([name, value]) => first.get(name) === value);
  return others.every(isSame) ? first : undefined;
}
