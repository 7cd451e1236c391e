import { Consumer } from '../../native-free/ring/consumer.ts';
import type { Topology } from '../config/topology.ts';
import type { Log } from '../observe/log.ts';
import { ClaimReader, REPLAYABLE } from './batch-ring.ts';
import { DeadLetterFiles } from './dead-letters.ts';
import type { LiveChannel } from './live-channel.ts';

const TAKE_EVENTS = 50_000;
const TAKE_BYTES = 8 << 20;

/** Says what a memory channel still holds at the end, and keeps the events that no source can read again. */
export function saveLeftovers({ link: { node }, puts }: LiveChannel, { launch, settings }: Topology, log: Log): void {
  log.warn(`${puts.occupancy} events were left in the channel ${node.name}.`);
  const files = new DeadLetterFiles(settings.deadLetterDir, launch.agentName, node.name);
  const consumer = new Consumer(puts);
  const reader = new ClaimReader();
  let saved = 0;
  let replayable = 0;
  for (
    let claims = consumer.take(TAKE_EVENTS, TAKE_BYTES);
    claims.length > 0;
    claims = consumer.take(TAKE_EVENTS, TAKE_BYTES)
  ) {
    const events = claims.flatMap((claim) => {
      if (claim.record.note.length === 0) return [...reader.read(claim)];
      if (claim.record.note.equals(REPLAYABLE)) replayable += claim.to - claim.from;
      return [];
    });
    if (events.length > 0) files.write(events.map((event) => ({ event, reason: 'left in the channel at shutdown' })));
    saved += events.length;
    consumer.commit(claims);
  }
  if (replayable > 0) log.warn(`${replayable} of them will be read again from their source at the next start.`);
  if (saved > 0) log.warn(`${saved} of them are kept in ${files.directory}.`);
}
