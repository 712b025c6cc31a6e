import type { ReviewItem } from "../../core/roles.js";
import { sourceText } from "../../core/sources.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { splitInput } from "../item-view.js";
import { type Additions, chooseRows, verdictsOn } from "../report/attempts.js";
import { fileChanges, startOf } from "../report/diffs.js";
import { Budget, badge, type Content, type Html, html, leftOut, prose } from "../report/html.js";
import { sprintParts } from "../report/sprint-page.js";
import type { Item, Target } from "../target.js";
import { answerInWords, explain, oneLine, sentence, spend, unchangedInWords } from "../words.js";
import type { Entry } from "./catalog.js";
import { outputEditor, outputView } from "./output.js";
import { quoteMarker } from "./quotes.js";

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

type Action = keyof typeof ACTIONS;

/** What a person can do with an item now. The server holds an answer to the same list. */
export function actionsFor(
  kind: Target["kind"],
  { standing, answers }: Entry,
  record: SprintRecord | undefined,
): Action[] {
  if (!record || record.purged) return [];
  // A project's passes are commits, which a sprint's answer would not take back.
  if (standing === "passed") return kind === "project" ? [] : ["confirm", "overturn"];
  if (standing === "running") return ["guide"];
  if (!answers) return [];
  if (answers.includes("confirm")) return ["confirm", "accept", "write", "edit", "retry", "reject"];
  // With no attempt, a person can still accept a version of their own.
  if (answers.includes("edit")) return ["accept", "write", "edit", "retry", "reject"];
  return answers.includes("accept") ? ["accept", "retry", "reject"] : ["retry", "reject"];
}

function answerForm(actions: Action[], hasAttempt: boolean): Content {
  const buttons = actions.map((action, index) => {
    const [key, label] = ACTIONS[action];
    const needsEdit = action === "edit" || (action === "accept" && (!hasAttempt || actions.includes("confirm")));
    const shown = needsEdit ? "when-edited" : action === "confirm" && "unless-edited";
    const look = [index === 0 && "primary", shown].filter(Boolean).join(" ");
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

function markButtons({ criterionId, status }: ReviewItem): Content {
  const buttons = ["right", "wrong"].map(
    (mark) => html` <button type="button" data-mark="${mark}" data-criterion="${JSON.stringify(criterionId)}"
      aria-pressed="false" aria-label="The verdict on ${oneLine(criterionId, 60)} is ${mark}">${mark}</button>`,
  );
  return (status === "pass" || status === "fail") && html`<p class="marks quiet">This verdict is${buttons}</p>`;
}

async function verdictsOf(record: SprintRecord, budget: Budget, additions: Additions): Promise<Content> {
  const { workDir, review, contract: { criteria = [] } = {} } = record;
  if (!review) return leftOut("Nothing has been judged yet.");
  const attempt = { number: review.attempt, review, regressed: [] };
  const [rows, more] = chooseRows(criteria, [attempt]);
  return [await verdictsOn(attempt, { workDir, criteria, rows, anchor: "shown", budget }, additions), more];
}

function remarksOn({ error, refused, record }: Item, { standing }: Entry): Content {
  const ranOut = standing === "failed" && record?.reason !== "rejected" && record?.reason !== "files-changed";
  const remarks = [
    (error ?? record?.error)?.message,
    refused && "The latest run had other criteria, and left this item as it was.",
    record?.purged && "It was purged: only its status and spend are left.",
    record?.answer && answerInWords(record.answer),
    record?.editedBy !== undefined && `The output is as ${record.editedBy || "a person"} edited it.`,
    standing === "accepted" && record?.editedBy !== undefined && "The verdicts may be of the text before that edit.",
    record?.lastReview?.unchangedFrom !== undefined && unchangedInWords(record.lastReview.unchangedFrom),
    standing === "ready" && "It goes on when the work is next run.",
    ranOut && "To decide on it here, run the work again with --ask.",
  ].filter((remark) => typeof remark === "string");
  const tone = error || record?.error ? "bad" : "info";
  return remarks.length > 0 && html`<p class="callout ${tone}">${prose(remarks.join("\n"))}</p>`;
}

const pane = (title: string, ...body: Content[]): Html =>
  html`<section class="card pane" tabindex="0" aria-label="${title}"><h3>${title}</h3>${body}</section>`;

function sourceView(name: string, source: unknown, show: ReturnType<typeof quoteMarker>): Html {
  const body =
    source instanceof Uint8Array
      ? leftOut("It is an image or a PDF, which this page does not show.")
      : html`<p>${show(sourceText(source), name)}</p>`;
  return html`<h3 dir="auto">Source: ${oneLine(name, 80)}</h3>${body}`;
}

async function panesOf(record: SprintRecord, { place }: Entry, actions: Action[]): Promise<Content> {
  const { contract, output, bestAttempt, review, workDir } = record;
  const budget = new Budget();
  const show = quoteMarker(review?.items ?? []);
  const { objective, input } = splitInput(contract?.objective ?? "");
  const canMark = actions.length > 0 && !actions.includes("guide");
  const verdicts = await verdictsOf(record, budget, { show, after: canMark ? markButtons : undefined });
  const start = place.start ?? startOf(record);
  const { view, all: history } = await sprintParts(record, budget, { start });
  const snapshot = view.attempts[(bestAttempt ?? 0) - 1]?.snapshot;
  const files = start && snapshot && (await fileChanges(workDir, start, snapshot, new Budget()));
  const shown = bestAttempt === undefined ? leftOut("There is no output yet.") : outputView(output, show);
  const made = html`<div class="unless-editing">${shown}</div>${outputEditor(output === undefined ? "" : output)}`;
  const rules = contract?.constraints?.map((rule) => html`<li>${prose(rule)}</li>`) ?? [];
  return html`<div class="panes">
    ${pane(
      "Task",
      html`<p>${show(objective)}</p>`,
      rules.length > 0 && html`<details><summary>Constraints</summary><ul>${rules}</ul></details>`,
      input !== undefined && view.sources?.input !== input && html`<h3>Input</h3><p>${show(input)}</p>`,
      Object.entries(view.sources ?? {}).map(([name, source]) => sourceView(name, source, show)),
    )}
    ${pane("Output", made, files && html`<h3>Files</h3>${files}`)}
    ${pane("Verdicts", verdicts)}</div>
    <details class="history"><summary>Every attempt and decision</summary>${history}</details>`;
}

/** One item: the task, the output and the verdicts side by side, and what a person can answer. */
export async function itemArticle(kind: Target["kind"], entry: Entry, item: Item): Promise<Html> {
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
    ${record && !record.purged && (await panesOf(record, entry, actions))}${answerForm(actions, record?.bestAttempt !== undefined)}</article>`;
}
