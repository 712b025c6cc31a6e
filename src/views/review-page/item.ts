import type { ReviewItem } from "../../core/roles.js";
import { sourceText } from "../../core/sources.js";
import { type Address, placeOf, sprintAt } from "../../sprint/place.js";
import { readAttempt, type SprintRecord } from "../../sprint/read-sprint.js";
import { splitInput } from "../item-view.js";
import { type Additions, chooseRows, verdictsOn } from "../report/attempts.js";
import { fileChanges, startOf } from "../report/diffs.js";
import { Budget, badge, type Content, type Html, html, leftOut, prose } from "../report/html.js";
import { sprintParts } from "../report/sprint-page.js";
import type { Item } from "../rows.js";
import { takesChoice } from "../sprint-view.js";
import type { Target } from "../target.js";
import {
  answerInWords,
  explain,
  isEmptyOutput,
  NOT_REACHED,
  NOT_YET_JUDGED,
  oneLine,
  sentence,
  spend,
  unchangedInWords,
  undoInWords,
} from "../words.js";
import type { Entry } from "./catalog.js";
import { outputEditor, outputView } from "./output.js";
import { quoteMarker } from "./quotes.js";

/** Each action's key and label. `which` names the attempt, where there are several. */
const ACTIONS = {
  accept: ["a", (which) => html`Accept<span class="when-edited"> my version${which && " of"}</span>${which}`],
  write: ["e", () => "Edit"],
  edit: ["v", () => "Have my version judged"],
  retry: ["t", (which) => `Try again${which && ` from${which}`}`],
  reject: ["r", () => "Reject"],
  approve: ["a", (which) => `Approve${which}`],
  confirm: ["a", () => "The pass is right"],
  overturn: ["r", () => "The pass is wrong"],
  undo: ["u", () => "Undo this answer"],
  guide: ["t", () => "Send the note"],
} satisfies Record<string, [key: string, label: (which: string) => Content]>;

type Action = keyof typeof ACTIONS;

/** What an item's page needs beside the item. */
interface Context {
  kind: Target["kind"];
  /** The attempt that the person asked to see. */
  attempt?: number;
  /** The command that runs the work again. */
  runCommand?: string;
  linkTo: (attempt: number) => string;
}

function decisionsFor(kind: Target["kind"], { standing, answers, isDone }: Entry): Action[] {
  // A project's passes are commits, which a sprint's answer would not take back.
  if (isDone && kind === "project") return [];
  // In a batch, a pass that was sent back would leave the spot checks without being counted as wrong.
  const sendBack = kind === "sprint" ? (["retry"] as const) : [];
  if (isDone) return standing === "passed" ? ["confirm", "overturn", ...sendBack] : [...sendBack];
  if (standing === "running") return ["guide"];
  if (!answers) return [];
  if (answers.includes("confirm")) return ["approve", "accept", "write", "edit", "retry", "reject"];
  // With no attempt, a person can still accept a version of their own.
  if (answers.includes("edit")) return ["accept", "write", "edit", "retry", "reject"];
  return answers.includes("accept") ? ["accept", "retry", "reject"] : ["retry", "reject"];
}

/** What a person can do with an item now. The server holds an answer to the same list. */
export function actionsFor(kind: Target["kind"], entry: Entry, record: SprintRecord | undefined): Action[] {
  if (!record || record.purged) return [];
  const decisions = decisionsFor(kind, entry);
  return record.canUndo && !entry.place.inProject?.isClosed ? [...decisions, "undo"] : decisions;
}

/** The note is there even with no action, so that an update cannot take it from under a person who is typing. */
function answerForm(actions: Action[], { bestAttempt, attempts = 0 }: Partial<SprintRecord> = {}): Html {
  const which = bestAttempt && attempts > 1 ? ` attempt ${bestAttempt}` : "";
  const buttons = actions.map((action, index) => {
    const [key, label] = ACTIONS[action];
    const needsEdit =
      action === "edit" || (action === "accept" && (bestAttempt === undefined || actions.includes("approve")));
    const shown = needsEdit ? "when-edited" : action === "approve" && "unless-edited";
    const look = [index === 0 && action !== "undo" && "primary", shown].filter(Boolean).join(" ");
    // With an id, a button that has the focus is never turned into another.
    return html`<button type="button" id="do-${action}" class="${look}" data-do="${action}" data-key="${key}">${label(which)}
      <kbd aria-hidden="true">${key}</kbd></button>`;
  });
  const hint =
    actions.includes("retry") || actions.includes("guide")
      ? "Note: why, or what the writer should change"
      : "Note: why";
  return html`<div class="answer" role="group" aria-label="Your answer">
    <textarea name="note" rows="1" aria-label="Note" placeholder="${hint}"></textarea>${buttons}</div>`;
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
  if (record.notYetJudged) return leftOut("This version is not yet judged.");
  if (!review) return leftOut("Nothing has been judged yet.");
  const attempt = { number: review.attempt, review, regressed: [] };
  const [rows, more] = chooseRows(criteria, [attempt]);
  return [await verdictsOn(attempt, { workDir, criteria, rows, anchor: "shown", budget }, additions), more];
}

function remarksOn({ error, refused, record }: Item, { standing }: Entry, { runCommand }: Context): Content {
  const ranOut = standing === "failed" && record?.reason !== "rejected" && record?.reason !== "files-changed";
  const remarks = [
    (error ?? record?.error)?.message,
    refused && "The latest run had other criteria, and left this item as it was.",
    record?.purged && "It was purged: only its status and spend are left.",
    record?.undone && undoInWords(record.undone),
    record?.answer && answerInWords(record.answer),
    record?.editedBy !== undefined && `The output is as ${record.editedBy || "a person"} edited it.`,
    standing === "accepted" && record?.editedBy !== undefined && "The verdicts may be of the text before that edit.",
    record?.lastReview?.unchangedFrom !== undefined && unchangedInWords(record.lastReview.unchangedFrom),
    record?.notYetJudged ? NOT_YET_JUDGED : standing === "ready" && "It goes on when the work is next run.",
    standing === "ready" && runCommand && `To run it: ${runCommand}`,
    standing === "not-reached" && NOT_REACHED,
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

/** The three panes, and the history that goes below the buttons. */
async function panesOf(record: SprintRecord, { place }: Entry, actions: Action[]): Promise<[Html, Html]> {
  const { contract, output, bestAttempt, review, workDir } = record;
  const budget = new Budget();
  const show = quoteMarker(review && !record.notYetJudged ? review.items : []);
  const { objective, input } = splitInput(contract?.objective ?? "");
  const canMark = actions.some((action) => action !== "guide" && action !== "undo");
  const isWaiting = record.reason === "needs-human";
  const after = (verdict: ReviewItem): Content => [
    isWaiting && verdict.askPerson && html`<p class="callout warn">The review leaves this to you.</p>`,
    canMark && markButtons(verdict),
  ];
  const verdicts = await verdictsOf(record, budget, { show, after });
  const start = place.inProject?.start ?? startOf(record);
  const { view, all: history } = await sprintParts(record, place, budget, { start });
  const snapshot = view.attempts[(bestAttempt ?? 0) - 1]?.snapshot;
  const files = start && snapshot && (await fileChanges(workDir, start, snapshot, new Budget()));
  const isFilesOnly = files && isEmptyOutput(output ?? null);
  const shown =
    bestAttempt === undefined ? leftOut("There is no output yet.") : !isFilesOnly && outputView(output, show);
  const editor = outputEditor(output === undefined ? "" : output, view.outputSchema);
  const made = html`<div class="unless-editing">${shown}</div>${editor}`;
  const rules = contract?.constraints?.map((rule) => html`<li>${prose(rule)}</li>`) ?? [];
  const panes = html`${pane(
    "Task",
    html`<p>${show(objective)}</p>`,
    rules.length > 0 && html`<details><summary>Constraints</summary><ul>${rules}</ul></details>`,
    input !== undefined && view.sources?.input !== input && html`<h3>Input</h3><p>${show(input)}</p>`,
    Object.entries(view.sources ?? {}).map(([name, source]) => sourceView(name, source, show)),
  )}
    ${pane("Output", made, files && html`<h3>Files</h3>${files}`)}
    ${pane("Verdicts", verdicts)}`;
  return [panes, html`<details class="history"><summary>Every attempt and decision</summary>${history}</details>`];
}

/** The record, with the attempt that the person asked for in the place of the best. */
async function withAttempt(record: SprintRecord, address: Address, number: number | undefined): Promise<SprintRecord> {
  const isOther = number && number !== record.bestAttempt && takesChoice(record);
  const chosen = isOther && (await readAttempt(placeOf("serveReview", sprintAt(address)), number));
  if (!chosen) return record;
  const { output, review, editedBy } = chosen;
  return { ...record, output, review, editedBy, bestAttempt: number, notYetJudged: undefined };
}

function attemptChoice(record: SprintRecord, shown: SprintRecord, { linkTo }: Context): Content {
  if (!takesChoice(record) || record.attempts < 2) return false;
  const links = Array.from({ length: record.attempts }, (_, index) => {
    const number = index + 1;
    return html`<a href="${linkTo(number)}" ${number === shown.bestAttempt && html`aria-current="true"`}>Attempt
      ${number}${number === record.bestAttempt && " (best)"}</a>`;
  });
  return html`<nav class="attempts" aria-label="The attempt to answer">${links}</nav>`;
}

/** One item: the task, the output and the verdicts side by side, and what a person can answer. */
export async function itemArticle(entry: Entry, item: Item, context: Context): Promise<Html> {
  const { record: stored } = item;
  const { inProject } = entry.place;
  const record = stored && (await withAttempt(stored, item, context.attempt));
  const actions = actionsFor(context.kind, entry, record);
  const facts = record && [
    inProject && sentence(`${oneLine(entry.id, 80)}: ${inProject.story}`),
    sentence(explain(record)),
    record.bestAttempt && `Attempt ${record.bestAttempt} of ${record.attempts} is shown.`,
    record.usage.costUsd > 0 && `It cost ${spend(record.usage)}.`,
  ];
  const [panes, history] = record && !record.purged ? await panesOf(record, entry, actions) : [];
  // The buttons stand under the attempt that they are about, and the other attempts come after them.
  return html`<article id="item" data-key="${entry.key}" data-seq="${record?.seq}" data-attempt="${record?.bestAttempt}"
    data-best="${stored?.bestAttempt}">
    <div class="title"><h2 dir="auto" tabindex="-1">${oneLine(inProject?.title ?? entry.id)}</h2> ${badge(entry.standing)}
      <span class="quiet">${facts?.filter(Boolean).join(" ")}</span></div>
    <div>${remarksOn({ ...item, record }, entry, context)}${stored && record && attemptChoice(stored, record, context)}</div>
    <p class="callout warn when-stale">This item has moved on since you began your edit. Your text is kept below.</p>
    <div class="panes">${panes}</div>${answerForm(actions, record)}${history}</article>`;
}
