// Requests to one source, in order. Several are in flight if the source grants an ordered connection, else one.

import { stallAwareTimeout } from '../../../native-free/async/stall-aware-timeout.ts';
import type { ByteWriter } from '../../../native-free/bytes/index.ts';
import { Queue } from '../../../native-free/collections/queue.ts';
import { halvesOf } from '../../../native-free/collections/spans.ts';
import { leaseWriter } from '../../../native-free/kernels/workspace.ts';
import type { Take } from '../../contracts/take.ts';
import { codeOf, messageOf } from '../../errors.ts';
import type { Frame } from '../../formats/flume-rpc/frames.ts';
import { formatOrigin } from '../../formats/flume-rpc/origin.ts';
import { type Call, describe, spansOfCall } from './call.ts';
import type { Destination } from './destination.ts';
import { Link, type LinkListener } from './link.ts';
import { MISMATCH_HINT, REFUSED_FOR_GOOD } from './protocol.ts';

/** A take grows by whole puts, of up to 2 MiB. Any room in the window admits another, to travel while one is stored. */
const REQUEST_BYTES = { ahead: 128 << 10, alone: 4 << 20 };
const MAX_BYTES_IN_FLIGHT = 2 << 20;
const MAX_SPARE_BYTES = 8 << 20;
const LAYERING_ERRORS = /^(ECONNRESET|Z_|ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG))/;

/** Marks the failure of calls that may have been stored, by a source that would recognise them if they came again. */
export const IN_DOUBT = 'ERR_MILLRACE_IN_DOUBT';

export type ConnectionChange = 'created' | 'closed' | 'failed';

interface Flight {
  readonly call: Call;
  readonly serial: number;
  readonly bytes: ByteWriter;
}

export class Pipeline {
  #waiting = new Queue<Call>();
  #flights = new Queue<Flight>();
  #bytesInFlight = 0;
  /** A full window opens again when half of it is free, so that small requests travel in groups. */
  #isDraining = false;
  readonly #spares: ByteWriter[] = [];
  #link: Link | undefined;
  /** Why Flume 1.9's order of TLS and deflate failed, while that of 1.11 is being tried. */
  #firstTrouble: string | undefined;
  /** What the source said when it last granted order. */
  #knowsRepeats = false;
  #serial = 0;
  #stopWaiting: (() => void) | undefined;
  #isRenewalDue = false;
  /** Also fails the calls of a caller that has not yet heard of it, which would otherwise overtake those that failed. */
  #failure: Error | undefined;

  constructor(
    private readonly destination: Destination,
    private readonly onChange: (change: ConnectionChange) => void = () => {},
    /** Hears with each answer what holds the source back, if anything. */
    private readonly onObstacle: (cause: string | undefined) => void = () => {},
  ) {}

  /** How many takes are worth having under way at present. */
  get depth(): number {
    if (!this.#link?.isOrdered) return 1;
    const isFull = this.#isDraining || this.#bytesInFlight >= MAX_BYTES_IN_FLIGHT;
    return isFull ? this.#flights.length : this.destination.maxInFlight;
  }

  /** The size at which a take should stop growing. A request that waits for its answer alone had better be large. */
  get takeBytes(): number {
    return this.#link?.isOpen && this.depth === 1 && this.#flights.length === 0
      ? REQUEST_BYTES.alone
      : REQUEST_BYTES.ahead;
  }

  /**
   * Resolves when the source has accepted the events, but for those that it never can, which are rejected in the take.
   * When one call fails, so do all that were made after it.
   */
  send(take: Take): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => {
      let from = 0;
      do {
        const [count, origin] = describe({ take, from, to: take.count });
        this.#waiting.push({ take, from, to: from + count, origin, resolve, reject });
        from += count;
      } while (from < take.count);
      this.#advance();
    });
  }

  /** Fails what is unanswered. */
  close(reason = 'the connection was closed on this side'): void {
    this.#fail(reason);
  }

  #advance(): void {
    try {
      while (this.#waiting.length > 0 && this.#flights.length < this.depth) {
        const { resetSeconds = 0 } = this.destination;
        if (this.#link?.isOpen && resetSeconds > 0 && performance.now() - this.#link.openedAtMs > resetSeconds * 1000) {
          if (this.#flights.length > 0) return;
          if (this.#serial > 0) this.#disconnect();
        }
        this.#link ??= this.#connect();
        if (!this.#link.isOpen) return;
        this.#launch(this.#link, this.#waiting.peek() as Call);
        this.#waiting.shift();
      }
    } catch (error) {
      this.#fail(messageOf(error));
    }
  }

  #connect(): Link {
    this.#serial = 0;
    // A source without Kerberos takes the login for the start of a long frame, and waits for the rest.
    const awaited = this.destination.kerberos ? 'connection to a source with kerberos = true' : 'connection';
    this.#expect(awaited, this.destination.connectTimeoutMs);
    const listener: LinkListener = {
      onOpen: () => {
        this.#firstTrouble = undefined;
        this.onChange('created');
        this.#advance();
      },
      onFrame: (frame) => this.#onFrame(frame),
      onLost: (error) => this.#onLost(error),
    };
    return new Link(this.destination, listener, this.#firstTrouble !== undefined);
  }

  #onLost(error: unknown): void {
    const { tlsOptions, deflate } = this.destination;
    const code = codeOf(error) ?? '';
    const isGarbled = error instanceof RangeError || code.startsWith('Z_');
    const reason = messageOf(error) + (isGarbled ? `. ${MISMATCH_HINT}` : '');
    // A source that layers the two the other way round hangs up during the handshake.
    const mayBeLayering = tlsOptions && deflate && !this.#link?.isOpen && LAYERING_ERRORS.test(code);
    if (this.#flights.length + this.#waiting.length === 0) this.#disconnect();
    else if (!mayBeLayering) this.#fail(reason);
    else if (this.#firstTrouble) this.#fail(this.#firstTrouble);
    else {
      this.#firstTrouble = reason;
      this.#disconnect();
      this.#advance();
    }
  }

  #launch(link: Link, call: Call): void {
    const bytes = this.#spares.pop() ?? leaseWriter();
    const serial = ++this.#serial | 0;
    link.caller.write(
      bytes,
      serial,
      spansOfCall(call).map(([batch, from, to]) => batch.slice(from, to)),
      call.origin && formatOrigin(call.origin),
    );
    link.write(bytes.view());
    if (this.#flights.length === 0) this.#expect('answer', this.destination.requestTimeoutMs);
    this.#flights.push({ call, serial, bytes });
    this.#bytesInFlight += bytes.length;
    this.#isDraining = this.#flights.length >= this.destination.maxInFlight;
  }

  #onFrame(frame: Frame): void {
    const link = this.#link as Link;
    const flight = this.#flights.peek();
    if (!flight) throw new RangeError('it answered a call that was not made');
    const { call, serial, bytes } = flight;
    const { outcome, reason = '', grantsOrder, knowsRepeats = false, obstacle } = link.caller.read(frame, serial);
    this.onObstacle(obstacle);
    if (outcome === 'again') this.#requeue([call]);
    else if (outcome === 'accepted') {
      if (!link.isOrdered) this.#knowsRepeats = knowsRepeats;
      link.isOrdered ||= grantsOrder ?? false;
      this.#flights.shift();
      this.#bytesInFlight -= bytes.length;
      this.#isDraining &&= this.#flights.length > this.destination.maxInFlight / 2;
      bytes.reset();
      if ((this.#spares.length + 1) * bytes.buffer.length <= MAX_SPARE_BYTES) this.#spares.push(bytes);
      this.#renewDeadline();
      this.#complete(call);
    } else if (reason.startsWith(REFUSED_FOR_GOOD)) this.#divide(call, reason);
    else this.#fail(`it answered ${reason}`, true);
    this.#advance();
  }

  /** Once for all the answers of one read. */
  #renewDeadline(): void {
    if (this.#isRenewalDue) return;
    this.#isRenewalDue = true;
    this.#stopWaiting?.();
    queueMicrotask(() => {
      this.#isRenewalDue = false;
      if (this.#flights.length > 0) this.#expect('answer', this.destination.requestTimeoutMs);
    });
  }

  #complete(call: Call): void {
    if (call.to === call.take.count) call.resolve();
    else
      for (const [batch, from, to] of spansOfCall(call)) for (let at = from; at < to; at++) call.take.settle(batch, at);
  }

  /** Halves the call until the event to blame stands alone. The source has read nothing after it, and hangs up. */
  #divide(call: Call, reason: string): void {
    const halves = halvesOf(call.from, call.to);
    this.#requeue(halves.map(([from, to]) => ({ ...call, from, to, origin: describe({ ...call, from, to })[1] })));
    this.#disconnect();
    if (halves.length > 0) return;
    const [[batch, index]] = spansOfCall(call);
    call.take.reject(batch, index, reason);
    this.#complete(call);
  }

  /** Puts what is in flight back in line, with `calls` in place of the first. */
  #requeue(calls: readonly Call[]): void {
    const all = [...calls, ...this.#takeAll().slice(1)];
    for (const call of all) this.#waiting.push(call);
  }

  #takeAll(): Call[] {
    const calls = [...Array.from(this.#flights, ({ call }) => call), ...this.#waiting];
    this.#flights = new Queue();
    this.#waiting = new Queue();
    this.#bytesInFlight = 0;
    this.#isDraining = false;
    return calls;
  }

  #fail(reason: string, isAnswer = false): void {
    const { host, port } = this.destination;
    const failure = new Error(`cannot send to ${host}:${port}: ${reason}`);
    if (!isAnswer && this.#knowsRepeats && this.#flights.peek()?.call.origin)
      Object.assign(failure, { code: IN_DOUBT });
    if (!isAnswer) this.onObstacle(undefined);
    const calls = this.#takeAll();
    if (calls.length > 0 && !this.#link?.isOpen) this.onChange('failed');
    this.#disconnect();
    this.#failure = failure;
    this.#firstTrouble = undefined;
    setImmediate(() => {
      this.#failure = undefined;
    });
    for (const { reject } of calls) reject(failure);
  }

  #disconnect(): void {
    this.#stopWaiting?.();
    if (this.#link?.isOpen) this.onChange('closed');
    this.#link?.close();
    this.#link = undefined;
  }

  #expect(what: string, withinMs: number): void {
    this.#stopWaiting?.();
    this.#stopWaiting = stallAwareTimeout(withinMs, () => this.#fail(`no ${what} within ${withinMs} ms`));
  }
}
