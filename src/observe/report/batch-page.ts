import { basename } from "node:path";
import { pMapIterable } from "p-map";
import type { BatchItem } from "../../batch/read-batch.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { count, oneLine, shellWord, spend, titleOf } from "../format.js";
import { type Pass, passOf, spotChecksInWords, spotChecksOf } from "../spot-checks.js";
import { batchStanding, troubleWith } from "../status/read-status.js";
import { countBy } from "../target.js";
import { answerInWords, countsInWords, refusedInWords } from "../wording.js";
import { isEmptyOutput } from "./attempts.js";
import { asPercent, charts, lineChart, mean } from "./charts.js";
import { outputText } from "./diffs.js";
import { type Content, html } from "./html.js";
import {
  costOverTime,
  type Digest,
  digestOf,
  scoresOverTime,
  shortTime,
  smoothed,
  spendOfAll,
  sprintsInFull,
} from "./many.js";
import { anchorOf, badge, leftOut, page, percent, section, table, tiles, when } from "./parts.js";

const MAX_UNFOLDED = 200;
const PASSED_IN_FULL = 10;
const READ_AHEAD = 8;

interface Row {
  id: string;
  workDir: string;
  status: string;
  isWaiting: boolean;
  attempts: number;
  usage: UsageTotal;
  updatedAt: string;
  anchor: string;
  objective: string;
  /** The start of a passed output, or else what was found. */
  remark: string;
  answer?: string;
  isRefused: boolean;
  pass?: Pass;
  digest?: Digest;
}

function startOfOutput({ purged, output }: SprintRecord): string {
  if (purged) return "It was purged.";
  return isEmptyOutput(output) ? "The output is empty." : oneLine(outputText(output), 120);
}

async function rowOf(item: BatchItem): Promise<Row> {
  const { id, workDir, status, record } = item;
  return {
    id,
    workDir,
    status,
    isWaiting: status === "paused" && record?.reason === "needs-human",
    attempts: record?.attempts ?? 0,
    usage: record?.usage ?? NO_USAGE,
    updatedAt: record?.updatedAt ?? "",
    anchor: `item-${anchorOf(id)}`,
    objective: titleOf(record?.contract?.objective ?? "", 300),
    remark: record && (status === "passed" || status === "accepted") ? startOfOutput(record) : troubleWith(item),
    pass: await passOf(item),
    isRefused: item.refused !== undefined,
    answer: record?.answer && oneLine(answerInWords(record.answer), 300),
    digest: record && (await digestOf(workDir)),
  };
}

function ratesOverTime(decided: Row[]): Content {
  const groups = smoothed(decided);
  const share = (counts: (row: Row) => boolean | undefined) =>
    groups.map((group) => mean(group.map((row) => (counts(row) ? 1 : 0))));
  return lineChart({
    title: "Outcomes over time",
    labels: groups.map((group) => shortTime(group[0]?.updatedAt)),
    series: [
      { name: "Pass rate", values: share(({ status }) => status === "passed") },
      { name: "Human review rate", values: share(({ digest }) => digest?.asked) },
    ],
    format: asPercent,
    top: 1,
  });
}

export async function batchPage(dir: string, items: AsyncIterable<BatchItem>): Promise<string> {
  const rows: Row[] = [];
  for await (const row of pMapIterable(items, rowOf, { concurrency: READ_AHEAD })) rows.push(row);
  rows.sort((a, b) => (a.updatedAt < b.updatedAt ? -1 : 1));
  const counts = countBy(rows, ({ status }) => status);
  const digests = rows.flatMap(({ digest }) => digest ?? []);
  // An item that broke, or is under way, says nothing yet about the work.
  const decided = rows.filter(
    ({ status, digest }) =>
      ["passed", "failed", "accepted"].includes(status) || (digest?.asked && status !== "errored"),
  );
  const asked = decided.filter(({ digest }) => digest?.asked).length;
  const passed = counts.passed ?? 0;

  const waiting = rows.filter(({ isWaiting }) => isWaiting);
  const newestFirst = rows.toReversed();
  const troubled = newestFirst
    .filter(({ status, isWaiting }) => !isWaiting && status !== "passed" && status !== "accepted")
    .sort((a, b) => Number(b.status === "errored") - Number(a.status === "errored"));
  const answered = newestFirst.filter(({ status, answer }) => status === "accepted" || (status === "passed" && answer));
  const good = newestFirst.filter(({ status, answer }) => status === "passed" && !answer);
  const inFull = [...waiting, ...troubled, ...answered, ...good.slice(0, PASSED_IN_FULL)].filter(
    ({ digest }) => digest,
  );
  const { cards, anchors } = await sprintsInFull(inFull.map((row) => ({ ...row, title: row.id })));
  const objectives = new Set(rows.map(({ objective }) => objective).filter(Boolean));

  const listOf = (list: Row[], heading: string): Content => {
    const cells = list.map(({ id, anchor, objective, status, remark, answer, usage, updatedAt }) => [
      // A link leads to the item in full, or else to its row.
      html`<a href="#${anchor}" ${!anchors.has(anchor) && html`id="${anchor}"`}>${oneLine(id, 100)}</a>
        ${objectives.size > 1 && html`<p class="quiet">${oneLine(objective, 120)}</p>`}`,
      badge(status),
      [remark, answer && html`<p class="quiet">${answer}</p>`],
      html`<span class="nowrap">${spend(usage)}</span>`,
      updatedAt && html`<span class="nowrap quiet">${when(updatedAt)}</span>`,
    ]);
    const all = table(["Item", "Status", heading, "Cost", "Since"], cells);
    const isFolded = list === good && list.length > MAX_UNFOLDED;
    return isFolded ? html`<details><summary>Show all ${count(list.length)}</summary>${all}</details>` : all;
  };
  const howToAnswer = `harness-kit review ${shellWord(dir)}`;
  const passes = rows.flatMap(({ pass }) => pass ?? []);
  const refused = rows.filter(({ isRefused }) => isRefused).length;
  const usage = rows.reduce((total, row) => addUsage(total, row.usage), NO_USAGE);
  const body = [
    objectives.size === 1 && html`<p dir="auto"><strong>Objective:</strong> ${[...objectives]}</p>`,
    passes.some(({ check }) => check) &&
      html`<p class="callout info"><strong>Spot checks:</strong> ${spotChecksInWords(spotChecksOf(passes))}</p>`,
    refused > 0 && html`<p class="callout warn">${refusedInWords(refused)}</p>`,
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
      { label: "Cost", value: spend(usage), remark: spendOfAll(digests) },
    ]),
    section("Over time", charts(scoresOverTime(digests), ratesOverTime(decided), costOverTime("item", digests))),
    section(
      "Waiting for a person",
      waiting.length === 0
        ? html`<p>Nothing is waiting.</p>`
        : html`<p>Oldest first. To work through them: <code>${howToAnswer}</code></p>`,
      listOf(waiting, "Found"),
    ),
    section("Other items that have not passed", listOf(troubled, "Found")),
    section("Accepted or confirmed by a person", listOf(answered, "Output")),
    section("Passed", listOf(good, "Output")),
    section(
      "Items in full",
      cards,
      good.length > PASSED_IN_FULL && leftOut(`Of those that passed, at most the latest ${PASSED_IN_FULL} are here.`),
    ),
  ];
  const { status, message } = batchStanding(counts);
  return page({ kind: "Batch", title: basename(dir), status, summary: message, dir, body });
}
