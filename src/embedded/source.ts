// The source behind EmbeddedAgent.put. It is not in the catalogue: no config can use it by itself.
import { BroadcastChannel } from 'node:worker_threads';
import { ChannelFullError, defineSource } from '../component/source.ts';
import { setting } from '../config/settings.ts';
import { messageOf } from '../errors.ts';
import { decodeBatch } from '../event/encoding.ts';

export interface PutRequest {
  readonly id: number;
  readonly encoded: Uint8Array;
}

/** 'listening' is sent at each start; requests from before it get no answer. */
export type PutAnswer = 'listening' | { readonly id: number; readonly error?: string; readonly isFull?: boolean };

export default defineSource({
  type: 'embedded',
  summary: 'Takes events from the program that hosts the agent.',
  settings: { address: setting.string('address', { doc: 'The name of a BroadcastChannel.' }) },
  create({ address }, { output }) {
    const line = new BroadcastChannel(address);
    let isOpen = true;
    const answer = (message: PutAnswer): unknown => isOpen && line.postMessage(message);
    line.onmessage = async (message) => {
      const { id, encoded } = (message as { data: PutRequest }).data;
      try {
        await output.offer(decodeBatch(Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length)));
        answer({ id });
      } catch (error) {
        answer({ id, error: messageOf(error), isFull: error instanceof ChannelFullError });
      }
    };
    answer('listening');
    return {
      close() {
        isOpen = false;
        line.close();
      },
    };
  },
});
