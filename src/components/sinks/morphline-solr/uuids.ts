import { createHash, randomUUID } from 'node:crypto';

/** Makes the UUIDs for one event's documents. An event with an id gets the same series each time; others get random ones. */
export function uuidsFor(eventId: string | undefined): () => string {
  if (eventId === undefined) return randomUUID;
  let serial = 0;
  return () => {
    const hex = createHash('sha256').update(`${eventId} ${serial++}`).digest('hex');
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
  };
}
