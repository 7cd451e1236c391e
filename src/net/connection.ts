// The client's end of a TCP connection, for every protocol that is not HTTP.
import { connect, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { ConnectionOptions } from 'node:tls';
import { stallAwareTimeout } from '../../native-free/async/stall-aware-timeout.ts';
import { totalBytes } from '../../native-free/bytes/index.ts';
import { Queue } from '../../native-free/collections/queue.ts';
import { SOCKET_OPTIONS } from './listener.ts';
import { secured } from './tls/connect.ts';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

export interface Dialling {
  readonly tls?: ConnectionOptions | undefined;
  /** Wrap the stream, as compression does: below TLS, and above it. */
  readonly below?: ((stream: Duplex) => Duplex) | undefined;
  readonly above?: ((stream: Duplex) => Duplex) | undefined;
  /** Ends the connection with its reason. */
  readonly signal?: AbortSignal;
  /** How long the other side may say nothing. */
  readonly silenceMs?: number;
  onOpen?(): void;
  /** Takes the place of `read`. The chunk is valid during the call only, and an exception ends the connection. */
  onData?(chunk: Buffer): void;
  onFailure?(error: Error): void;
}

/** The other side has ended the connection without an error. */
export const HUNG_UP = 'ERR_MILLRACE_HUNG_UP';
/** All of a thread's plain connections read into this, where Node would allocate for each 64 KiB. */
const READ_BUFFER = Buffer.allocUnsafeSlow(256 << 10);

/** For a library that wants the socket itself. */
export function dial({ host, port }: Endpoint, tls: ConnectionOptions | undefined): Socket {
  const plain = connect({ ...SOCKET_OPTIONS, host, port });
  return tls ? secured(plain, host, tls) : plain;
}

/** Joins the writes of one turn of the event loop into one system call. */
export function corkForTurn(stream: Duplex): void {
  if (stream.writableCorked > 0) return;
  stream.cork();
  process.nextTick(() => stream.uncork());
}

/** The parts after their length in four bytes, as `readFrame` takes them. */
export function withLength(parts: readonly Uint8Array[]): Uint8Array[] {
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(totalBytes(parts));
  return [length, ...parts];
}

/** The first failure ends it, and is the cause that every later call gives. */
export class Connection {
  failure: Error | undefined;
  readonly socket: Socket;
  readonly #stream: Duplex;
  readonly #dialling: Dialling;
  readonly #unread = new Queue<{ bytes: Buffer }>();
  #reading: { frame: Buffer; filled: number; resolve(frame: Buffer): void; reject(error: Error): void } | undefined;
  #cancelDeadline: (() => void) | undefined;

  constructor({ host, port }: Endpoint, dialling: Dialling = {}) {
    const { tls, below, above, signal, onOpen } = dialling;
    const callback = (size: number): boolean => {
      this.#receive(READ_BUFFER.subarray(0, size));
      return true;
    };
    const onread = tls || below || above ? undefined : { buffer: READ_BUFFER, callback };
    this.socket = connect({ ...SOCKET_OPTIONS, host, port, onread });
    const carrier = below?.(this.socket) ?? this.socket;
    const secure = tls && secured(carrier, host, tls);
    this.#stream = above?.(secure ?? carrier) ?? secure ?? carrier;
    this.#dialling = dialling;
    for (const stream of new Set([this.socket, carrier, secure, this.#stream])) stream?.on('error', this.fail);
    if (onOpen) (secure ?? this.socket).on(secure ? 'secureConnect' : 'connect', onOpen);
    const hangUp = (): void => this.fail(Object.assign(new Error('the connection was closed'), { code: HUNG_UP }));
    this.#stream.on('data', this.#receive.bind(this)).on('end', hangUp).on('close', hangUp);
    const abort = (): void => this.fail(signal?.reason);
    signal?.addEventListener('abort', abort);
    this.socket.on('close', () => signal?.removeEventListener('abort', abort));
    if (signal?.aborted) abort();
    this.#allowSilence();
  }

  /** The bytes must stay as they are until they are answered. */
  send(...parts: readonly Uint8Array[]): void {
    if (this.failure) return;
    corkForTurn(this.#stream);
    for (const part of parts) this.#stream.write(part);
  }

  /** The next bytes, in memory of their own. One reader at a time; what came before a failure can still be read. */
  read(length: number): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      this.#reading = { frame: Buffer.allocUnsafe(length), filled: 0, resolve, reject };
      if (length === 0) this.#fill(READ_BUFFER);
      for (let next = this.#unread.peek(); next && this.#reading; next = this.#unread.peek()) {
        next.bytes = this.#fill(next.bytes);
        if (next.bytes.length === 0) this.#unread.shift();
      }
      if (this.failure) reject(this.failure);
    });
  }

  /** A message that follows its length in four bytes. `check` throws for a length that the protocol cannot mean. */
  async readFrame(check: (length: number) => void): Promise<Buffer> {
    const length = (await this.read(4)).readInt32BE();
    check(length);
    return this.read(length);
  }

  /** Fails the connection with this message unless the deadline is set anew, or cleared, within `ms`. */
  setDeadline(ms: number, message: string): void {
    this.clearDeadline();
    if (!this.failure) this.#cancelDeadline = stallAwareTimeout(ms, () => this.fail(new Error(message)));
  }

  clearDeadline(): void {
    this.#cancelDeadline?.();
  }

  readonly fail = (error: Error): void => {
    if (this.failure) return;
    this.close(error);
    this.#dialling.onFailure?.(error);
  };

  /** Like `fail`, but `onFailure` is not called. */
  close(cause?: Error): void {
    this.failure ??= cause ?? new Error('the connection was closed');
    this.clearDeadline();
    // A last word, such as a goodbye, still leaves.
    this.#stream.uncork();
    this.#stream.destroy();
    this.socket.destroy();
    this.#reading?.reject(this.failure);
  }

  #allowSilence(): void {
    const { silenceMs } = this.#dialling;
    if (silenceMs) this.setDeadline(silenceMs, `no answer for ${silenceMs} ms`);
  }

  #receive(chunk: Buffer): void {
    if (this.failure) return;
    this.#allowSilence();
    try {
      this.#dialling.onData?.(chunk);
      const rest = this.#dialling.onData ? undefined : this.#fill(chunk);
      if (rest?.length) this.#unread.push({ bytes: Buffer.from(rest) });
    } catch (error) {
      this.fail(error as Error);
    }
  }

  /** Gives the reader what it lacks, and returns the rest. */
  #fill(bytes: Buffer): Buffer {
    const reading = this.#reading;
    if (!reading) return bytes;
    const copied = bytes.copy(reading.frame, reading.filled);
    reading.filled += copied;
    if (reading.filled === reading.frame.length) {
      this.#reading = undefined;
      reading.resolve(reading.frame);
    }
    return bytes.subarray(copied);
  }
}
