const SERIES = ['#3b7ddd', '#e08a1e', '#1fa378', '#a05fd6', '#d9548b', '#1aa5bd', '#8d9a24', '#8a7468'];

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
.card { background: var(--card); border: 1px solid var(--rule); border-radius: 10px; padding: 16px 18px; overflow-x: auto }
.pair { display: grid; gap: 14px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)) }
.limit { --state: var(--limit) } .stopped { --state: var(--failing) } .clear { --state: var(--working) }
.held { --state: var(--soft) }
.verdict { border-left: 4px solid var(--state) }
.verdict > p { margin: 0; font-size: 17px; font-weight: 600 }
.verdict .pair { margin-top: 12px; gap: 12px 32px }
.verdict ul { margin: 0; padding-left: 18px; overflow-wrap: anywhere }
.verdict li::marker { color: var(--state) }
code { font: 12.5px ui-monospace, monospace; background: var(--page); padding: 1px 4px; border-radius: 4px }
svg { display: block }
svg text { fill: var(--soft); font-size: 12px }
.diagram { min-width: 760px }
.box { fill: var(--card); stroke: var(--pipe) }
.limit .box, .stopped .box { stroke: var(--state); stroke-width: 2; fill: color-mix(in srgb, var(--state) 7%, var(--card)) }
svg .name, svg .figure { fill: var(--ink); font-size: 16px; font-weight: 600 }
.badge { fill: var(--state) }
svg .badge-text { fill: var(--card); font-size: 10px; font-weight: 700; letter-spacing: .06em }
.bar { clip-path: inset(0 round 4px) }
.edge { color: var(--pipe) } .edge.pressed { color: var(--blocked) }
.pipe { fill: none; stroke: currentColor } .still .pipe { stroke-dasharray: 4 5 } .tip { fill: currentColor }
${['working', 'intercepting', 'waiting', 'blocked', 'failing', 'starved'].map((name) => `.${name} { fill: var(--${name}); background: var(--${name}) }`).join('\n')}
.level { fill: var(--soft) }
.chart text { font-size: 11px } .grid { stroke: var(--rule) }
.line { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round } .area { fill: currentColor; opacity: .06 }
.dashed .line { stroke-dasharray: 5 5 }
${SERIES.map((colour, index) => `.s${index} { color: ${colour} }`).join('\n')}
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 8px 0 0; font-size: 12px; color: var(--soft) }
.legend i { display: inline-block; width: 10px; height: 10px; border-radius: 3px; margin-right: 6px }
.legend .stroke { width: 16px; height: 4px; border-radius: 0; border-top: 2px solid } .legend .dashed { border-top-style: dashed }
table { width: 100%; border-collapse: collapse; white-space: nowrap }
th, td { padding: 6px 0 6px 16px; text-align: right }
th:nth-child(-n + 2), td:nth-child(-n + 2) { text-align: left }
th:first-child, td:first-child { padding-left: 0; font-weight: 600 }
td { border-top: 1px solid var(--rule) } td:nth-child(2) { color: var(--soft) } td svg { margin-left: auto }
tr.limit td:first-child, tr.stopped td:first-child { color: var(--state) }
#offline { display: none; margin: 0; padding: 8px; text-align: center; background: var(--failing); color: #fff }
.offline #offline { display: block } .offline main { opacity: .5 }
`;
