import type { WriterCursor } from './format.ts';

/** The latest value of each key of each writer. */
export class WriterCursors {
  readonly #byWriter = new Map<string, Map<string, unknown>>();

  constructor(cursors: Iterable<WriterCursor> = []) {
    for (const cursor of cursors) this.apply(cursor);
  }

  of(writer: string): Map<string, unknown> {
    return new Map(this.#byWriter.get(writer));
  }

  apply([writer, key, value]: WriterCursor): void {
    const values = this.#byWriter.get(writer) ?? new Map();
    if (value === null) values.delete(key);
    else values.set(key, value);
    if (values.size > 0) this.#byWriter.set(writer, values);
    else this.#byWriter.delete(writer);
  }

  toArray(): WriterCursor[] {
    return [...this.#byWriter].flatMap(([writer, values]) => [...values].map((pair) => [writer, ...pair] as const));
  }
}
