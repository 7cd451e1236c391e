// The topology as boxes that flow with the page, so that any name and any screen fits.
import { groupBy } from '../../../native-free/collections/lists.ts';
import { brief, percent, whole } from '../format.ts';
import type { Shares } from '../measures.ts';
import { type ChannelProfile, type ComponentProfile, findingFor, type Profile, stateOf } from '../profile.ts';
import type { Role } from '../sample.ts';
import { sparkline } from './chart.ts';
import { breakable, html, type Markup } from './html.ts';
import { ACTIVITY_ORDER, outlookText, shortType, unreadText } from './labels.ts';

function bar(parts: readonly [style: string, share: number][]): Markup {
  const spans = parts.map(
    ([style, share]) => html`<i class="${style}" style="width:${share * 100}%" title="${style} ${percent(share)}"></i>`,
  );
  return html`<div class="bar">${spans}</div>`;
}

export const timeBar = (shares: Shares): Markup => bar(ACTIVITY_ORDER.map((activity) => [activity, shares[activity]]));

interface Content {
  readonly figure: string;
  readonly notes: readonly (string | false)[];
  readonly trend: Markup;
  readonly bar: Markup;
}

function markOf(profile: Profile, role: Role, name: string): [state?: string, badge?: string] {
  const finding = findingFor(profile, role, name);
  if (finding) return [stateOf(finding), 'Bottleneck'];
  if (role !== 'channel' && profile.findings.some(({ holdsBack }) => holdsBack.includes(name)))
    return ['held', 'Held back'];
  const isWarned = profile.notices.some(({ isWarning, components }) => isWarning && components.includes(name));
  return isWarned ? ['warning', 'Warning'] : [];
}

function node(profile: Profile, role: Role, { name, type }: { name: string; type: string }, content: Content): Markup {
  const [state, badge] = markOf(profile, role, name);
  const notes = [`${shortType(type)} ${role}`, ...content.notes].filter(Boolean);
  return html`<div class="node ${state}" data-name="${name}"><span class="badge">${badge}</span>
    <p><b>${breakable(name)}</b><b class="figure">${content.figure}</b></p>
    <p class="note"><span>${notes.join(' · ')}</span>${content.trend}</p>${content.bar}</div>`;
}

function componentNode(profile: Profile, component: ComponentProfile, elsewhere: readonly string[] = []): Markup {
  const { role, up, eventsPerSecond, eventsPerSecondOverTime: rates, time, unread } = component;
  const [main] = ACTIVITY_ORDER.toSorted((a, b) => time[b] - time[a]);
  return node(profile, role, component, {
    figure: up ? `${brief(eventsPerSecond)}/s` : 'down',
    notes: [
      `${main} ${percent(time[main])}`,
      unread !== null && unreadText(unread),
      elsewhere.length > 0 && `also feeds ${elsewhere.join(', ')}`,
    ],
    trend: sparkline(rates, Math.max(1, ...rates)),
    bar: timeBar(time),
  });
}

function channelNode(profile: Profile, channel: ChannelProfile): Markup {
  const { fill, size, capacity, fillOverTime } = channel;
  return node(profile, 'channel', channel, {
    figure: percent(fill),
    notes: [`${size < 1e4 ? whole(size) : brief(size)} of ${brief(capacity)}`, outlookText(channel)],
    trend: sparkline(fillOverTime, 1),
    bar: bar([[fill >= 0.9 ? 'blocked' : 'level', fill]]),
  });
}

const usersOf = ({ components }: Profile, role: Role, { name }: ChannelProfile): ComponentProfile[] =>
  components.filter((each) => each.role === role && each.channels.includes(name));

/** A channel and its sinks, of which those of a group are framed. */
function branch(profile: Profile, channel: ChannelProfile): Markup {
  const groups = groupBy(usersOf(profile, 'sink', channel), ({ group }) => group);
  const sinks = [...groups].map(([group, members]) => {
    const nodes = members.map((sink) => componentNode(profile, sink));
    return group === null ? nodes : html`<div class="group column"><p>Group ${breakable(group)}</p>${nodes}</div>`;
  });
  return html`<div class="branch"><div class="column fed">${channelNode(profile, channel)}</div>
    <div class="column fed">${sinks.length > 0 ? sinks : html`<p class="note">No sink</p>`}</div></div>`;
}

/** Channels that have the same sources share a row. Those with a bottleneck come first. */
export function diagram(profile: Profile): Markup {
  const isMarked = (channel: ChannelProfile): boolean =>
    [
      { ...channel, role: 'channel' as const },
      ...usersOf(profile, 'source', channel),
      ...usersOf(profile, 'sink', channel),
    ].some(({ role, name }) => findingFor(profile, role, name));
  const markedFirst = profile.channels.toSorted((a, b) => Number(isMarked(b)) - Number(isMarked(a)));
  const sourceNames = (channel: ChannelProfile): string[] =>
    usersOf(profile, 'source', channel).map(({ name }) => name);
  const flows = groupBy(markedFirst, (channel) => sourceNames(channel).join(' '));
  return html`${[...flows.values()].map((channels) => {
    const isElsewhere = (name: string): boolean => !channels.some((channel) => channel.name === name);
    const sources = usersOf(profile, 'source', channels[0]).map((source) =>
      componentNode(profile, source, source.channels.filter(isElsewhere)),
    );
    return html`<div class="flow"><div class="column">${sources}</div>
      <div class="column">${channels.map((channel) => branch(profile, channel))}</div></div>`;
  })}`;
}
