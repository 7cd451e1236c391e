import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import { ByteWriter } from '../../../native-free/byte-writer.ts';
import { ChannelFullError, type Source, type SourceContext } from '../../component/source.ts';
import type { Values } from '../../config/definition.ts';
import { messageOf } from '../../errors.ts';
import { BatchBuilder } from '../../event/builder.ts';
import { BufferBudget, type Holder } from '../../protocols/buffer-budget.ts';
import { LimitError } from '../../protocols/event-collector.ts';
import { listen, noteRefusal, SOCKET_OPTIONS } from '../../protocols/listener.ts';
import { LEGACY_PROTOCOL } from '../../protocols/rpc/avro-protocols.ts';
import { AvroResponder } from '../../protocols/rpc/avro-responder.ts';
import { addLegacyEvent, type LegacyEvent } from '../../protocols/rpc/legacy-event.ts';
import type { legacyListenerSettings } from '../../protocols/rpc/settings.ts';
import { respond } from './calls.ts';

async function readBody(request: IncomingMessage, maxBytes: number, budget: BufferBudget): Promise<Buffer> {
  const holder: Holder = { refuse: (reason) => request.destroy(new Error(reason)) };
  const body = new ByteWriter(0);
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      if (body.length + chunk.length > maxBytes)
        throw new LimitError(`the request exceeds max-request-bytes (${maxBytes})`);
      body.bytes(chunk);
      budget.hold(holder, body.length);
    }
    return body.view();
  } finally {
    budget.hold(holder, 0);
  }
}

export async function serveLegacyAvro(
  { bind, port, limits, maxRequestBytes }: Values<typeof legacyListenerSettings>,
  context: SourceContext,
): Promise<Source> {
  const { output, stopping } = context;
  const responder = new AvroResponder(LEGACY_PROTOCOL);
  const budget = new BufferBudget(limits.maxBufferedBytes);
  const builder = new BatchBuilder();
  /** The responses that a stop must wait for. */
  const owed = new Set<ServerResponse>();

  async function accept(event: LegacyEvent): Promise<void> {
    if (stopping.aborted) throw new ChannelFullError('the source is stopping');
    if (output.waitingBytes > limits.maxBufferedBytes) throw new ChannelFullError('the channel is full');
    addLegacyEvent(builder, event);
    return output.offer(builder.finish());
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { remoteAddress } = request.socket;
    try {
      const body = await readBody(request, maxRequestBytes, budget);
      if (!response.closed) owed.add(response.on('close', () => owed.delete(response)));
      const reply = await respond(body, responder, accept);
      response.writeHead(200, { 'Content-Type': 'avro/binary', 'Content-Length': reply.length }).end(reply);
    } catch (error) {
      noteRefusal(context, remoteAddress, `${messageOf(error)}.`);
      request.resume();
      response
        .writeHead(error instanceof LimitError ? 413 : 400, { 'Content-Type': 'text/plain' })
        .end(`${messageOf(error)}\n`);
    }
  }

  const idleMs = limits.idleSeconds * 1000;
  const server = createServer({ ...SOCKET_OPTIONS, keepAliveTimeout: idleMs }, serve).setTimeout(idleMs);
  const listener = await listen(server, { bind, port, limits }, context);
  return {
    async stop() {
      listener.close();
      await Promise.allSettled([...owed].map((response) => finished(response)));
      listener.destroyConnections();
    },
  };
}
