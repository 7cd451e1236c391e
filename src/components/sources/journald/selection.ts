// Which entries the source asks journalctl for, and the events that it makes of them.
import { addTo } from '../../../../native-free/collections/lists.ts';
import { type Batch, BatchBuilder, NumberColumn } from '../../../event/index.ts';
import { type JournalEntry, MESSAGE, textOf } from '../../../formats/journal-export.ts';
import type { JournaldSettings } from './settings.ts';

/** After the entry with this cursor; or, before the first is shipped, from a time in milliseconds. */
export type Position = { readonly cursor: string } | { readonly since: number };

export const CURSOR = '__CURSOR';
const WILDCARD = /[*?]/;

function isAsciiBetween(data: Buffer, start: number, end: number): boolean {
  let bits = 0;
  for (let at = start; at < end; at++) bits |= data[at];
  return bits < 0x80;
}

function patternOf(units: readonly string[]): RegExp {
  const escaped = units.map((unit) => unit.replace(/[^\w*?]/g, '\\$&'));
  return new RegExp(`^(${escaped.join('|').replaceAll('?', '.').replaceAll('*', '.*')})(\\.service)?$`);
}

export class Selection {
  readonly #builder = new BatchBuilder();
  /** journalctl expands a wildcard once, and would miss the units that first log later. So those are matched here. */
  readonly #units: RegExp | undefined;

  constructor(private readonly settings: JournaldSettings) {
    const { units = [] } = settings;
    this.#units = units.some((unit) => WILDCARD.test(unit)) ? patternOf(units) : undefined;
  }

  argumentsFrom(position: Position, follows: boolean): string[] {
    const { units = [], priority, matches = [], directory, namespace } = this.settings;
    const options = Object.entries({ priority, directory, namespace }).filter(([, value]) => value);
    return [
      ...['--output=export', '--no-pager'],
      // A directory may get the entries of other boots at any time, which --follow shows only with --merge.
      ...(follows ? ['--follow', '--no-tail', ...(directory ? ['--merge'] : [])] : []),
      // --after-cursor can skip an entry if the cursor's own is gone or filtered out.
      'cursor' in position ? `--cursor=${position.cursor}` : `--since=@${(position.since / 1000).toFixed(3)}`,
      ...options.map(([name, value]) => `--${name}=${value}`),
      ...(this.#units ? [] : units.map((unit) => `--unit=${unit}`)),
      ...matches,
    ];
  }

  /** What systemd itself says about a unit counts too. */
  includes(entry: JournalEntry): boolean {
    if (!this.#units) return true;
    const names = textOf(entry, '_PID') === '1' ? ['_SYSTEMD_UNIT', 'UNIT'] : ['_SYSTEMD_UNIT'];
    return names.map((name) => textOf(entry, name)).some((unit) => unit !== undefined && this.#units?.test(unit));
  }

  /** Valid until the next call. */
  batchOf(entries: readonly JournalEntry[]): Batch {
    const builder = this.#builder;
    for (const entry of entries) {
      if (!this.#setPlainHeaders(entry)) this.#setAnyHeaders(entry);
      const messages = entry.filter(({ name }) => name === MESSAGE);
      if (messages.length === 1) builder.addBody(messages[0].data, messages[0].start, messages[0].end);
      else builder.add({ body: textOf(entry, MESSAGE) ?? '' });
    }
    const times = Float64Array.from(entries, (entry) =>
      Math.floor(Number(textOf(entry, '__REALTIME_TIMESTAMP')) / 1000),
    );
    return builder.finish().withColumn('timestamp', new NumberColumn(times));
  }

  #isHeader(name: string): boolean {
    return this.settings.fields?.includes(name) ?? (name !== MESSAGE && !name.startsWith('__'));
  }

  /** Makes no strings. It gives up at a field that is repeated, may not be UTF-8, or gets no column. */
  #setPlainHeaders(entry: JournalEntry): boolean {
    const builder = this.#builder;
    for (const { name, data, start, end } of entry) {
      if (!this.#isHeader(name)) continue;
      const column = builder.column(name);
      if (!column || column.has(builder.count) || !isAsciiBetween(data, start, end)) return false;
      column.setBytes(builder.count, data, start, end);
    }
    return true;
  }

  #setAnyHeaders(entry: JournalEntry): void {
    const texts = new Map<string, string[]>();
    for (const { name, data, start, end } of entry)
      if (this.#isHeader(name)) addTo(texts, name, data.toString('utf8', start, end));
    for (const [name, values] of texts) this.#builder.setHeader(name, values.join('\n'));
  }
}
