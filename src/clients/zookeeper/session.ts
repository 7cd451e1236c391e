// A ZooKeeper session that only reads. It lasts as long as its connection; whoever needs more opens another.
import { ByteReader, ByteWriter, writeInt32 } from '../../../native-free/bytes/index.ts';
import { Queue } from '../../../native-free/collections/queue.ts';
import { messageOf } from '../../errors.ts';
import { Connection, type Endpoint, withLength } from '../../net/connection.ts';
import { type Ensemble, nodePath } from './ensemble.ts';

const CONNECT_TIMEOUT_MS = 5000;
const SESSION_TIMEOUT_MS = 15_000;
/** Sixteen times what a server stores by default. More means that something else is listening. */
const MAX_FRAME_BYTES = 16 << 20;
const PASSWORD_BYTES = 16;
const NOTIFICATION_ID = -1;
const PING_ID = -2;
const Operation = { exists: 3, getData: 4, getChildren: 8, sync: 9, ping: 11, close: -11 } as const;
const NO_NODE = -101;
const NOT_ALLOWED = -102;

function frameOf(...fields: readonly (number | boolean | Uint8Array)[]): Buffer {
  const out = new ByteWriter(256);
  for (const field of fields) {
    if (typeof field === 'boolean') out.byte(Number(field));
    else writeInt32(out, typeof field === 'number' ? field : field.length);
    if (typeof field === 'object') out.bytes(field);
  }
  return Buffer.concat(withLength([out.view()]));
}

function checkLength(length: number): void {
  if (length < 0 || length > MAX_FRAME_BYTES) throw new Error("the answer is not in ZooKeeper's protocol");
}

/** A node without data has the length -1. */
const readBytes = (reply: ByteReader): Buffer => reply.take(Math.max(0, reply.int32()));

export class Session {
  readonly #wire: Connection;
  readonly #root: string;
  /** A server answers in the order of the requests. */
  readonly #pending = new Queue<(reply: ByteReader | undefined) => void>();
  #nextId = 1;
  #onNews: (() => void) | undefined;

  /** Tries the servers in turn, from a random one on, so that many agents spread over them. */
  static async open({ servers, root }: Ensemble, signal?: AbortSignal): Promise<Session> {
    const first = Math.floor(Math.random() * servers.length);
    const causes: string[] = [];
    for (const server of [...servers.slice(first), ...servers.slice(0, first)]) {
      try {
        return await Session.#connect(server, root, signal);
      } catch (error) {
        causes.push(`${server.host}:${server.port}: ${messageOf(error)}`);
      }
    }
    throw new Error(`ZooKeeper cannot be reached (${causes.sort().join('; ')})`);
  }

  static async #connect(server: Endpoint, root: string, signal: AbortSignal | undefined): Promise<Session> {
    const wire = new Connection(server, { signal });
    try {
      wire.setDeadline(CONNECT_TIMEOUT_MS, `no answer for ${CONNECT_TIMEOUT_MS} ms`);
      // The version; the last change seen, in two halves; the timeout; no earlier session, in two halves; its password.
      wire.send(frameOf(0, 0, 0, SESSION_TIMEOUT_MS, 0, 0, Buffer.alloc(PASSWORD_BYTES)));
      const timeoutMs = (await wire.readFrame(checkLength)).readInt32BE(4);
      if (timeoutMs <= 0) throw new Error('it grants no session');
      return new Session(wire, root, timeoutMs);
    } catch (error) {
      wire.close();
      throw error;
    }
  }

  private constructor(wire: Connection, root: string, timeoutMs: number) {
    this.#wire = wire;
    this.#root = root;
    const pings = setInterval(() => wire.send(frameOf(PING_ID, Operation.ping)), timeoutMs / 3);
    this.#receive(timeoutMs).catch((error) => {
      clearInterval(pings);
      wire.fail(error);
      while (this.#pending.peek()) this.#pending.shift()?.(undefined);
      this.#onNews?.();
    });
  }

  /** Undefined if there is no such node. */
  async data(path: string): Promise<Buffer | undefined> {
    const reply = await this.#ask(Operation.getData, path, false);
    return reply && readBytes(reply);
  }

  /** Their names; none if there is no such node. */
  async children(path: string): Promise<string[]> {
    const reply = await this.#ask(Operation.getChildren, path, false);
    const names: string[] = [];
    for (let left = reply?.int32() ?? 0; reply && left > 0; left--) names.push(readBytes(reply).toString());
    return names;
  }

  /** Has this server catch up with its leader, so that what is read next is not older than what another has told. */
  async catchUp(): Promise<void> {
    await this.#ask(Operation.sync, '/');
  }

  /** Calls `onNews` when the node is next created, changed or deleted, or when the session ends. */
  async watch(path: string, onNews: () => void): Promise<void> {
    this.#onNews = onNews;
    await this.#ask(Operation.exists, path, true);
  }

  close(): void {
    this.#wire.send(frameOf(this.#nextId++, Operation.close));
    this.#wire.close();
  }

  async #ask(operation: number, path: string, ...more: boolean[]): Promise<ByteReader | undefined> {
    const wire = this.#wire;
    const fullPath = nodePath(this.#root, path) || '/';
    wire.send(frameOf(this.#nextId++, operation, Buffer.from(fullPath), ...more));
    const reply =
      !wire.failure && (await new Promise<ByteReader | undefined>((resolve) => this.#pending.push(resolve)));
    if (!reply) throw new Error(`The connection to ZooKeeper is lost: ${messageOf(wire.failure)}`);
    const code = reply.int32();
    if (code === 0) return reply;
    if (code === NO_NODE) return undefined;
    const cause = code === NOT_ALLOWED ? 'its ACL does not let everyone read it' : `error ${code}`;
    throw new Error(`ZooKeeper refuses to show ${fullPath}: ${cause}`);
  }

  async #receive(timeoutMs: number): Promise<never> {
    for (;;) {
      this.#wire.setDeadline(timeoutMs, `no answer for ${timeoutMs} ms`);
      const reply = new ByteReader(await this.#wire.readFrame(checkLength));
      const id = reply.int32();
      // The number of the server's last change.
      reply.skip(8);
      if (id === NOTIFICATION_ID) this.#onNews?.();
      else if (id !== PING_ID) this.#pending.shift()?.(reply);
    }
  }
}

/** For a few questions: no connection is kept between them. */
export async function askZooKeeper<T>(
  ensemble: Ensemble,
  ask: (session: Session) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const session = await Session.open(ensemble, signal);
  try {
    return await ask(session);
  } finally {
    session.close();
  }
}
