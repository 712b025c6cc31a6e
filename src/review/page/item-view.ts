import { oneLine, spend } from "../../observe/format.js";
import { verdictOn } from "../../observe/report/attempts.js";
import { Budget } from "../../observe/report/budget.js";
import { fileChanges, startOf } from "../../observe/report/diffs.js";
import { chooseRows } from "../../observe/report/grid.js";
import { type Content, type Html, html, prose } from "../../observe/report/html.js";
import { badge, leftOut } from "../../observe/report/parts.js";
import { sprintParts } from "../../observe/report/sprint-page.js";
import type { Target } from "../../observe/target.js";
import { answerInWords, explain, sentence } from "../../observe/wording.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { splitInput } from "../input.js";
import type { Item } from "../items.js";
import type { Entry } from "./catalog.js";
import { outputEditor, outputView } from "./output.js";
import { quoteMarker } from "./quotes.js";

const LATEST_ATTEMPTS_SHOWN = 4;

const ACTIONS = {
  accept: ["a", html`Accept<span class="when-edited"> my version</span>`],
  write: ["e", "Edit"],
  edit: ["v", "Have my version judged"],
  retry: ["t", "Try again"],
  reject: ["r", "Reject"],
  confirm: ["a", "The pass is right"],
  overturn: ["r", "The pass is wrong"],
  guide: ["t", "Send the note"],
} as const;

export type Action = keyof typeof ACTIONS;

/** What a person can do with an item now. The server holds an answer to the same list. */
export function actionsFor(kind: Target["kind"], { standing }: Entry, record: SprintRecord | undefined): Action[] {
  if (!record || record.purged) return [];
  // A project's work is its files, and its passes are commits that a sprint's answer would not take back.
  const isOutput = kind !== "project";
  if (standing === "passed") return isOutput ? ["confirm", "overturn"] : [];
  if (standing === "running") return ["guide"];
  if (standing !== "waiting") return [];
  if (record.bestAttempt === undefined) return ["retry", "reject"];
  return isOutput ? ["accept", "write", "edit", "retry", "reject"] : ["accept", "retry", "reject"];
}

function answerForm(actions: Action[]): Content {
  const buttons = actions.map((action, index) => {
    const [key, label] = ACTIONS[action];
    const look = [index === 0 && "primary", action === "edit" && "when-edited"].filter(Boolean).join(" ");
    return html`<button type="button" class="${look}" data-do="${action}" data-key="${key}">${label}
      <kbd aria-hidden="true">${key}</kbd></button>`;
  });
  const hint =
    actions.includes("retry") || actions.includes("guide")
      ? "Note: why, or what the writer should change"
      : "Note: why";
  return (
    actions.length > 0 &&
    html`<div class="answer" role="group" aria-label="Your answer">
      <textarea name="note" rows="1" aria-label="Note" placeholder="${hint}"></textarea>${buttons}</div>`
  );
}

async function verdictsOf(record: SprintRecord, canMark: boolean, show: (text: string) => Html, budget: Budget) {
  const { workDir, review, contract: { criteria = [] } = {} } = record;
  if (!review) return leftOut("Nothing has been judged yet.");
  const attempt = { number: review.attempt, review, regressed: [] };
  const [rows, more] = chooseRows(criteria, [attempt]);
  const passes = (index: number) => Number(review.items[index]?.status === "pass");
  const verdicts: Content[] = [];
  for (const index of rows.toSorted((a, b) => passes(a) - passes(b))) {
    const { criterionId = "", status } = review.items[index] ?? {};
    const buttons = ["right", "wrong"].map(
      (mark) => html` <button type="button" data-mark="${mark}" data-criterion="${JSON.stringify(criterionId)}"
        aria-pressed="false" aria-label="The verdict on ${oneLine(criterionId, 60)} is ${mark}">${mark}</button>`,
    );
    const marks =
      canMark && (status === "pass" || status === "fail") && html`<p class="marks quiet">This verdict is${buttons}</p>`;
    verdicts.push(
      await verdictOn(attempt, index, { workDir, criteria, anchor: "shown", budget }, { show, more: marks }),
    );
  }
  return [verdicts, more];
}

function remarksOn({ error, refused, record }: Item, { standing }: Entry): Content {
  const ranOut = standing === "failed" && record?.reason !== "rejected";
  const remarks = [
    (error ?? record?.error)?.message,
    refused && "The latest run had other criteria, and left this item as it was.",
    record?.purged && "It was purged: only its status and spend are left.",
    record?.answer && answerInWords(record.answer),
    record?.editedBy !== undefined && `The output is as ${record.editedBy || "a person"} edited it.`,
    standing === "accepted" && record?.editedBy !== undefined && "The verdicts may be of the text before that edit.",
    standing === "ready" && "It goes on when the work is next run.",
    ranOut && "To decide on it here, run the work again with --ask.",
  ].filter((remark) => typeof remark === "string");
  const tone = error || record?.error ? "bad" : "info";
  return remarks.length > 0 && html`<p class="callout ${tone}">${prose(remarks.join("\n"))}</p>`;
}

const pane = (title: string, ...body: Content[]): Html =>
  html`<section class="card pane" tabindex="0" aria-label="${title}"><h3>${title}</h3>${body}</section>`;

async function panesOf(record: SprintRecord, { place }: Entry, actions: Action[]): Promise<Content> {
  const { contract, output, bestAttempt, review, workDir } = record;
  const budget = new Budget();
  const show = quoteMarker(review?.items ?? []);
  const { objective, input } = splitInput(contract?.objective ?? "");
  const verdicts = await verdictsOf(record, actions.length > 0 && !actions.includes("guide"), show, budget);
  const start = place.start ?? startOf(record);
  const { history, grid, attempts, screenshots, log } = await sprintParts(
    record,
    "",
    budget,
    LATEST_ATTEMPTS_SHOWN,
    start,
  );
  const snapshot = history.attempts[(bestAttempt ?? 0) - 1]?.snapshot;
  const files = start && snapshot && (await fileChanges(workDir, start, snapshot, new Budget()));
  const made =
    bestAttempt === undefined
      ? leftOut("There is no output yet.")
      : html`<div class="unless-editing">${outputView(output, show)}</div>${outputEditor(output)}`;
  const rules = contract?.constraints?.map((rule) => html`<li>${prose(rule)}</li>`) ?? [];
  return html`<div class="panes">
    ${pane(
      "Task",
      html`<p>${show(objective)}</p>`,
      rules.length > 0 && html`<details><summary>Constraints</summary><ul>${rules}</ul></details>`,
      input !== undefined && html`<h3>Input</h3><p>${show(input)}</p>`,
    )}
    ${pane("Output", made, files && html`<h3>Files</h3>${files}`)}
    ${pane("Verdicts", verdicts)}</div>
    <details class="history"><summary>Every attempt and decision</summary>${grid}${attempts}${screenshots}${log}</details>`;
}

/** One item: the task, the output and the verdicts side by side, and what a person can answer. */
export async function itemView(kind: Target["kind"], entry: Entry, item: Item): Promise<Html> {
  const { record } = item;
  const actions = actionsFor(kind, entry, record);
  const facts = record && [
    sentence(explain(record)),
    record.bestAttempt && `Attempt ${record.bestAttempt} of ${record.attempts} is shown.`,
    record.usage.costUsd > 0 && `It cost ${spend(record.usage)}.`,
  ];
  return html`<article id="item" data-key="${entry.key}" data-seq="${record?.seq}" data-attempt="${record?.bestAttempt}">
    <div class="title"><h2 dir="auto" tabindex="-1">${oneLine(entry.id)}</h2> ${badge(entry.standing)}
      <span class="quiet">${facts?.filter(Boolean).join(" ")}</span></div>
    ${remarksOn(item, entry)}
    <p class="callout warn when-stale">This item has moved on since you began your edit. Your text is kept below.</p>
    ${record && !record.purged && (await panesOf(record, entry, actions))}${answerForm(actions)}</article>`;
}
