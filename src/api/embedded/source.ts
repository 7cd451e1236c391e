// The source behind EmbeddedAgent.put. It is not in the catalogue: no config can use it by itself.
import { BroadcastChannel } from 'node:worker_threads';
import { setting } from '../../config/settings.ts';
import { ChannelFullError, defineSource } from '../../contracts/source.ts';
import { messageOf } from '../../errors.ts';
import { decodeBatch } from '../../event/index.ts';

/** Puts with consecutive ids, and their events in one batch. */
export interface PutRequest {
  readonly firstId: number;
  readonly counts: readonly number[];
  readonly encoded: Uint8Array;
}

/** 'listening' is sent at each start; requests from before it get no answer. */
export type PutAnswer =
  'listening' | { readonly firstId: number; readonly puts: number; readonly error?: string; readonly isFull?: boolean };

export default defineSource({
  type: 'embedded',
  summary: 'Takes events from the program that hosts the agent.',
  settings: { address: setting.string('address', { doc: 'The name of a BroadcastChannel.' }) },
  create({ address }, { output }) {
    const messages = new BroadcastChannel(address);
    let isOpen = true;
    const answer = (message: PutAnswer): unknown => isOpen && messages.postMessage(message);
    const answerFor = (firstId: number, puts: number, offer: Promise<void>): unknown =>
      offer.then(
        () => answer({ firstId, puts }),
        (error) => answer({ firstId, puts, error: messageOf(error), isFull: error instanceof ChannelFullError }),
      );
    messages.onmessage = (message) => {
      const { firstId, counts, encoded } = (message as { data: PutRequest }).data;
      const events = decodeBatch(Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length));
      const together = output.offerTogether(events, counts);
      if (together) return answerFor(firstId, counts.length, together);
      let to = 0;
      for (const [index, count] of counts.entries()) {
        to += count;
        answerFor(firstId + index, 1, output.offer(events.slice(to - count, to)));
      }
    };
    answer('listening');
    return {
      close() {
        isOpen = false;
        messages.close();
      },
    };
  },
});
