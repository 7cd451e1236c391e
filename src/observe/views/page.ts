// The live page and the report: one document that needs nothing else.
import { createHash } from 'node:crypto';
import { brief, bytes, percent, whole } from '../format.ts';
import { findingFor, type Profile } from '../profile.ts';
import type { Role } from '../sample.ts';
import type { Finding } from '../verdict.ts';
import { chart } from './chart.ts';
import { diagram, timeBar } from './diagram.ts';
import { html, Markup } from './html.ts';
import { ACTIVITY_ORDER, ageText, factsOf, outlookText, PERCENTILE_LABELS, timingRows } from './labels.ts';
import { STYLE } from './style.ts';

/** Fetches the page again and swaps its content, so there is one renderer. Selected text is left alone. */
const REFRESH_SCRIPT = `
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(5000) });
  const next = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('main');
  const main = document.querySelector('main');
  const scrolls = [...main.querySelectorAll('.card')].map((card) => card.scrollLeft);
  main.replaceChildren(...next.children);
  main.querySelectorAll('.card').forEach((card, index) => { card.scrollLeft = scrolls[index] ?? 0; });
}
(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (document.hidden || !getSelection().isCollapsed) continue;
    document.body.classList.toggle('offline', await refresh().then(() => false, () => true));
  }
})();`;

const SETTING = /(\S+\.(?:sources|channels|sinks)\.\S*[\w*])/;

const stateOf = (finding: Finding | undefined): string => (finding ? (finding.stopped ? 'stopped' : 'limit') : '');

function list(title: string, sentences: readonly string[]): Markup | false {
  const withCode = (text: string): Markup[] =>
    text.split(SETTING).map((part, index) => (index % 2 ? html`<code>${part}</code>` : html`${part}`));
  return (
    sentences.length > 0 &&
    html`<div><h3>${title}</h3><ul>${sentences.map((text) => html`<li>${withCode(text)}</li>`)}</ul></div>`
  );
}

function verdict({ findings, verdict: text }: Profile): Markup {
  if (findings.length === 0) return html`<section class="card verdict clear"><p>${text}</p></section>`;
  return html`${findings.map(
    (finding) => html`<section class="card verdict ${stateOf(finding)}"><p>${finding.summary}</p>
      <div class="pair">${list('Evidence', finding.evidence)}${list('What would help', finding.remedies)}</div></section>`,
  )}`;
}

function table(
  titles: readonly string[],
  rows: readonly { state?: string; cells: readonly (string | Markup)[] }[],
): Markup | false {
  const body = rows.map(
    ({ state, cells }) => html`<tr class="${state}">${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  return (
    rows.length > 0 &&
    html`<section class="card"><table><tr>${titles.map((title) => html`<th>${title}</th>`)}</tr>${body}</table></section>`
  );
}

function tables(profile: Profile): Markup {
  const state = (role: Role, name: string): string => stateOf(findingFor(profile, role, name));
  const components = profile.components.map(
    ({ role, name, type, up, time, threadCpu, eventsPerSecond, bytesPerSecond }) => ({
      state: state(role, name),
      cells: [
        name,
        type.split('.').at(-1) as string,
        up ? brief(eventsPerSecond) : 'down',
        bytes(bytesPerSecond),
        html`<svg class="bar" width="120" height="8">${timeBar(time, 120)}</svg>`,
        ...ACTIVITY_ORDER.map((activity) => (time[activity] < 0.005 ? '·' : percent(time[activity]))),
        percent(threadCpu),
      ],
    }),
  );
  const channels = profile.channels.map((channel) => {
    const { name, type, fill, size, capacity, putsPerSecond, takesPerSecond } = channel;
    const cells = [
      name,
      type,
      percent(fill),
      whole(size),
      whole(capacity),
      brief(putsPerSecond),
      brief(takesPerSecond),
    ];
    return { state: state('channel', name), cells: [...cells, ageText(channel), outlookText(channel)] };
  });
  const timings = timingRows(profile).map(({ channel, timing, cells }) => ({ cells: [channel, timing, ...cells] }));
  return html`${table(['Component', 'Type', 'Events/s', 'Bytes/s', 'Time', ...ACTIVITY_ORDER, 'Thread CPU'], components)}
    ${table(['Channel', 'Type', 'Fill', 'Events', 'Capacity', 'In/s', 'Out/s', 'Oldest', 'Outlook'], channels)}
    ${table(['Channel', 'Delay', ...Object.values(PERCENTILE_LABELS)], timings)}`;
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
  const facts = [...factsOf(profile), `${endedAt.slice(0, 19).replace('T', ' ')} UTC`];
  return html`<header><h1><span>Millrace /</span> ${agent}</h1>${facts.map((fact) => html`<span>${fact}</span>`)}</header>
    ${verdict(profile)}
    <section class="card">${diagram(profile)}
      <p class="legend">${ACTIVITY_ORDER.map((activity) => html`<span><i class="${activity}"></i>${activity}</span>`)}</p></section>
    <div class="pair">${chart('Events per second', times, rates, brief)}${chart('Channel fill', times, fills, percent, 1)}</div>
    ${tables(profile)}`;
}

export function pageOf(profiles: readonly Profile[], { isLive }: { isLive: boolean }): string {
  const scriptPolicy = `; connect-src 'self'; script-src 'sha256-${createHash('sha256').update(REFRESH_SCRIPT).digest('base64')}'`;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:${isLive && scriptPolicy}">
<title>${profiles.map(({ agent }) => agent).join(', ')} · Millrace</title><link rel="icon" href="data:,">
<style>${new Markup(STYLE)}</style></head>
<body>${isLive && html`<p id="offline" role="alert">The agent does not answer. This is the last that was seen of it.</p>`}
<main>${profiles.map(sections)}</main>${isLive && html`<script>${new Markup(REFRESH_SCRIPT)}</script>`}</body></html>
`.text;
}
