// Carries a channel's events over to the rings that its edited settings need.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { NO_BYTES } from '../../native-free/bytes.ts';
import { collectGarbageSoon } from '../../native-free/collect-garbage.ts';
import { type Claim, Consumer } from '../../native-free/ring/consumer.ts';
import { MAX_LIMIT, PAGE_BYTES, type RingMemory } from '../../native-free/ring/layout.ts';
import { Ring } from '../../native-free/ring/ring.ts';
import { TrackingProducer } from '../../native-free/ring/tracking-producer.ts';
import type { ChannelNode } from '../config/topology.ts';
import { pack, unpack } from '../event/pack.ts';
import { BatchRecord, ClaimReader, publishWhenRoom, REPLAYABLE } from './batch-ring.ts';
import type { PutNote } from './channel-writer.ts';
import { LiveChannel } from './live-channel.ts';

const STEP_BYTES = 8 << 20;

/** A view of a ring in which only its memory limits what can be put. */
export function unlimited(memory: RingMemory): RingMemory {
  return { ...memory, capacity: Number.MAX_SAFE_INTEGER, weightLimit: Number.MAX_SAFE_INTEGER };
}

/** New rings with room for all that `old` can hold. To sources they are full until `moveBacklog` has ended. */
export function successorOf(old: LiveChannel, node: ChannelNode): LiveChannel {
  const { memory, units, pool } = old.puts;
  const weightLimit = Math.max(memory.weightLimit, pool.pagesHeld * PAGE_BYTES);
  const room = { capacity: Math.max(memory.capacity, units), weightLimit };
  const successor = new LiveChannel(node, room);
  successor.puts.setStoreState(Math.min(node.limits.capacity, MAX_LIMIT), false);
  return successor;
}

/** A record that its source waits for must stay one, or a spillable store would call it safe while it is in memory. */
function movedNote(note: Buffer, from: ChannelNode, to: ChannelNode): Uint8Array {
  if (from.stored === to.stored && (!to.stored || from.spec.type === to.spec.type)) return note;
  const hasCursor = from.stored ? typeof unpack<PutNote>(note)[1] === 'string' : note.equals(REPLAYABLE);
  if (to.stored) return pack((hasCursor ? ['', '', null] : ['']) satisfies PutNote);
  return hasCursor ? REPLAYABLE : NO_BYTES;
}

/**
 * Nothing else may use the old rings by now. Their records are committed only as the copies are done, so a source
 * that waits for them still learns when its events are safe.
 */
export async function moveBacklog(old: LiveChannel, successor: LiveChannel): Promise<void> {
  const consumer = new Consumer(old.puts);
  const producer = new TrackingProducer(new Ring(unlimited(successor.link.puts)));
  const reader = new ClaimReader();
  const take = (): Claim[] => consumer.take(Number.POSITIVE_INFINITY, STEP_BYTES);
  let done: Promise<void> = Promise.resolve();
  for (let claims = take(); claims.length > 0; claims = take()) {
    for (const claim of claims) {
      const sequence = await publishWhenRoom(
        producer,
        new BatchRecord(reader.read(claim), movedNote(claim.record.note, old.link.node, successor.link.node)),
      );
      done = producer.whenDone(sequence as number).then(() => consumer.commit([claim]));
    }
    await nextTurn();
  }
  successor.puts.setStoreState(0, false);
  void done.then(() => {
    producer.close();
    successor.sweep();
    collectGarbageSoon();
  });
}
