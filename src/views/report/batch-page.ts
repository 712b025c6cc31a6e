import { type ItemView, viewBatch } from "../item-view.js";
import { spotChecksInWords } from "../spot-checks.js";
import type { SprintView } from "../sprint-view.js";
import { batchStatus } from "../status.js";
import { nameOf, type Target } from "../target.js";
import {
  count,
  countsInWords,
  oneLine,
  refusedInWords,
  shellWord,
  spend,
  spendByRole,
  unlistedInWords,
} from "../words.js";
import { asPercent, charts, costOverTime, lineChart, mean, scoresOverTime, shortTime, smoothed } from "./charts.js";
import {
  anchorOf,
  badge,
  type Content,
  firstOf,
  html,
  leftOut,
  page,
  percent,
  section,
  table,
  tiles,
  when,
} from "./html.js";
import { readViews, sprintsInFull } from "./sprint-page.js";

const MAX_UNFOLDED = 200;
const PASSED_IN_FULL = 10;

type Row = ItemView & { anchor: string; view?: SprintView };

function ratesOverTime(decided: Row[]): Content {
  const groups = smoothed(decided);
  const share = (counts: (row: Row) => boolean | undefined) =>
    groups.map((group) => mean(group.map((row) => (counts(row) ? 1 : 0))));
  return lineChart({
    title: "Outcomes over time",
    labels: groups.map((group) => shortTime(group[0]?.updatedAt)),
    series: [
      { name: "Pass rate", values: share(({ status }) => status === "passed") },
      { name: "Human review rate", values: share(({ view }) => view?.asked) },
    ],
    format: asPercent,
    top: 1,
  });
}

export async function batchPage(target: Target): Promise<string> {
  const { dir } = target;
  const batch = await viewBatch(target);
  const { items, notReached, unlisted } = batch;
  const { status, message, counts, usage, refused = 0, spotChecks } = batchStatus(dir, batch);
  const read = await readViews(items);
  const views = read.filter((view) => view !== undefined);
  const rows = items.map((item, index): Row => ({ ...item, anchor: `item-${anchorOf(item.id)}`, view: read[index] }));
  // An item that broke, or is under way, says nothing yet about the work.
  const decided = rows.filter(
    (row) => row.isDone || row.status === "failed" || (row.view?.asked && row.status !== "errored"),
  );
  const asked = decided.filter(({ view }) => view?.asked).length;
  const passed = counts.passed ?? 0;

  const waiting = rows.filter(({ standing }) => standing === "waiting");
  const newestFirst = rows.toReversed();
  const troubled = newestFirst
    .filter(({ standing, isDone }) => standing !== "waiting" && !isDone)
    .sort((a, b) => Number(b.status === "errored") - Number(a.status === "errored"));
  const answered = newestFirst.filter((row) => row.status === "accepted" || (row.status === "passed" && row.answer));
  const good = newestFirst.filter((row) => row.status === "passed" && !row.answer);
  const inFull = [...waiting, ...troubled, ...answered, ...good.slice(0, PASSED_IN_FULL)].filter(({ view }) => view);
  const { cards, anchors } = await sprintsInFull(inFull.map((row) => ({ ...row, title: row.id })));
  const objectives = new Set(rows.map(({ objective }) => objective).filter(Boolean));

  const listOf = (list: Row[], heading: string): Content => {
    const cells = list.map(({ id, anchor, objective, status, message, answer, usage, updatedAt }) => [
      // Only an item that is shown in full has a link. The row of any other can still be linked to.
      html`${anchors.has(anchor) ? html`<a href="#${anchor}">${oneLine(id, 100)}</a>` : html`<span id="${anchor}">${oneLine(id, 100)}</span>`}
        ${objectives.size > 1 && html`<p class="quiet">${oneLine(objective, 120)}</p>`}`,
      badge(status),
      [message, answer && html`<p class="quiet">${answer}</p>`],
      html`<span class="nowrap">${spend(usage)}</span>`,
      updatedAt && html`<span class="nowrap quiet">${when(updatedAt)}</span>`,
    ]);
    const all = table(["Item", "Status", heading, "Cost", "Since"], cells);
    const isFolded = list === good && list.length > MAX_UNFOLDED;
    return isFolded ? html`<details><summary>Show all ${count(list.length)}</summary>${all}</details>` : all;
  };
  const [unreached, moreUnreached] = firstOf(notReached, MAX_UNFOLDED, "rows");
  const body = [
    objectives.size === 1 && html`<p dir="auto"><strong>Objective:</strong> ${[...objectives]}</p>`,
    spotChecks && html`<p class="callout info"><strong>Spot checks:</strong> ${spotChecksInWords(spotChecks)}</p>`,
    refused > 0 && html`<p class="callout warn">${refusedInWords(refused)}</p>`,
    !!unlisted && html`<p class="callout info">${unlistedInWords(unlisted)}</p>`,
    tiles([
      { label: "Items", value: count(rows.length), remark: countsInWords(counts) },
      {
        label: "Pass rate",
        value: percent(passed, decided.length),
        remark: `${count(passed)} of ${count(decided.length)} with a verdict`,
      },
      {
        label: "Human review rate",
        value: percent(asked, decided.length),
        remark: `${count(asked)} asked, ${count(waiting.length)} waiting`,
      },
      { label: "Cost", value: spend(usage), remark: spendByRole(views) },
    ]),
    section("Over time", charts(scoresOverTime(views), ratesOverTime(decided), costOverTime("item", views))),
    section(
      "Waiting for a person",
      waiting.length === 0
        ? html`<p>Nothing is waiting.</p>`
        : html`<p>Oldest first. To work through them: <code>harness-kit review ${shellWord(dir)}</code></p>`,
      listOf(waiting, "Found"),
    ),
    section("Other items that have not passed", listOf(troubled, "Found")),
    section(
      "Not reached",
      unreached.length > 0 && html`<p dir="auto">${unreached.map((id) => oneLine(id, 100)).join(", ")}</p>`,
      moreUnreached,
    ),
    section("Accepted or confirmed by a person", listOf(answered, "Output")),
    section("Passed", listOf(good, "Output")),
    section(
      "Items in full",
      cards,
      good.length > PASSED_IN_FULL && leftOut(`Of those that passed, at most the latest ${PASSED_IN_FULL} are here.`),
    ),
  ];
  return page({ kind: "Batch", title: nameOf(target), status, summary: message, dir, body });
}
