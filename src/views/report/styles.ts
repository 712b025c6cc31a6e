export const STYLES = `
:root { color-scheme: light dark;
  --page: #f6f6f3; --card: #fff; --ink: #1c1e21; --quiet: #5a5f68; --line: #dedfda; --sunk: #f1f1ed;
  --good: #11632f; --good-bg: #dcf3e2; --bad: #a81c1c; --bad-bg: #fde4e1; --warn: #744a00; --warn-bg: #fcefc7;
  --info: #1b4db1; --info-bg: #e0eafd; --first: #2f66d0; --second: #d9822b; --third: #8a8f98; }
@media screen and (prefers-color-scheme: dark) { :root {
  --page: #121417; --card: #1b1e23; --ink: #e9eaec; --quiet: #a2a8b2; --line: #31363e; --sunk: #23272d;
  --good: #7fdc9e; --good-bg: #15341f; --bad: #ffa199; --bad-bg: #451b19; --warn: #f0cb6b; --warn-bg: #3a2e0d;
  --info: #9dbdff; --info-bg: #1a2b4d; --first: #6c9cf5; --second: #eba45c; --third: #7d838d; } }
* { box-sizing: border-box; }
body { max-width: 62rem; margin: 0 auto; padding: 2.25rem 1.25rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; overflow-wrap: anywhere; }
h1 { margin: .2rem 0 .7rem; font-size: 1.7rem; line-height: 1.2; letter-spacing: -.015em; }
h2 { margin: 2rem 0 .7rem; font-size: 1.1rem; }
h3, .label { margin: 1.1rem 0 .4rem; font-size: .85rem; font-weight: 600; color: var(--quiet); }
p { margin: .35rem 0; } ul, ol { margin: .25rem 0; padding-left: 1.2rem; }
a { color: var(--info); } footer { margin-top: 2.5rem; }
code, pre { font: .85em/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { margin: .35rem 0; padding: .6rem .75rem; border-radius: 6px; background: var(--sunk); white-space: pre-wrap; }
.prose { white-space: pre-wrap; unicode-bidi: isolate; }
.quiet { color: var(--quiet); font-size: .85rem; font-weight: 400; } .left-out { font-style: italic; }
.kind { color: var(--quiet); font-size: .78rem; font-weight: 600; letter-spacing: .08em; text-transform: uppercase; }
.good { --tone: var(--good); --tone-bg: var(--good-bg); } .bad { --tone: var(--bad); --tone-bg: var(--bad-bg); }
.warn { --tone: var(--warn); --tone-bg: var(--warn-bg); } .info { --tone: var(--info); --tone-bg: var(--info-bg); }
.idle { --tone: var(--quiet); --tone-bg: var(--sunk); }
.badge { display: inline-block; padding: .05rem .55rem; border-radius: 1rem; background: var(--tone-bg); color: var(--tone);
  font-size: .8rem; font-weight: 600; white-space: nowrap; }
.verdict .badge { margin-right: .3rem; padding: .15rem .8rem; font-size: .95rem; text-transform: capitalize; }
.card, .tiles > div, figure.chart, details.card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.callout { margin: 1rem 0; padding: .7rem 1rem; border-radius: 10px; background: var(--tone-bg); }
.callout pre { background: var(--card); }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(8rem, 1fr)); gap: .7rem; margin: 1.25rem 0 0; }
.tiles > div { padding: .75rem .95rem; } .tiles dt { color: var(--quiet); font-size: .85rem; } .tiles dd { margin: 0; }
.figure { font-size: 1.6rem; font-weight: 650; line-height: 1.3; font-variant-numeric: tabular-nums; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .5rem .9rem; text-align: left; } tbody tr { border-top: 1px solid var(--line); }
thead th { color: var(--quiet); font-size: .8rem; font-weight: 600; overflow-wrap: normal; }
.list td { vertical-align: top; } .list td:first-child { min-width: 8rem; } .nowrap { white-space: nowrap; }
.scroll { overflow-x: auto; }
.grid tbody th { min-width: 8rem; font-weight: 400; } .grid tbody th code { color: var(--quiet); }
.grid td, .grid thead th + th { width: 7.4rem; padding: .35rem .2rem; text-align: center; white-space: nowrap; }
.grid tr > :last-child { padding-right: .6rem; }
.cell { display: block; min-width: 2.3rem; padding: .3rem; border-radius: 6px; background: var(--tone-bg); color: var(--tone);
  font-size: .82rem; font-weight: 600; text-decoration: none; }
.cell.regressed { background: var(--bad); color: var(--card); }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(21rem, 100%), 1fr)); gap: .7rem; }
.charts > :first-child:nth-last-child(3) { grid-column: 1 / -1; }
figure { margin: 0; } figure.chart { padding: .8rem 1rem; } .chart figcaption { font-weight: 600; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; margin: .1rem 0 1rem; padding: 0; list-style: none; }
.legend li::before { content: ""; display: inline-block; width: .6rem; height: .6rem; margin-right: .35rem; border-radius: 2px; background: var(--series); }
.s0 { --series: var(--first); } .s1 { --series: var(--second); } .s2 { --series: var(--third); }
.plot { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .3rem .6rem; color: var(--quiet); font-size: .75rem; }
.y { display: flex; flex-direction: column; justify-content: space-between; margin: -.55rem 0; text-align: right; white-space: nowrap; }
.x { grid-column: 2; display: flex; justify-content: space-between; gap: .5rem; } .x.each { gap: 0; } .x.each span { flex: 1; text-align: center; }
.plot svg { width: 100%; height: 8.5rem; overflow: visible; } .plot line { stroke: var(--line); }
.plot rect, .plot circle { fill: var(--series); }
.plot polyline { fill: none; stroke: var(--series); stroke-width: 2; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
details.card { margin: .6rem 0; } details.card > div { padding: 0 1rem 1rem; }
summary { padding: .3rem 0; cursor: pointer; } details.card > summary { padding: .7rem 1rem; }
.item { margin: .6rem 0; padding-left: .8rem; border-left: 3px solid var(--tone); }
.shots { display: flex; flex-wrap: wrap; gap: .7rem; align-items: start; } .shots figure { max-width: 100%; }
.shots img { display: block; max-width: min(100%, 26rem); max-height: 20rem; border: 1px solid var(--line); border-radius: 6px; }
.shots label { display: block; font-size: .85rem; cursor: zoom-in; } .compared figure { flex: 1 1 9rem; max-width: 26rem; }
@media screen {
  .shots :has(> :checked) { position: fixed; inset: 0; z-index: 2; overflow: auto; background: var(--page); cursor: zoom-out; }
  .shots :has(> :checked) img { min-width: min(100%, 50rem); max-width: none; max-height: none; margin: 0 auto; border: 0; }
  .shots :checked { position: fixed; top: .5rem; right: 1.5rem; } }
[id] { scroll-margin-top: 1.5rem; } .place { margin-top: 0; scroll-margin-top: 7rem; } .place a { display: inline-block; padding: .2rem 0; }
.diff { padding: .4rem 0; } .diff > * { display: block; padding: 0 .75rem; text-decoration: none; }
.diff ins { background: var(--good-bg); color: var(--good); } .diff del { background: var(--bad-bg); color: var(--bad); }
.diff i { color: var(--quiet); font-style: normal; }
.log { margin: 0; padding: 0; list-style: none; } .log > li { padding: .6rem 1rem; } .log > li + li { border-top: 1px solid var(--line); }
@media (max-width: 40rem) {
  body { padding: 1.25rem .75rem; } h1 { font-size: 1.35rem; } .wide { display: none; } details.card > summary .quiet { display: block; }
  .grid th { padding: .5rem .6rem; } .grid td, .grid thead th + th { width: 2.7rem; }
  .list thead { display: none; } .list, .list tbody, .list tr, .list td { display: block; }
  .list tr { padding: .5rem 0; } .list tr:first-child { border: 0; } .list td { padding: .1rem .9rem; } .list td:empty { display: none; }
  .list td + td::before { content: attr(data-label) ": "; color: var(--quiet); font-size: .85rem; } }
@media print {
  body { max-width: none; padding: 0; background: none; print-color-adjust: exact; } .scroll { overflow: visible; }
  details:has(.item.bad, .item.warn, .callout)::details-content { content-visibility: visible; }
  .item, tr, figure { break-inside: avoid; } .place a, .shots input { display: none; } }
`;
