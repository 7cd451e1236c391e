// One accepted socket: reads while there is room, answers in order, and closes without losing an answer.
import type { Socket } from 'node:net';
import { stallAwareTimeout } from '../../native-free/async/stall-aware-timeout.ts';
import { Queue } from '../../native-free/collections/queue.ts';
import type { SourceContext } from '../contracts/source.ts';
import { messageOf } from '../errors.ts';
import type { BufferBudget } from './buffer-budget.ts';
import { corkForTurn } from './connection.ts';
import { noteRefusal, plainAddress } from './listener.ts';

/** Undefined sends nothing. */
export type Reply = Uint8Array | string | undefined;

/** A protocol's side of one connection. An exception from it refuses the connection, with its message as the reason. */
export interface Conversation {
  /** The chunk is its to keep, unless `borrowsChunks` is set. If a promise is returned, the next chunk waits for it. */
  receive(chunk: Buffer): void | Promise<void>;
  /** Called once, when no more will be received; `hasFinished` if the sender closed in order. It may still answer. */
  end?(hasFinished: boolean): void | Promise<void>;
  /** The size of the unfinished request, which counts towards `max-buffered-bytes`. */
  readonly heldBytes: number;
}

/** What a conversation can do with its connection. */
export interface Connection {
  readonly remoteAddress: string;
  readonly localPort: number;
  /**
   * Replies are sent in the order of these calls. Pass every promise of `output` through here, even if there is
   * nothing to say: that is how reading slows down and how a stop knows what to wait for. A rejection closes the
   * connection after the replies before it.
   */
  answer(reply: Reply | Promise<Reply> | Promise<void>): void;
  /** Logs and counts the reason, reads no more, and closes after the replies so far. */
  refuse(reason: string): void;
}

/** What the connections of one server share. */
export interface ServerState {
  readonly context: SourceContext;
  readonly budget: BufferBudget;
  readonly idleMs: number;
  readonly oneWay: boolean;
  /** Those that wait for the events of others to enter the channel. */
  readonly crowdedOut: Set<TcpConnection>;
}

const MAX_UNANSWERED = 256;
/** With this much waiting for the channel, a connection waits for its own share; with that much, for anyone's. */
const BUSY_BYTES = 1 << 20;
const CROWDED_BYTES = 32 << 20;
/** Closing a socket with unread bytes resets it, which can destroy replies. So it is read until it falls silent. */
const SILENCE_MS = 300;
const LINGER_MS = 2000;
/** More than the socket buffers of both ends hold. A full channel may take longer than `LINGER_MS` to admit that. */
const IN_TRANSIT_BYTES = 16 << 20;

export class TcpConnection implements Connection {
  readonly remoteAddress: string;
  readonly localPort: number;
  /** Resolves when the socket is closed and everything that it brought is settled. */
  readonly closed: Promise<unknown>;
  readonly #replies = new Queue<{ isReady: boolean; failed: boolean; reply: Reply }>();
  #conversation: Conversation | undefined;
  /** Set while the conversation is busy with a chunk, or is being created. */
  #working: Promise<void> | undefined;
  #state: 'reading' | 'ending' | 'ended' = 'reading';
  #onSettled: () => void = () => {};
  #isLingering = false;

  constructor(
    private readonly socket: Socket,
    private readonly shared: ServerState,
    greet: (connection: Connection) => Conversation | Promise<Conversation>,
  ) {
    this.remoteAddress = plainAddress(socket.remoteAddress);
    this.localPort = socket.localPort ?? 0;
    this.closed = Promise.all([
      new Promise((resolve) => socket.on('close', resolve)),
      new Promise<void>((resolve) => {
        this.#onSettled = resolve;
      }),
    ]);
    socket.on('data', (chunk: Buffer) => this.#receive(chunk));
    socket.on('drain', () => this.regulate());
    socket.on('timeout', () => this.#onTimeout());
    socket.on('end', () => this.#endInput());
    socket.on('close', () => this.#endInput());
    socket.on('error', (error) => shared.context.log.debug(`Lost ${this.remoteAddress}: ${messageOf(error)}`));
    socket.setTimeout(shared.idleMs);
    this.#work(async () => {
      this.#conversation = await greet(this);
    });
  }

  answer(reply: Reply | Promise<Reply> | Promise<void>): void {
    const slot = { isReady: false, failed: false, reply: undefined as Reply };
    const settle = (value: unknown): void => {
      slot.isReady = true;
      slot.reply = value as Reply;
      this.#sendReplies();
    };
    this.#replies.push(slot);
    if (!(reply instanceof Promise)) settle(reply);
    else {
      reply.then(settle, (error) => {
        slot.failed = true;
        this.refuse(messageOf(error));
        settle(undefined);
      });
    }
  }

  refuse(reason: string): void {
    if (this.#state === 'reading') noteRefusal(this.shared.context, this.remoteAddress, reason);
    this.#endInput();
  }

  /** A sender that hears no answers takes what it has sent for delivered, so that is still read. */
  stop(): void {
    if (this.shared.oneWay) this.#linger();
    else this.#endInput();
  }

  /** Pauses or resumes reading. */
  regulate(): void {
    const { context, crowdedOut } = this.shared;
    const { waitingBytes } = context.output;
    const unanswered = this.#replies.length;
    const isCrowded = waitingBytes > CROWDED_BYTES || context.output.isCrowded;
    const mustWait =
      this.#working !== undefined ||
      isCrowded ||
      unanswered >= (waitingBytes > BUSY_BYTES ? 1 : MAX_UNANSWERED) ||
      this.socket.writableNeedDrain;
    if (isCrowded && this.#state === 'reading') crowdedOut.add(this);
    if (mustWait && this.#state === 'reading') this.socket.pause();
    else if (this.socket.isPaused()) this.socket.resume();
  }

  #receive(chunk: Buffer): void {
    if (this.#state === 'reading') this.#work(() => this.#conversation?.receive(chunk));
  }

  #work(step: () => void | Promise<void>): void {
    const fail = (error: unknown): void => this.refuse(messageOf(error));
    try {
      this.#working = step()
        ?.catch(fail)
        .then(() => this.#work(() => {}));
    } catch (error) {
      fail(error);
    }
    if (this.#state === 'reading') this.shared.budget.hold(this, this.#conversation?.heldBytes ?? 0);
    this.regulate();
  }

  #sendReplies(): void {
    const socket = this.socket;
    for (let slot = this.#replies.peek(); slot?.isReady; slot = this.#replies.peek()) {
      this.#replies.shift();
      if (slot.failed) socket.end();
      if (!slot.reply?.length || !socket.writable) continue;
      // The replies that one commit releases leave in one write.
      corkForTurn(socket);
      socket.write(slot.reply);
    }
    const { context, crowdedOut } = this.shared;
    if (crowdedOut.size > 0 && context.output.waitingBytes <= CROWDED_BYTES && !context.output.isCrowded) {
      for (const other of crowdedOut) other.regulate();
      crowdedOut.clear();
    }
    this.regulate();
    if (this.#state !== 'ended' || this.#replies.length > 0) return;
    this.#onSettled();
    this.#linger();
  }

  #endInput(): void {
    if (this.#state !== 'reading') return;
    this.#state = 'ending';
    this.shared.budget.hold(this, 0);
    this.shared.crowdedOut.delete(this);
    // The conversation may be the caller, and must finish its chunk first.
    void Promise.resolve()
      .then(() => this.#working)
      .then(() => this.#conversation?.end?.(this.socket.readableEnded))
      .catch((error) => noteRefusal(this.shared.context, this.remoteAddress, messageOf(error)))
      .then(() => {
        this.#conversation = undefined;
        this.#state = 'ended';
        this.#sendReplies();
      });
  }

  /** True while it is the agent, not the sender, that keeps the connection quiet. */
  get #isHeldUp(): boolean {
    return this.#replies.length > 0 || this.#working !== undefined || this.shared.crowdedOut.has(this);
  }

  /** After a stall of this thread, timers fire before sockets are read. So the socket gets one more turn. */
  #onTimeout(): void {
    const socket = this.socket;
    const { bytesRead } = socket;
    const wasHeldUp = this.#isHeldUp || (this.#isLingering && socket.writableLength > 0);
    setImmediate(() => {
      if (wasHeldUp || socket.bytesRead > bytesRead) socket.setTimeout(socket.timeout ?? 0);
      else if (this.#isLingering) socket.destroy();
      else if (this.shared.oneWay && !socket.writableEnded) {
        // A sender that never looks would lose its next message, so it has one more idle period to send or to leave.
        socket.end().setTimeout(this.shared.idleMs);
      } else this.#endInput();
    });
  }

  #linger(): void {
    const socket = this.socket;
    if (this.#isLingering || socket.destroyed) return;
    this.#isLingering = true;
    const lastByte = socket.bytesRead + IN_TRANSIT_BYTES;
    const expire = (): void => {
      if (this.#isHeldUp && socket.bytesRead < lastByte) cancel = stallAwareTimeout(LINGER_MS, expire);
      else socket.destroy();
    };
    let cancel = stallAwareTimeout(LINGER_MS, expire);
    socket.on('close', () => cancel());
    socket.end().setTimeout(SILENCE_MS);
  }
}
