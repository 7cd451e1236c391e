// HBase RPC, as servers speak it from 0.96 on. Calls overlap and are answered in any order.
import { stallAwareTimeout } from '../../../native-free/async/stall-aware-timeout.ts';
import { ByteReader, ByteWriter, writeInt32, writeVarint } from '../../../native-free/bytes/index.ts';
import { messageOf } from '../../errors.ts';
import { Connection, type Endpoint, withLength } from '../../net/connection.ts';
import type { SecurityLayer } from '../../net/sasl/protection.ts';
import { CODEC } from './cells.ts';
import { checkLength, RemoteError, UnavailableError } from './errors.ts';
import { logIn, type Security } from './login.ts';
import { decode, encode } from './messages.ts';

const GREETINGS = { simple: Buffer.from('HBas\x00\x50', 'latin1'), kerberos: Buffer.from('HBas\x00\x51', 'latin1') };
const CONNECT_TIMEOUT_MS = 10_000;
const MAX_CALL_ID = 2 ** 31 - 1;

export interface Call {
  readonly method: 'Multi' | 'Mutate' | 'Scan';
  readonly request: Uint8Array;
  readonly cells?: Uint8Array;
  readonly priority?: number;
}

export interface Answer {
  readonly response: Buffer;
  readonly cells: Buffer;
}

export interface ConnectionSettings {
  readonly user: string;
  readonly security: Security | undefined;
  readonly timeoutMs: number;
}

export class RpcConnection {
  readonly #wire: Connection;
  readonly #timeoutMs: number;
  readonly #pending = new Map<number, { resolve(answer: Answer): void; reject(error: unknown): void }>();
  /** The frames that wait for the login. */
  #held: Buffer[] | undefined = [];
  #layer: SecurityLayer | undefined;
  #lastId = 0;

  constructor(endpoint: Endpoint, { user, security, timeoutMs }: ConnectionSettings, onFailure: () => void) {
    const wire: Connection = new Connection(endpoint, { onOpen: () => wire.clearDeadline() });
    wire.setDeadline(CONNECT_TIMEOUT_MS, `no connection within ${CONNECT_TIMEOUT_MS} ms`);
    this.#wire = wire;
    this.#timeoutMs = timeoutMs;
    wire.send(security ? GREETINGS.kerberos : GREETINGS.simple);
    const header = { user: security ? undefined : { effectiveUser: user }, service: 'ClientService', codec: CODEC };
    this.#send([], encode('ConnectionHeader', header));
    this.#run(endpoint.host, security).catch((cause) => {
      // A login that is refused would be refused again in a moment.
      const isRefused = this.#held !== undefined && !wire.failure;
      wire.fail(cause);
      // Servers close idle connections.
      if (this.#pending.size > 0) onFailure();
      const message = `The region server ${endpoint.host}:${endpoint.port} failed: ${messageOf(cause)}`;
      const error = cause instanceof RemoteError ? cause : new (isRefused ? Error : UnavailableError)(message);
      for (const { reject } of this.#pending.values()) reject(error);
    });
  }

  get hasFailed(): boolean {
    return this.#wire.failure !== undefined;
  }

  /** The call's bytes are copied at once. One that times out takes the connection with it. */
  call({ method, request, cells, priority }: Call): Promise<Answer> {
    const timeoutMs = this.#timeoutMs;
    const callId = (this.#lastId % MAX_CALL_ID) + 1;
    this.#lastId = callId;
    const cancel = stallAwareTimeout(timeoutMs, () => this.#wire.fail(new Error(`no answer for ${timeoutMs} ms`)));
    return new Promise<Answer>((resolve, reject) => {
      this.#pending.set(callId, { resolve, reject });
      const header = {
        callId,
        method,
        hasRequest: true,
        cells: cells && { length: cells.length },
        priority,
        timeoutMs,
      };
      this.#send([encode('RequestHeader', header), request], cells);
    }).finally(() => {
      cancel();
      this.#pending.delete(callId);
    });
  }

  close(): void {
    this.#wire.close();
  }

  #send(messages: readonly Uint8Array[], tail: Uint8Array = new Uint8Array()): void {
    const out = new ByteWriter(messages.reduce((size, { length }) => size + length + 8, 4 + tail.length));
    writeInt32(out, 0);
    for (const message of messages) {
      writeVarint(out, message.length);
      out.bytes(message);
    }
    out.bytes(tail);
    out.buffer.writeInt32BE(out.length - 4);
    this.#sendFrame(out.view());
  }

  #sendFrame(frame: Buffer): void {
    if (this.#held) this.#held.push(frame);
    else if (this.#layer) this.#wire.send(...withLength([this.#layer.wrap([frame])]));
    else this.#wire.send(frame);
  }

  async #run(host: string, security: Security | undefined): Promise<never> {
    this.#layer = security && (await logIn(this.#wire, host, security));
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const frame of held) this.#sendFrame(frame);
    for (;;) {
      const bytes = await this.#wire.readFrame(checkLength);
      // A token holds one frame, with its length.
      const frame = this.#layer ? new ByteReader(this.#layer.unwrap(bytes), 4) : new ByteReader(bytes);
      const { callId, exception } = decode('ResponseHeader', frame.take(frame.varint()));
      const caller = this.#pending.get(callId);
      // An exception that answers no call is about the connection.
      if (exception && !caller) throw new RemoteError(exception);
      if (exception) caller?.reject(new RemoteError(exception));
      else caller?.resolve({ response: frame.take(frame.varint()), cells: frame.take(frame.end - frame.at) });
    }
  }
}
