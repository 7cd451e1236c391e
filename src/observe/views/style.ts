import { ACTIVITY_ORDER } from './labels.ts';

const SERIES = ['#3b7ddd', '#e08a1e', '#1fa378', '#a05fd6', '#d9548b', '#1aa5bd'];

export const STYLE = `
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2330; --soft: #5d6878; --rule: #e2e5ea;
  --working: #1fa378; --intercepting: #a05fd6; --waiting: #3b7ddd; --blocked: #eda12f; --failing: #d93c3c;
  --starved: #dfe3e9; --limit: #c9560c; --pipe: #a9b3c1 }
@media (prefers-color-scheme: dark) { :root { --page: #11151b; --card: #1a2029; --ink: #e7ebf0; --soft: #9aa6b6;
  --rule: #2b3440; --starved: #343e4c; --limit: #f0853a; --failing: #f06060; --pipe: #566476 } }
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.5 Inter, system-ui, sans-serif;
  font-variant-numeric: tabular-nums }
main { max-width: 1180px; margin: auto; padding: 20px; display: grid; gap: 14px; grid-template-columns: minmax(0, 1fr) }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 18px; color: var(--soft) }
h1 { margin: 0 auto 0 0; font-size: 20px; color: var(--ink) }
h1 span { font-weight: 400; color: var(--soft) }
h2, h3, th { font-size: 11px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; color: var(--soft) }
h2, h3 { margin: 0 0 8px }
.card { background: var(--card); border: 1px solid var(--rule); border-radius: 10px; padding: 16px 18px }
.scroller { overflow-x: auto }
.column { display: grid; gap: 12px; align-content: start; grid-template-columns: minmax(0, 1fr) }
.pair { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)) }
.limit { --state: var(--limit) } .stopped { --state: var(--failing) } .clear { --state: var(--working) }
.warning { --state: var(--blocked) } .notice { --state: var(--waiting) } .held, .measuring { --state: var(--soft) }
.verdict { border-left: 4px solid var(--state) }
.verdict > p { margin: 0; font-size: 17px; font-weight: 600; overflow-wrap: anywhere }
.verdict.warning > p, .verdict.notice > p { font-size: 15px }
.verdict .pair { margin-top: 12px; gap: 12px 32px }
.verdict ul { margin: 0; padding-left: 18px; overflow-wrap: anywhere }
.verdict li::marker { color: var(--state) }
code { font: 12.5px ui-monospace, monospace; background: var(--page); padding: 1px 4px; border-radius: 4px }
svg { display: block }
svg text { fill: var(--soft); font-size: 12px }
.flow { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 2.2fr); padding: 14px 0; border-bottom: 1px solid var(--rule) }
.flow:first-child { padding-top: 4px }
.branch { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)) }
.fed { position: relative; padding-left: 36px }
.fed::before { content: '→'; position: absolute; left: 9px; top: 20px; font-size: 20px; color: var(--soft) }
.node { position: relative; padding: 10px 12px; border: 1px solid var(--pipe); border-radius: 10px }
.node p { display: flex; justify-content: space-between; gap: 10px; margin: 0 0 3px; overflow-wrap: anywhere; line-height: 1.3 }
.node.limit, .node.stopped, .node.warning { border-color: var(--state); box-shadow: 0 0 0 1px var(--state);
  background: color-mix(in srgb, var(--state) 7%, var(--card)) }
.figure { flex: none } .note { font-size: 12px; color: var(--soft) }
.trend { flex: none; width: 60px; height: 16px; fill: none; stroke: var(--soft) }
.badge { position: absolute; top: -9px; left: 12px; padding: 0 8px; border-radius: 9px; background: var(--state); color: var(--card);
  font-size: 10px; line-height: 16px; font-weight: 700; letter-spacing: .06em; text-transform: uppercase }
.badge:empty { display: none } .warning .badge { color: #1b2330 }
.group { padding: 6px 8px 8px; border: 1px dashed var(--pipe); border-radius: 12px }
.group > p { margin: 0; font-size: 12px; color: var(--soft); overflow-wrap: anywhere }
.bar { display: flex; height: 8px; border-radius: 4px; overflow: hidden; background: var(--starved) }
${ACTIVITY_ORDER.map((name) => `.${name} { fill: var(--${name}); background: var(--${name}) }`).join('\n')}
.level { fill: var(--soft) }
.chart text { font-size: 11px } .grid { stroke: var(--rule) }
.line { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round } .area { fill: currentColor; opacity: .06 }
.dashed .line { stroke-dasharray: 5 5 }
${SERIES.map((colour, index) => `.s${index} { color: ${colour} }`).join('\n')}
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 8px 0 0; font-size: 12px; color: var(--soft) }
.legend span { overflow-wrap: anywhere }
.legend i { display: inline-block; width: 10px; height: 10px; border-radius: 3px; margin-right: 6px }
.legend .stroke { width: 16px; height: 4px; border-radius: 0; border-top: 2px solid } .legend .dashed { border-top-style: dashed }
table { width: 100%; border-collapse: collapse; white-space: nowrap }
th, td { padding: 6px 0 6px 12px; text-align: right }
th:nth-child(-n + 2), td:nth-child(-n + 2) { text-align: left }
th:first-child, td:first-child { padding-left: 0; font-weight: 600; position: sticky; left: 0; background: var(--card);
  white-space: normal; overflow-wrap: anywhere; min-width: min(200px, 40vw) }
td { border-top: 1px solid var(--rule) } td:nth-child(2) { color: var(--soft) } td .bar { width: 120px; margin-left: auto }
tr.limit td:first-child, tr.stopped td:first-child { color: var(--state) }
#offline, #paused { display: none; position: fixed; inset: 0 0 auto; z-index: 1; margin: 0; padding: 2px 8px; text-align: center;
  background: var(--ink); color: var(--card); pointer-events: none; user-select: none }
#offline { padding: 8px; background: var(--failing); color: #fff }
.offline #offline, .paused #paused { display: block }
.offline main { opacity: .5; filter: grayscale(1) } .paused .verdict { --state: var(--soft) }
@media (max-width: 760px) { main { padding: 20px 10px } .card { padding: 12px } .verdict > p { font-size: 15px }
  .flow, .branch { grid-template-columns: minmax(0, 1fr); gap: 12px }
  .fed { margin-left: 4px; padding-left: 20px } .fed + .fed { margin-left: 24px } .fed::before { content: '↳'; left: 0; top: 4px }
  .chart text { font-size: 17px } }
`;
