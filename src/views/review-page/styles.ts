import { STYLES } from "../report/styles.js";

/** The report's styles, and the review page's layout. */
export const REVIEW_STYLES = `${STYLES}
body { max-width: 110rem; padding: .8rem 1rem 0; }
#screen { display: grid; grid-template-columns: 15rem minmax(0, 1fr); gap: .7rem 1rem; align-items: start; }
header { grid-column: 1 / -1; } h1, h2 { margin: 0; font-size: 1.2rem; } section > h2 { margin: 1rem 0 .4rem; } h2:focus { outline: none; }
.title, .bar, .answer, .steps { display: flex; flex-wrap: wrap; gap: .4rem .6rem; align-items: center; }
.name, .bar [type=search] { margin-left: auto; } .bar { margin-top: .5rem; } .bar nav { display: flex; gap: .2rem; }
.attempts { display: flex; flex-wrap: wrap; gap: .2rem; margin-top: .4rem; }
.bar nav a, .attempts a { padding: .35rem .7rem; border-radius: 6px; text-decoration: none; white-space: nowrap; }
nav a[aria-current] { background: var(--info-bg); font-weight: 600; }
input, select, textarea, button { max-width: 100%; padding: .35rem .6rem; border: 1px solid var(--third); border-radius: 6px;
  background: var(--card); color: var(--ink); font: inherit; } ::placeholder { color: var(--quiet); }
button { cursor: pointer; } .primary, [aria-pressed=true] { border-color: var(--info); background: var(--info); color: var(--card); }
:focus-visible, button:focus { outline: 3px solid var(--second); outline-offset: 1px; }
kbd { padding: 0 .3rem; border: 1px solid; border-radius: 4px; font: .75rem ui-monospace, monospace; }
.steps { margin: 0 0 .3rem; } .steps span { margin-right: auto; } .steps a { padding: .25rem; }
.queue ol { position: relative; max-height: calc(100vh - 11.5rem); margin: 0; padding: 0; overflow-y: auto; list-style: none; }
.queue li a { display: block; padding: .35rem .6rem; border-radius: 6px; color: inherit; text-decoration: none; }
.queue li .quiet { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.queue li .story { white-space: normal; }
main .callout { margin: .4rem 0; padding: .45rem .8rem; } .nothing { padding: 4rem 1rem; text-align: center; font-size: 1.1rem; }
.panes { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: .7rem; margin-top: .6rem; }
.pane { position: relative; max-height: max(20rem, 100vh - 18rem); padding: 0 1rem .8rem; overflow-y: auto; } .pane h3 { margin-top: .8rem; }
mark { border-radius: 3px; background: var(--tone-bg); color: inherit; } mark.warn { box-shadow: 0 2px var(--second); }
.data dl, .data dd { margin: 0; } .data dt { margin-top: .3rem; color: var(--quiet); font-size: .85rem; } .data dd > dl { padding-left: .8rem; }
.marks button { padding: .1rem .6rem; } .field { display: block; margin: .4rem 0; }
#editor textarea { display: block; width: 100%; field-sizing: content; } #editor [name=output] { min-height: 12rem; }
.answer { position: sticky; bottom: 0; padding: .6rem 0; border-top: 1px solid var(--line); background: var(--page); }
.answer textarea { flex: 1 1 14rem; max-height: 8rem; field-sizing: content; } .history { margin: .3rem 0; }
body:not(.editing) .when-editing, body:not(.edited) .when-edited, body:not(.stale) .when-stale, .edited .unless-edited,
.answer:not(:focus-within, :has(button)):has(:placeholder-shown),
.editing :is(.unless-editing, [data-do=write]) { display: none; }
#notice:not(:empty) { position: fixed; top: .6rem; left: 50%; z-index: 1; width: max-content; max-width: 92vw; margin: 0; padding: .5rem 1rem; color: var(--ink);
  border: 1px solid var(--tone); border-radius: 8px; background: var(--tone-bg); transform: translateX(-50%); pointer-events: none; }
footer { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: center; margin: .3rem 0; }
@media (max-width: 64rem) {
  #screen, .panes { grid-template-columns: minmax(0, 1fr); } .queue ol { max-height: 6.5rem; } .pane { max-height: 70vh; }
  .answer { position: static; } .answer button { flex: 1 1 auto; }
  .name, .bar [type=search] { margin-left: 0; } .bar > input, .bar > select { flex: 1 1 8rem; min-width: 0; } .bar > input { flex-basis: 100%; } }
@media (hover: none), (max-width: 40rem) { kbd, .keys { display: none; } }
`;
