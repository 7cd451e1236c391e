import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { LINE_FEED } from '../../native-free/bytes.ts';
import { defineSource, type SourceContext } from '../component/source.ts';
import { charsetSetting } from '../config/charset.ts';
import { setting } from '../config/settings.ts';
import { messageOf } from '../errors.ts';
import type { Batch } from '../event/batch.ts';
import { LineSplitter, MAX_LINE_BYTES } from '../event/lines.ts';
import { LineJoiner } from '../io/stream-lines.ts';
import { type Transcoder, transcodersFrom } from '../io/transcoder.ts';

/** One client's lines, on their way into the channels. */
class Conversation {
  readonly #joiner = new LineJoiner();
  readonly #splitter = new LineSplitter();
  readonly #maxChars: number;
  readonly #okReply: string;
  readonly #context: SourceContext;
  /** True from a refusal until the end of the line that was refused. */
  #discarding = false;

  constructor(maxChars: number, acknowledge: boolean, context: SourceContext) {
    this.#maxChars = maxChars;
    this.#okReply = acknowledge ? 'OK\n' : '';
    this.#context = context;
  }

  get unfinishedBytes(): number {
    return this.#joiner.unfinished.length;
  }

  /** Resolves to the reply, once the chunk's lines are accepted. */
  async receive(chunk: Buffer): Promise<string> {
    const start = this.#discarding ? chunk.indexOf(LINE_FEED) + 1 : 0;
    if (this.#discarding && start === 0) return '';
    const batch = this.#splitter.complete(this.#joiner.push(chunk.subarray(start)));
    const { offsets, count } = batch;
    let reply = '';
    let from = 0;
    for (let line = 0; line < count; line++) {
      if (offsets[line + 1] - offsets[line] <= this.#maxChars || !this.#isTooLong(batch.body(line))) continue;
      reply += (await this.#accept(batch.slice(from, line))) + this.#refuse();
      from = line + 1;
    }
    reply += await this.#accept(batch.slice(from));
    this.#discarding = this.#isTooLong(this.#joiner.unfinished);
    if (!this.#discarding) return reply;
    this.#joiner.take();
    return reply + this.#refuse();
  }

  #isTooLong(line: Buffer): boolean {
    return line.length >= this.#maxChars && line.toString().length >= this.#maxChars;
  }

  async #accept(batch: Batch): Promise<string> {
    if (batch.count > 0) await this.#context.output.send(batch);
    return this.#okReply.repeat(batch.count);
  }

  #refuse(): string {
    this.#context.meter.counter('OversizeEventCount').add();
    this.#context.log.sparingly('warn', 'long', `Refused a line of ${this.#maxChars} characters or more.`);
    return `FAILED: Event exceeds the maximum length (${this.#maxChars} chars, including newline)\n`;
  }
}

async function serve(
  socket: Socket,
  conversation: Conversation,
  transcode: Transcoder,
  { log }: SourceContext,
): Promise<void> {
  try {
    for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
      const reply = await conversation.receive(transcode(chunk));
      if (reply && !socket.write(reply)) await once(socket, 'drain');
    }
    if (conversation.unfinishedBytes > 0)
      log.sparingly('warn', 'partial', 'A client left in the middle of a line, which is dropped.');
    socket.end();
  } catch (error) {
    log.debug(`A connection ended: ${messageOf(error)}`);
    socket.destroy();
  }
}

export default defineSource({
  type: 'netcat',
  aliases: ['org.apache.flume.source.NetcatSource'],
  summary: 'Listens on a TCP port and makes an event of each line.',
  settings: {
    bind: setting.string('bind', { doc: 'The host name or address to listen on.' }),
    port: setting.port('port', { doc: 'The port.' }),
    maxChars: setting.int('max-line-length', {
      default: 65536,
      min: 1,
      max: MAX_LINE_BYTES,
      doc: 'Characters per line, with its line feed. A longer line is refused; the next is intact.',
    }),
    acknowledge: setting.boolean('ack-every-event', { default: true, doc: 'Answer each line with OK.' }),
    encoding: charsetSetting('encoding', { default: 'UTF-8', doc: 'What clients send; events are UTF-8.' }),
  },
  async create({ bind, port, maxChars, acknowledge, encoding }, context) {
    const transcoder = await transcodersFrom(encoding);
    const sockets = new Set<Socket>();
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      sockets.add(socket.on('close', () => sockets.delete(socket)).on('error', () => {}));
      void serve(socket, new Conversation(maxChars, acknowledge, context), transcoder(), context);
    });
    await once(server.listen(port, bind), 'listening');
    context.log.info(`Listening on ${bind}:${port}.`);
    return {
      stop() {
        server.close();
        for (const socket of sockets) socket.destroy();
      },
    };
  },
});
