// The topology in three columns, with what moves along each edge.
import { brief, percent, whole } from '../format.ts';
import type { Shares } from '../measures.ts';
import { type ChannelProfile, type ComponentProfile, findingFor, type Profile } from '../profile.ts';
import type { Role } from '../sample.ts';
import { html, type Markup } from './html.ts';
import { ACTIVITY_ORDER, outlookText } from './labels.ts';

const [WIDTH, NODE_WIDTH, NODE_HEIGHT, ROW_HEIGHT, MARGIN, PADDING] = [1100, 260, 84, 106, 12, 14];
const BAR_WIDTH = NODE_WIDTH - 2 * PADDING;
const COLUMNS: Record<Role, number> = { source: 2, channel: (WIDTH - NODE_WIDTH) / 2, sink: WIDTH - NODE_WIDTH - 2 };

const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export function timeBar(shares: Shares, width: number): Markup {
  let x = 0;
  return html`${ACTIVITY_ORDER.map((activity) => {
    const length = shares[activity] * width;
    x += length;
    return html`<rect class="${activity}" x="${x - length}" width="${length}" height="8"><title>${activity} ${percent(shares[activity])}</title></rect>`;
  })}`;
}

interface Content {
  readonly figure: string;
  readonly note: string;
  readonly bar: Markup;
}

function componentContent({ up, eventsPerSecond, time }: ComponentProfile): Content {
  const [main] = ACTIVITY_ORDER.toSorted((a, b) => time[b] - time[a]);
  return {
    figure: up ? `${brief(eventsPerSecond)}/s` : 'down',
    note: `${main} ${percent(time[main])}`,
    bar: timeBar(time, BAR_WIDTH),
  };
}

function channelContent(channel: ChannelProfile): Content {
  const { fill, size, capacity } = channel;
  return {
    figure: percent(fill),
    note: `${size < 1e4 ? whole(size) : brief(size)} of ${brief(capacity)} · ${outlookText(channel)}`,
    bar: html`<rect class="starved" width="${BAR_WIDTH}" height="8"/><rect class="${fill >= 0.9 ? 'blocked' : 'level'}" width="${fill * BAR_WIDTH}" height="8"/>`,
  };
}

function node(
  profile: Profile,
  role: Role,
  { name, type }: { name: string; type: string },
  y: number,
  content: Content,
): Markup {
  const finding = findingFor(profile, role, name);
  const isHeld = role !== 'channel' && profile.findings.some(({ holdsBack }) => holdsBack.includes(name));
  const [state, badge] = finding
    ? [finding.stopped ? 'stopped' : 'limit', 'BOTTLENECK']
    : isHeld
      ? ['held', 'HELD BACK']
      : [];
  const end = NODE_WIDTH - PADDING;
  return html`<g class="node ${state}" data-name="${name}" transform="translate(${COLUMNS[role]} ${y})"><title>${role} ${name} (${type})</title>
    <rect class="box" width="${NODE_WIDTH}" height="${NODE_HEIGHT}" rx="10"/>
    <text class="name" x="${PADDING}" y="29">${shortened(name, 16)}</text>
    <text class="figure" x="${end}" y="29" text-anchor="end">${content.figure}</text>
    <text x="${PADDING}" y="50">${shortened(type.split('.').at(-1) as string, 37 - content.note.length)}</text>
    <text x="${end}" y="50" text-anchor="end">${content.note}</text>
    <g class="bar" transform="translate(${PADDING} 62)">${content.bar}</g>
    ${badge && html`<rect class="badge" x="${PADDING}" y="-9" width="92" height="18" rx="9"/><text class="badge-text" x="${PADDING + 46}" y="4" text-anchor="middle">${badge}</text>`}
  </g>`;
}

export function diagram(profile: Profile): Markup {
  const { channels, components } = profile;
  const channelIndex = (name: string): number => channels.findIndex((channel) => channel.name === name);
  // In the order of their channels, edges cross least.
  const inOrder = (role: Role): ComponentProfile[] =>
    components
      .filter((each) => each.role === role)
      .sort((a, b) => channelIndex(a.channels[0]) - channelIndex(b.channels[0]));
  const [sources, sinks] = [inOrder('source'), inOrder('sink')];
  const rows = Math.max(sources.length, channels.length, sinks.length);
  const yOf = (index: number, count: number): number => MARGIN + ((index + 0.5) * (rows / count) - 0.5) * ROW_HEIGHT;
  const fastest = Math.max(1, ...components.map(({ eventsPerSecond }) => eventsPerSecond));

  const edge = (from: Role, fromY: number, to: Role, toY: number, rate: number, isBlocked: boolean): Markup => {
    const [x1, y1, x2, y2] = [
      COLUMNS[from] + NODE_WIDTH,
      fromY + NODE_HEIGHT / 2,
      COLUMNS[to] - 9,
      toY + NODE_HEIGHT / 2,
    ];
    const middle = (x1 + x2) / 2;
    return html`<g class="edge ${isBlocked ? 'pressed' : rate === 0 && 'still'}">
      <path class="pipe" stroke-width="${1.5 + 3 * Math.sqrt(Math.min(1, rate / fastest))}" d="M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}"/>
      <path class="tip" d="M${x2 - 1} ${y2 - 6}l9 6l-9 6z"/></g>`;
  };
  const channelY = (name: string): number => yOf(channelIndex(name), channels.length);
  const isLimit = (channel: string): boolean =>
    findingFor(profile, 'channel', channel) !== undefined ||
    sinks.some((sink) => sink.channels[0] === channel && findingFor(profile, 'sink', sink.name));
  const edges = [
    ...sources.flatMap(({ channels: names, eventsPerSecond }, index) =>
      names.map((name) => {
        const rate = Math.min(eventsPerSecond, channels[channelIndex(name)].putsPerSecond);
        return edge('source', yOf(index, sources.length), 'channel', channelY(name), rate, isLimit(name));
      }),
    ),
    ...sinks.map(({ name, channels: [channel], eventsPerSecond }, index) =>
      edge(
        'channel',
        channelY(channel),
        'sink',
        yOf(index, sinks.length),
        eventsPerSecond,
        findingFor(profile, 'sink', name) !== undefined,
      ),
    ),
  ];
  return html`<svg class="diagram" viewBox="0 0 ${WIDTH} ${rows * ROW_HEIGHT - 4}" role="img" aria-label="Topology">
    ${edges}
    ${sources.map((each, index) => node(profile, 'source', each, yOf(index, sources.length), componentContent(each)))}
    ${channels.map((each) => node(profile, 'channel', each, channelY(each.name), channelContent(each)))}
    ${sinks.map((each, index) => node(profile, 'sink', each, yOf(index, sinks.length), componentContent(each)))}
  </svg>`;
}
