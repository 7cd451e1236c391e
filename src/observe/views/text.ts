// A profile in a terminal.
import type { WriteStream } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import { sum } from '../../../native-free/collections/lists.ts';
import { brief, bytes, percent, printable, whole } from '../format.ts';
import type { Shares } from '../measures.ts';
import type { Activity } from '../meter.ts';
import { findingFor, type Profile } from '../profile.ts';
import type { Role } from '../sample.ts';
import {
  ACTIVITY_ORDER,
  ageText,
  factsOf,
  outlookText,
  PERCENTILE_LABELS,
  shortType,
  timingRows,
  unreadText,
} from './labels.ts';

type Terminal = Partial<Pick<WriteStream, 'columns' | 'hasColors'>>;

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };
type Style = keyof typeof STYLES;
const ACTIVITY_STYLES: Record<Activity, Style> = {
  working: 'green',
  intercepting: 'magenta',
  waiting: 'blue',
  blocked: 'yellow',
  failing: 'red',
  starved: 'dim',
};
const SPARKS = '▁▂▃▄▅▆▇█';
const BAR_WIDTH = 12;
const SPARK_WIDTH = 12;
const MAX_WIDTH = 120;
const GAP = '  ';

/** Columns with a `spare` are left out when the terminal is narrow, the highest first. */
type Column = readonly [title: string, align: 'left' | 'right', spare?: number];

const widthOf = (text: string): number => stripVTControlCharacters(text).length;

class TextView {
  readonly #profile: Profile;
  readonly #width: number;
  readonly #hasColours: boolean;

  constructor(profile: Profile, terminal: Terminal) {
    this.#profile = profile;
    this.#width = terminal.columns || MAX_WIDTH;
    this.#hasColours = terminal.hasColors?.() ?? false;
  }

  title(...more: string[]): string {
    const facts = [...factsOf(this.#profile), ...more].join(' · ');
    return `${this.#paint('bold', `Agent ${printable(this.#profile.agent)}`)}  ${this.#paint('dim', facts)}`;
  }

  verdict(inFull: boolean): string[] {
    const { state, findings, notices, verdict } = this.#profile;
    if (state === 'clear') return [this.#paint('green', `✓ ${verdict}`), ''];
    if (state === 'measuring') return [this.#paint('dim', `… ${verdict}`), ''];
    const noticeLines = notices.flatMap(({ summary, isWarning }) => [
      ...this.#wrap(isWarning ? '! ' : '· ', summary).map((line) => this.#paint(isWarning ? 'yellow' : 'blue', line)),
      '',
    ]);
    const findingLines = findings.flatMap(({ summary, evidence, lastError, remedies, stopped }) => [
      ...this.#wrap('▶ ', summary).map((line) => this.#paint('bold', this.#paint(stopped ? 'red' : 'yellow', line))),
      ...(inFull ? evidence : evidence.slice(0, 1)).flatMap((text) => this.#wrap('  · ', text)),
      ...(lastError ? this.#wrap('  · ', `Its last error: ${lastError}`) : []),
      ...(inFull ? remedies : remedies.slice(0, 1))
        .flatMap((text) => this.#wrap('  → ', text))
        .map((line) => this.#paint('cyan', line)),
      '',
    ]);
    return [...findingLines, ...noticeLines];
  }

  components(): string[] {
    const { components } = this.#profile;
    const isCommon = (activity: Activity): boolean => activity !== 'intercepting' && activity !== 'failing';
    const activities = ACTIVITY_ORDER.filter(
      (each) => isCommon(each) || components.some(({ time }) => time[each] >= 0.005),
    );
    const columns: Column[] = [
      ['  COMPONENT', 'left'],
      ['TYPE', 'left', 3],
      ['EVENTS/S', 'right'],
      ['', 'left', 5],
      ['BYTES/S', 'right', 2],
      ['TIME', 'left', this.#hasColours ? 4 : Number.POSITIVE_INFINITY],
      ...activities.map((each): Column => [this.#paint(ACTIVITY_STYLES[each], each.toUpperCase()), 'right']),
      ['CPU', 'right', 1],
    ];
    const rows = components.map(({ role, name, type, up, time, threadCpu, ...rates }) => [
      this.#name(role, name),
      printable(shortType(type)),
      up ? brief(rates.eventsPerSecond) : this.#paint('red', 'down'),
      this.#spark(rates.eventsPerSecondOverTime, Math.max(...rates.eventsPerSecondOverTime)),
      bytes(rates.bytesPerSecond),
      this.#bar(time),
      ...activities.map((each) => (time[each] < 0.005 ? this.#paint('dim', '·') : percent(time[each]))),
      percent(threadCpu),
    ]);
    return [...this.#table(columns, rows), ...this.#unread()];
  }

  #unread(): string[] {
    const rows = this.#profile.components.flatMap(({ name, unread }) =>
      unread ? [[`  ${printable(name)}`, unreadText(unread)]] : [],
    );
    return rows.length > 0
      ? this.#table(
          [
            ['  SOURCE', 'left'],
            ['INPUT', 'left'],
          ],
          rows,
        )
      : [];
  }

  channels(): string[] {
    const columns: Column[] = [
      ['  CHANNEL', 'left'],
      ['TYPE', 'left', 3],
      ['FILL', 'right'],
      ['', 'left', 1],
      ['EVENTS', 'right'],
      ['CAPACITY', 'right', 2],
      ['IN/S', 'right'],
      ['OUT/S', 'right'],
      ['OLDEST', 'right'],
      ['OUTLOOK', 'left'],
    ];
    const rows = this.#profile.channels.map((channel) => [
      this.#name('channel', channel.name),
      printable(shortType(channel.type)),
      channel.fill >= 0.9 ? this.#paint('yellow', percent(channel.fill)) : percent(channel.fill),
      this.#spark(channel.fillOverTime, 1),
      whole(channel.size),
      whole(channel.capacity),
      brief(channel.putsPerSecond),
      brief(channel.takesPerSecond),
      ageText(channel),
      outlookText(channel),
    ]);
    return this.#table(columns, rows);
  }

  timings(): string[] {
    const percentiles = Object.values(PERCENTILE_LABELS).map((label): Column => [label, 'right']);
    const rows = timingRows(this.#profile).map(({ channel, timing, cells }) => [
      `  ${printable(channel)}`,
      timing,
      ...cells,
    ]);
    return rows.length > 0 ? this.#table([['  CHANNEL', 'left'], ['DELAY', 'left'], ...percentiles], rows) : [];
  }

  #paint(style: Style, text: string): string {
    return this.#hasColours && text ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  }

  #name(role: Role, name: string): string {
    const finding = findingFor(this.#profile, role, name);
    const text = printable(name);
    return finding ? this.#paint('bold', this.#paint(finding.stopped ? 'red' : 'yellow', `▶ ${text}`)) : `  ${text}`;
  }

  #bar(shares: Shares): string {
    let [share, cells] = [0, 0];
    const parts = ACTIVITY_ORDER.map((activity) => {
      share += shares[activity];
      const length = Math.max(0, Math.round(share * BAR_WIDTH) - cells);
      cells += length;
      return this.#paint(ACTIVITY_STYLES[activity], (activity === 'starved' ? '─' : '━').repeat(length));
    });
    return parts.join('');
  }

  #spark(values: readonly number[], top: number): string {
    const length = Math.min(SPARK_WIDTH, values.length);
    const sparks = Array.from({ length }, (_, index) => {
      const part = values.slice(...[index, index + 1].map((at) => Math.floor((at * values.length) / length)));
      const value = sum(part, Number) / part.length;
      return SPARKS[top > 0 ? Math.round((value / top) * (SPARKS.length - 1)) : 0];
    });
    return this.#paint('dim', sparks.join(''));
  }

  #wrap(lead: string, text: string): string[] {
    const room = Math.min(MAX_WIDTH, this.#width) - lead.length;
    const lines: string[] = [];
    for (const word of printable(text).split(' ')) {
      if (lines.length > 0 && lines[lines.length - 1].length + word.length < room)
        lines[lines.length - 1] += ` ${word}`;
      else lines.push(word);
    }
    return lines.map((line, index) => (index === 0 ? lead : ' '.repeat(lead.length)) + line);
  }

  #table(columns: readonly Column[], rows: readonly string[][]): string[] {
    const lines = [columns.map(([title]) => this.#paint('bold', title)), ...rows];
    let shown = columns
      .map(([, align, spare = 0], index) => ({
        index,
        align,
        spare,
        width: Math.max(...lines.map((cells) => widthOf(cells[index]))),
      }))
      .filter(({ spare }) => Number.isFinite(spare));
    const isTooWide = (): boolean =>
      shown.reduce((total, { width }) => total + width + GAP.length, -GAP.length) > this.#width;
    for (let limit = Math.max(...shown.map(({ spare }) => spare)); limit > 0 && isTooWide(); limit--)
      shown = shown.filter(({ spare }) => spare < limit);
    const pad = (cell: string, { align, width }: (typeof shown)[number]): string => {
      const padding = ' '.repeat(width - widthOf(cell));
      return align === 'left' ? cell + padding : padding + cell;
    };
    return [
      ...lines.map((cells) =>
        shown
          .map((column) => pad(cells[column.index], column))
          .join(GAP)
          .trimEnd(),
      ),
      '',
    ];
  }
}

export function profileText(profile: Profile, terminal: Terminal): string {
  const view = new TextView(profile, terminal);
  return [view.title(), '', ...view.verdict(true), ...view.components(), ...view.channels(), ...view.timings()]
    .join('\n')
    .trimEnd();
}

/** The tables come first, so that they stay in place while the verdict changes. */
export function topLines(profile: Profile, terminal: Terminal): string[] {
  const view = new TextView(profile, terminal);
  return [
    view.title('q quits'),
    '',
    ...view.components(),
    ...view.channels(),
    ...view.verdict(false),
    ...view.timings(),
  ].slice(0, -1);
}
