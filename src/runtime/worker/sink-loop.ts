import { setImmediate as nextTurn } from 'node:timers/promises';
import { monotonicMs } from '../../../native-free/async/clock.ts';
import { sum } from '../../../native-free/collections/lists.ts';
import { Take } from '../../contracts/take.ts';
import type { Packable } from '../../event/index.ts';
import { offerToTaps } from '../../observe/taps.ts';
import { changesSoon, Turn } from '../shared/waiting.ts';
import type { ChannelReader } from './channel-reader.ts';
import { bytesOf, type Flight, setAside } from './flight.ts';
import { HeldTakes } from './held-takes.ts';
import type { Member, SinkGroup } from './sink-group.ts';

const DEFAULT_TAKE_BYTES = 1 << 20;
/** With more takes than this held, a trickle is taken only at each tick, which keeps their number down. */
const MANY_HELD = 256;
/** How far quick members may get ahead of a take that a slow one still has. A kill repeats what is not committed. */
const MAX_FLIGHTS = 1024;

/** Feeds the members of a group that share a channel: takes, delivers, hands on what failed, and commits in order. */
export class SinkLoop {
  readonly #members = new Set<Member>();
  readonly #flights: Flight[] = [];
  /** What waits for members to finish. */
  readonly #departures = new Map<Member, { resolve(): void; reject(error: unknown): void }>();
  /** Calls of `checkpoint` that wait for the delivered takes to be committed. */
  readonly #awaitingCommits = new Map<() => void, string>();
  readonly #held: HeldTakes;
  #wake: (() => void) | undefined;
  #parkedOnData = false;

  constructor(
    private readonly group: SinkGroup,
    readonly reader: ChannelReader,
  ) {
    this.#held = new HeldTakes(reader, () => this.#wake?.());
  }

  /** Resolves when the member has been told to stop and nothing of its work is open. */
  serve(member: Member): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#departures.set(member, { resolve, reject });
      this.#members.add(member);
      this.#announceTakeLimit();
      this.group.join(member);
      if (this.#members.size === 1) void this.#run();
    });
  }

  wake(): void {
    this.#wake?.();
  }

  /** A cursor that a member logs by itself is newer than those of its takes that wait for their commit. */
  saveCursor(name: string, cursor: Packable): Promise<void> {
    for (const flight of this.#flights)
      if (flight.state === 'delivered' && flight.member.context.name === name) flight.cursor = cursor;
    return this.reader.saveCursor(cursor, name);
  }

  /** See `SinkContext`. */
  async checkpoint(name: string, cursor: () => Packable): Promise<void> {
    if (!this.reader.isDurable && !this.reader.note) return;
    // The promise of a delivery that has just ended needs this turn to get here.
    await nextTurn();
    if ((this.#flights[0]?.state === 'delivered' || this.#waitsForOthers(name)) && this.#members.size > 0)
      await new Promise<void>((resolve) => this.#awaitingCommits.set(resolve, name));
    await this.saveCursor(name, cursor());
  }

  /** Whether takes that it has delivered will be committed as soon as other members have finished theirs. */
  #waitsForOthers(name: string): boolean {
    const flights = this.#flights;
    const isOwn = ({ member }: Flight): boolean => member.context.name === name;
    const isDelivered = (flight: Flight): boolean => isOwn(flight) && flight.state === 'delivered';
    return flights.some(isDelivered) && !isOwn(flights[0]) && flights.every(({ state }) => state !== 'failed');
  }

  #announceTakeLimit(): void {
    this.reader.consumer.announceTakeLimit(Math.min(...Array.from(this.#members, ({ maxEvents }) => maxEvents)));
  }

  async #run(): Promise<void> {
    const flights = this.#flights;
    const { data } = this.reader.consumer.ring;
    const turn = new Turn();
    const wake = (): void => this.#wake?.();
    this.group.listeners.add(wake);
    try {
      for (;;) {
        if (turn.isOver) await turn.next();
        while (flights[0]?.state === 'delivered') await this.#commitFirst();
        for (const [resolve, name] of this.#awaitingCommits)
          if (!this.#waitsForOthers(name) && this.#awaitingCommits.delete(resolve)) resolve();
        this.#releaseStopped();
        if (this.#members.size === 0) return this.#rollBack();

        const hasFailed = flights.some(({ state }) => state === 'failed');
        const member = hasFailed || this.#held.isFull ? undefined : this.#nextMember();
        const seen = data.read();
        if (member) {
          if (!this.#launch(member)) await this.#parkOnData(seen);
        } else if (!hasFailed || !this.#recover()) await this.#park();
      }
    } catch (error) {
      this.#removeFirst(flights.length);
      for (const { reject } of this.#departures.values()) reject(error);
    } finally {
      this.group.listeners.delete(wake);
    }
  }

  /** A member stays while its cursor waits for a commit, or its successor would start from an older one. */
  #releaseStopped(): void {
    for (const member of this.#members) {
      if (!member.context.stopping.aborted) continue;
      const isEnding =
        [...this.#members].every(({ context }) => context.stopping.aborted) &&
        this.#flights.every(({ state }) => state !== 'delivering');
      if (!isEnding && this.#flights.some((flight) => flight.member === member && flight.state !== 'failed')) continue;
      this.#members.delete(member);
      this.#announceTakeLimit();
      this.#departures.get(member)?.resolve();
      this.#departures.delete(member);
    }
  }

  #nextMember(): Member | undefined {
    if (this.#flights.length >= MAX_FLIGHTS) return undefined;
    return this.group
      .candidates()
      .find((member) => this.#members.has(member) && this.#flightsOf(member) < (member.sink.pipelineDepth ?? 1));
  }

  /** Takes that only wait for other members' to be committed do not count, unless each is an open transaction. */
  #flightsOf(member: Member): number {
    let count = 0;
    for (const { member: owner, state } of this.#flights)
      if (owner === member && (count > 0 || state !== 'delivered' || member.sink.commit)) count++;
    return count;
  }

  #launch(member: Member): boolean {
    const { meter } = member.context;
    const claims = this.reader.consumer.take(member.maxEvents, member.sink.maxBytes ?? DEFAULT_TAKE_BYTES);
    if (claims.length === 0) return false;
    meter.enter('working');
    const now = monotonicMs();
    for (const { record, from, to } of claims) meter.time('residence', now - record.publishedAtMs, to - from);
    const pending = this.reader.read(claims);
    for (const batch of pending.batches) offerToTaps(member.context.name, batch);
    const flight: Flight = {
      claims,
      take: pending,
      isHeld: member.sink.holding !== undefined,
      count: pending.count,
      bodyBytes: bytesOf(pending),
      member,
      pending,
      isTouched: false,
      letters: [],
      letterSyncs: [],
      cursor: undefined,
      state: 'delivering',
    };
    this.#flights.push(flight);
    if (flight.isHeld) this.#held.add(claims);
    this.group.took(member);
    void this.#deliver(flight, []);
    if (this.#members.size > 1) meter.enter('waiting');
    return true;
  }

  /** `overtaken` are later takes that the same member has delivered already; this one's cursor is newer than theirs. */
  async #deliver(flight: Flight, overtaken: readonly Flight[]): Promise<void> {
    const { sink, counters } = flight.member;
    flight.state = 'delivering';
    try {
      setAside(flight);
      while (flight.pending.count > 0) {
        // Only what one sink inherits from another can exceed its limit.
        const take = flight.pending.remainder(0, Math.min(flight.pending.count, flight.member.maxEvents));
        const rest = flight.pending.remainder(take.count);
        counters.attempted.add(take.count);
        try {
          const delivery = sink.deliver(take);
          if (delivery) await delivery;
        } catch (error) {
          const remainder = take.remainder();
          flight.pending = Take.join(remainder, rest);
          flight.isTouched ||= remainder.count < take.count;
          flight.letters = take.deadLetters;
          setAside(flight);
          throw error;
        }
        flight.pending = rest;
        flight.isTouched = true;
        if (take.cursor !== undefined) for (const each of [flight, ...overtaken]) each.cursor = take.cursor;
        flight.letters = take.deadLetters;
        setAside(flight);
      }
      flight.state = 'delivered';
    } catch (error) {
      flight.state = 'failed';
      this.group.failed(flight.member, error);
    }
    this.#wake?.();
  }

  async #commitFirst(): Promise<void> {
    const { member } = this.#flights[0];
    const { counters, sink, context } = member;
    // Thousands of held takes may end at once, and share one commit.
    const end = sink.holding
      ? this.#flights.findIndex((each) => each.state !== 'delivered' || each.member !== member)
      : 1;
    const flights = this.#flights.slice(0, end < 0 ? undefined : end);
    if (flights.some(({ letterSyncs }) => letterSyncs.length > 0))
      await Promise.all(flights.flatMap(({ letterSyncs }) => letterSyncs));
    this.#removeFirst(flights.length);
    // `flatMap` costs as much as the rest of a small commit.
    const claims = flights.length === 1 ? flights[0].claims : flights.flatMap((flight) => flight.claims);
    const count = sum(flights, (flight) => flight.count);
    const cursor = sink.cursorAtCommit?.(flights.map(({ take }) => take)) ?? flights[flights.length - 1].cursor;
    const hasTransaction = sink.commit !== undefined && cursor !== undefined;
    // A channel that logs no cursor could not finish the transaction after a crash, so it lets go of the events last.
    if (hasTransaction && !this.reader.isDurable) await sink.commit?.(cursor);
    await this.reader.commit(claims, cursor, context.name);
    if (hasTransaction && this.reader.isDurable) await this.reader.allLogged().then(() => sink.commit?.(cursor));
    counters.delivered.add(count);
    counters.bytes.add(sum(flights, ({ bodyBytes }) => bodyBytes));
    (count < (sink.maxEvents ?? 0) ? counters.underflow : counters.complete).add();
    if (!member.isResting) this.group.succeeded(member);
  }

  /**
   * With nothing delivered, the takes go back, where any sink may get them. Otherwise that would repeat events, so
   * what is left goes to the next member. False if it is too early for either.
   */
  #recover(): boolean {
    const flights = this.#flights;
    if (flights.some(({ state }) => state === 'delivering')) return false;
    if (flights.every(({ isTouched }) => !isTouched)) {
      this.#rollBack();
      return true;
    }
    const member = this.group.candidates().find((candidate) => this.#members.has(candidate));
    if (!member) return false;
    member.context.meter.enter('working');
    const overtaken = flights.filter((flight) => flight.state === 'delivered' && flight.member === member);
    for (const flight of flights.filter(({ state }) => state === 'failed').slice(0, member.sink.pipelineDepth ?? 1)) {
      if (flight.member !== member) this.#handOver(flight, member);
      void this.#deliver(flight, overtaken);
    }
    return true;
  }

  #removeFirst(count: number): void {
    for (const { isHeld, claims } of this.#flights.splice(0, count)) if (isHeld) this.#held.remove(claims);
  }

  /** A take that has failed, or another sink's, cannot be finished before those that are held. */
  #releaseHeld(): void {
    const isInTheWay = this.#flights.some(({ state, member }) => state === 'failed' || !member.sink.holding);
    const urgency = isInTheWay ? 'all' : this.#held.urgency();
    for (const { sink, context } of this.#members) {
      const own = context.stopping.aborted ? 'all' : urgency;
      if (own) sink.holding?.release(own);
    }
  }

  #rollBack(): void {
    this.#removeFirst(this.#flights.length);
    this.reader.consumer.rollback();
  }

  #handOver(flight: Flight, member: Member): void {
    const { counters, context } = flight.member;
    const [count, bodyBytes] = [flight.pending.count, bytesOf(flight.pending)];
    counters.delivered.add(flight.count - count);
    counters.bytes.add(flight.bodyBytes - bodyBytes);
    // What it did deliver will be committed under another name, so its own cursor must cover that now.
    if (flight.cursor !== undefined) void this.saveCursor(context.name, flight.cursor);
    Object.assign(flight, { member, count, bodyBytes, cursor: undefined });
  }

  /** Until a delivery ends or the group changes. */
  #park(): Promise<void> {
    if (!this.#held.isEmpty) this.#releaseHeld();
    for (const member of this.#members) {
      const isDelivering =
        member.sink.holding?.isBusy ??
        this.#flights.some((flight) => flight.member === member && flight.state === 'delivering');
      member.context.meter.enter(member.isResting ? 'failing' : isDelivering ? 'waiting' : 'starved');
    }
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  /** The same, or until there may be more to take. */
  async #parkOnData(seen: number): Promise<void> {
    const { data, memory } = this.reader.consumer.ring;
    const parked = this.#park();
    if (this.#flights.length === 0 && changesSoon(data, seen, memory.capacity)) return;
    // A wait that is still open from before will end too: the signal has moved on since, or it is the same wait.
    if (!this.#parkedOnData && (this.#held.isEmpty || this.#flights.length < MANY_HELD)) {
      this.#parkedOnData = true;
      void data.changed(seen).then(() => {
        this.#parkedOnData = false;
        this.#wake?.();
      });
    }
    await parked;
  }
}
