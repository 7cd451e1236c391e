// The live page and the report: one document that needs nothing else.
import { createHash } from 'node:crypto';
import { brief, bytes, percent, whole } from '../format.ts';
import { findingFor, type Profile, stateOf } from '../profile.ts';
import type { Role } from '../sample.ts';
import type { Finding } from '../verdict.ts';
import { chart, MOST_LINES, type Series } from './chart.ts';
import { diagram, timeBar } from './diagram.ts';
import { breakable, html, Markup } from './html.ts';
import { ACTIVITY_ORDER, ageText, factsOf, outlookText, PERCENTILE_LABELS, shortType, timingRows } from './labels.ts';
import { STYLE } from './style.ts';

/**
 * Fetches the page again, so there is one renderer. It changes only what differs: an element that was replaced would
 * lose the focus, its scroll position and a swipe that is under way.
 */
const REFRESH_SCRIPT = `
function patch(node, next) {
  if (node.isEqualNode(next)) return;
  if (node.nodeName !== next.nodeName) return node.replaceWith(next);
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = next.nodeValue);
  for (const name of node.getAttributeNames()) if (!next.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of next.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const [children, wanted] = [[...node.childNodes], [...next.childNodes]];
  wanted.forEach((child, index) => (children[index] ? patch(children[index], child) : node.append(child)));
  for (const child of children.slice(wanted.length)) child.remove();
}
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(5000) });
  const next = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('main');
  if (!next) return 'offline';
  if (!getSelection().isCollapsed) return 'paused';
  patch(document.querySelector('main'), next);
  return '';
}
(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    document.body.className = document.hidden ? 'paused' : await refresh().catch(() => 'offline');
  }
})();`;

const SETTING = /(\S+\.(?:sources|channels|sinks)\.\S*[\w*])/;

function list(title: string, sentences: readonly string[]): Markup | false {
  const withCode = (text: string): Markup[] =>
    text.split(SETTING).map((part, index) => (index % 2 ? html`<code>${part}</code>` : html`${part}`));
  return (
    sentences.length > 0 &&
    html`<div><h3>${title}</h3><ul>${sentences.map((text) => html`<li>${withCode(text)}</li>`)}</ul></div>`
  );
}

function verdict({ state, findings, notices, verdict: text }: Profile): Markup {
  const card = (style: string, summary: string, details?: Markup): Markup =>
    html`<section class="card verdict ${style}"><p>${summary}</p>${details}</section>`;
  if (findings.length + notices.length === 0) return card(state, text);
  const details = ({ evidence, remedies }: Finding): Markup =>
    html`<div class="pair">${list('Evidence', evidence)}${list('What would help', remedies)}</div>`;
  return html`${findings.map((each) => card(stateOf(each), each.summary, details(each)))}${notices.map((each) => card(stateOf(each), each.summary))}`;
}

type Row = { state?: string; name: string; cells: readonly (string | Markup)[] };

function table(label: string, titles: readonly string[], rows: readonly Row[]): Markup | false {
  const body = rows.map(
    ({ state, name, cells }) =>
      html`<tr class="${state}"><td>${breakable(name)}</td>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  return (
    rows.length > 0 &&
    html`<div class="card"><section class="scroller" tabindex="0" aria-label="${label}"><table><tr>${titles.map((title) => html`<th>${title}</th>`)}</tr>${body}</table></section></div>`
  );
}

function tables(profile: Profile): Markup {
  const state = (role: Role, name: string): string | undefined => {
    const finding = findingFor(profile, role, name);
    return finding && stateOf(finding);
  };
  const components = profile.components.map(
    ({ role, name, type, up, time, threadCpu, eventsPerSecond, bytesPerSecond }) => ({
      state: state(role, name),
      name,
      cells: [
        shortType(type),
        up ? brief(eventsPerSecond) : 'down',
        bytes(bytesPerSecond),
        timeBar(time),
        ...ACTIVITY_ORDER.map((activity) => (time[activity] < 0.005 ? '·' : percent(time[activity]))),
        percent(threadCpu),
      ],
    }),
  );
  const channels = profile.channels.map((channel) => {
    const { name, type, fill, size, capacity, putsPerSecond, takesPerSecond } = channel;
    const cells = [type, percent(fill), whole(size), whole(capacity), brief(putsPerSecond), brief(takesPerSecond)];
    return { state: state('channel', name), name, cells: [...cells, ageText(channel), outlookText(channel)] };
  });
  const timings = timingRows(profile).map(({ channel, timing, cells }) => ({
    name: channel,
    cells: [timing, ...cells],
  }));
  return html`${table('Components', ['Component', 'Type', 'Events/s', 'Bytes/s', 'Time', ...ACTIVITY_ORDER, 'Thread CPU'], components)}
    ${table('Channels', ['Channel', 'Type', 'Fill', 'Events', 'Capacity', 'In/s', 'Out/s', 'Oldest', 'Outlook'], channels)}
    ${table('Delays', ['Channel', 'Delay', ...Object.values(PERCENTILE_LABELS)], timings)}`;
}

function sections(profile: Profile): Markup {
  const { agent, endedAt, times, components, channels } = profile;
  const rates = components
    .filter(({ role }) => role !== 'channel')
    .map(({ name, role, eventsPerSecondOverTime }) => ({
      name,
      values: eventsPerSecondOverTime,
      isDashed: role === 'sink',
    }));
  const fills = channels.map(({ name, fillOverTime }) => ({ name, values: fillOverTime }));
  const rank = ({ name, values }: Series): number =>
    profile.bottlenecks.includes(name) ? Number.MAX_VALUE : Math.max(...values);
  // The order of the config keeps each line's colour from one refresh to the next.
  const foremost = (all: readonly Series[]): Series[] => {
    const shown = all.toSorted((a, b) => rank(b) - rank(a)).slice(0, MOST_LINES);
    return all.toSorted((a, b) => Number(shown.includes(b)) - Number(shown.includes(a)));
  };
  const facts = [...factsOf(profile), `${endedAt.slice(0, 19).replace('T', ' ')} UTC`];
  return html`<header><h1><span>Millrace /</span> ${agent}</h1>${facts.map((fact) => html`<span>${fact}</span>`)}</header>
    <div class="column">${verdict(profile)}</div>
    <section class="card">${diagram(profile)}
      <p class="legend">${ACTIVITY_ORDER.map((activity) => html`<span><i class="${activity}"></i>${activity}</span>`)}</p></section>
    <div class="pair">${chart('Events per second', times, foremost(rates), brief)}${chart('Channel fill', times, foremost(fills), percent, 1)}</div>
    ${tables(profile)}`;
}

export function pageOf(profiles: readonly Profile[], { isLive }: { isLive: boolean }): string {
  const scriptPolicy = `; connect-src 'self'; script-src 'sha256-${createHash('sha256').update(REFRESH_SCRIPT).digest('base64')}'`;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:${isLive && scriptPolicy}">
<title>${profiles.map(({ agent }) => agent).join(', ')} · Millrace</title><link rel="icon" href="data:,">
<style>${new Markup(STYLE)}</style></head>
<body>${isLive && html`<p id="offline" role="alert">Lost contact with the agent. This is the last that was seen of it.</p><p id="paused" role="status">Paused while text is selected.</p>`}
<main>${profiles.map(sections)}</main>${isLive && html`<script>${new Markup(REFRESH_SCRIPT)}</script>`}</body></html>
`.text;
}
