import { basename } from "node:path";
import { pMapIterable } from "p-map";
import type { BatchItem } from "../../batch/read-batch.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import { count, oneLine, shellWord, spend } from "../format.js";
import { batchStanding, troubleWith } from "../status/read-status.js";
import { countBy } from "../target.js";
import { answerInWords, countsInWords } from "../wording.js";
import { asPercent, charts, lineChart, mean } from "./charts.js";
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
import { badge, firstOf, leftOut, page, percent, section, table, tiles, when } from "./parts.js";

const MAX_ROWS = 200;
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
  remark: string;
  answer?: string;
  digest?: Digest;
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
    remark: status === "passed" ? "" : troubleWith(item),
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
  const answered = newestFirst.filter(({ answer }) => answer);
  const good = newestFirst.filter(({ status }) => status === "passed").slice(0, PASSED_IN_FULL);
  const inFull = [...new Set([...waiting, ...troubled, ...answered, ...good])].filter(({ digest }) => digest);
  const { cards, link } = await sprintsInFull(
    inFull.map(({ id, status, workDir }) => ({ title: id, status, workDir })),
  );

  const listOf = (list: Row[], heading: string, remarkOf: (row: Row) => Content): Content => {
    const [shown, more] = firstOf(list, MAX_ROWS, "items");
    const cells = shown.map((row) => [
      link(row.workDir, oneLine(row.id, 100)),
      badge(row.status),
      remarkOf(row),
      html`<span class="nowrap">${spend(row.usage)}</span>`,
      row.updatedAt && html`<span class="nowrap quiet">${when(row.updatedAt)}</span>`,
    ]);
    return [table(["Item", "Status", heading, "Cost", "Since"], cells), more];
  };
  const howToAnswer = `harness-kit answer ${shellWord(dir)} accept --item ID`;
  const usage = rows.reduce((total, row) => addUsage(total, row.usage), NO_USAGE);
  const body = [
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
        : html`<p>Oldest first. Accept, reject or retry each: <code>${howToAnswer}</code></p>`,
      listOf(waiting, "Found", ({ remark }) => remark),
    ),
    section(
      "Other items that have not passed",
      listOf(troubled, "Found", ({ remark }) => remark),
    ),
    section(
      "Human decisions",
      listOf(answered, "Decision", ({ answer }) => answer),
    ),
    section(
      "Items in full",
      cards,
      passed > good.length && leftOut(`Of those that passed, only the latest ${good.length} are here.`),
    ),
  ];
  const { status, message } = batchStanding(counts);
  return page({ kind: "Batch", title: basename(dir), status, summary: message, dir, body });
}
