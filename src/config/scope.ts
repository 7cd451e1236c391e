import { addTo } from '../../native-free/collections/lists.ts';
import { didYouMean, type Problem, type Problems } from './problems.ts';
import type { Entries, Entry } from './properties.ts';
import type { Launch, Topology } from './topology.ts';

/** One declared setting. Its value must survive `structuredClone`, because it is sent to a worker thread. */
export interface Setting<T> {
  /** Rows for the reference page; a group of settings has several. */
  readonly docs: readonly SettingDoc[];
  /** Reports problems to `scope`. After an error the value is never used. */
  read(scope: Scope): T | Promise<T>;
}

export interface SettingDoc {
  readonly key: string;
  readonly type: string;
  /** As it would be typed; undefined if there is none. */
  readonly default: string | undefined;
  readonly required: boolean;
  readonly doc: string;
}

export type Settings = Readonly<Record<string, Setting<unknown>>>;
export type Values<S extends Settings> = { readonly [Name in keyof S]: S[Name] extends Setting<infer T> ? T : never };

/** What all scopes of one agent share while it is read. */
export interface Reading {
  readonly launch: Launch;
  readonly entries: Entries;
  readonly problems: Problems;
  /** Values that must never be logged. */
  readonly secrets: Set<string>;
  /** Every key that a setting asked for, set or not. */
  readonly askedKeys: Set<string>;
  readonly checks: ((topology: Topology) => void | Promise<void>)[];
}

/** As `a1.sources.r1.`, or '' for what is shorter. */
const componentOf = (key: string): string => /^(?:[^.]*\.){3}/.exec(key)?.[0] ?? '';
const indexes = new WeakMap<Entries, Map<string, string[]>>();

/** At least the keys that start with `prefix`. Without the index, each component would search the whole file. */
function keysNear(entries: Entries, prefix: string): readonly string[] {
  let index = indexes.get(entries);
  if (!index) {
    index = new Map();
    for (const key of entries.keys()) addTo(index, componentOf(key), key);
    indexes.set(entries, index);
  }
  const component = componentOf(prefix);
  return component ? (index.get(component) ?? []) : [...entries.keys()];
}

/** The keys under one prefix, as a setting sees them. Keys given to it are relative to that prefix. */
export class Scope {
  readonly reading: Reading;
  readonly prefix: string;
  /** The smallest among the channels that the component uses. */
  readonly transactionCapacity: number;

  constructor(reading: Reading, prefix: string, transactionCapacity = Number.POSITIVE_INFINITY) {
    this.reading = reading;
    this.prefix = prefix;
    this.transactionCapacity = transactionCapacity;
  }

  /** The last part of the prefix: `r1` for `a1.sources.r1.`. */
  get name(): string {
    return this.prefix.split('.').at(-2) ?? '';
  }

  under(prefix: string, transactionCapacity = this.transactionCapacity): Scope {
    return new Scope(this.reading, this.prefix + prefix, transactionCapacity);
  }

  /** The scope of the source, sink or channel that these keys belong to. */
  enclosingComponent(): Scope {
    return new Scope(this.reading, componentOf(this.prefix), this.transactionCapacity);
  }

  /** The value, which now counts as used. As in Flume, an empty value is no value. */
  get(key: string): string | undefined {
    this.reading.askedKeys.add(this.prefix + key);
    const entry = this.#entry(key);
    if (entry) [entry.used, entry.isRead] = [true, true];
    if (entry?.flaw) this.#report(entry.flaw.severity, key, entry.flaw.message);
    return entry?.value || undefined;
  }

  has(key: string): boolean {
    return Boolean(this.#entry(key)?.value);
  }

  /** A list of names separated by blanks, each once. */
  names(key: string): string[] {
    return [...new Set(this.get(key)?.split(/\s+/))];
  }

  /** Every key in this scope, in the order of the file. */
  keys(): string[] {
    const { prefix } = this;
    return keysNear(this.reading.entries, prefix)
      .filter((key) => key.startsWith(prefix))
      .map((key) => key.slice(prefix.length));
  }

  entries(): Entry[] {
    return this.keys().map((key) => this.#entry(key) as Entry);
  }

  /** Keeps the keys of this scope from being reported as unknown. */
  useAll(): void {
    for (const entry of this.entries()) entry.used = true;
  }

  /** `message` continues a sentence that starts with the full key. */
  error(key: string, message: string): void {
    if (!this.#entry(key)?.unresolved) this.#report('error', key, message);
  }

  warn(key: string, message: string): void {
    this.#report('warning', key, message);
  }

  /** Tells the user something that needs no change. It does not count as a warning. */
  note(key: string, message: string): void {
    this.#report('info', key, message);
  }

  /** Reports a required key as missing, pointing at a key that looks like a misspelling of it. */
  missing(key: string): void {
    const unused = this.keys().filter((other) => !this.#entry(other)?.used);
    const lookalike = unused.find((other) => didYouMean(other, [key]));
    this.error(key, lookalike ? `is required. Is ${this.prefix}${lookalike} meant to be it?` : 'is required.');
  }

  hideFromLogs(secret: string): void {
    this.reading.secrets.add(secret);
  }

  async read<S extends Settings>(settings: S): Promise<Values<S>> {
    const values: Record<string, unknown> = {};
    for (const [name, setting] of Object.entries(settings)) values[name] = await setting.read(this);
    return values as Values<S>;
  }

  /** Warns about each key that no setting has asked for. `owner` completes "is not a setting of". */
  warnOfUnused(owner: string): void {
    const { prefix } = this;
    const unused = this.keys().filter((key) => !this.#entry(key)?.used);
    if (unused.length === 0) return;
    const known = [...this.reading.askedKeys]
      .filter((key) => key.startsWith(prefix))
      .map((key) => key.slice(prefix.length));
    for (const key of unused) this.warn(key, `is not a setting of ${owner} and is ignored.${didYouMean(key, known)}`);
    this.useAll();
  }

  #entry(key: string): Entry | undefined {
    return this.reading.entries.get(this.prefix + key);
  }

  #report(severity: Problem['severity'], key: string, message: string): void {
    const place = this.#entry(key) ?? this.#entry('type') ?? this.#entry(this.keys()[0]) ?? {};
    this.reading.problems.add(severity, place, `${this.prefix}${key} ${message}`);
  }
}
