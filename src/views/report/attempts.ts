import { type Criterion, isRequired } from "../../core/contract.js";
import { describeUndone } from "../../core/loop/changed-files.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { addUsage } from "../../core/usage.js";
import type { AttemptView } from "../sprint-view.js";
import { duration, isEmptyOutput, oneLine, outputText, spend } from "../words.js";
import { attachments } from "./attachments.js";
import { fileChanges, textDiff } from "./diffs.js";
import {
  anchorOf,
  type Budget,
  badge,
  type Content,
  firstOf,
  type Html,
  html,
  leftOut,
  prose,
  toneOf,
} from "./html.js";

const MAX_ROWS = 200;
const MAX_OUTPUT_LENGTH = 10_000;
const MARKS = { pass: "✓", fail: "✗", error: "!", skipped: "–", regressed: "▼" };

interface AttemptContext {
  workDir: string;
  criteria: Criterion[];
  /** The positions in `criteria` of those that are shown. */
  rows: number[];
  anchor: string;
  /** The snapshot or commit that the first attempt started from. */
  start?: string;
  budget: Budget;
}

type Judged = Pick<AttemptView, "number" | "review" | "regressed">;

/** The positions of the criteria to show. Where there are too many, those that ever did not pass come first. */
export function chooseRows(criteria: Criterion[], attempts: Pick<AttemptView, "review">[]): [number[], Content] {
  const hasFault = (index: number) => attempts.some(({ review }) => review && review.items[index]?.status !== "pass");
  const all = criteria.map((_, index) => index);
  const byNeed = [...all.filter(hasFault), ...all.filter((index) => !hasFault(index))];
  const [rows, more] = firstOf(byNeed, MAX_ROWS, "criteria");
  return [rows.sort((a, b) => a - b), more];
}

const statusOf = ({ status, criterionId }: ReviewItem, { regressed }: Judged): keyof typeof MARKS =>
  regressed.includes(criterionId) ? "regressed" : status;

function terms(criterion: Criterion): string {
  const { minScore, weight } = criterion;
  return [
    !isRequired(criterion) && "optional",
    minScore !== undefined && `needs ${minScore}`,
    weight !== undefined && `weight ${weight}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** `prefix` names the sprint, in a page that has several. */
function attemptAnchor(prefix: string, attempt: number, criterionId?: string): string {
  return [prefix, `attempt-${attempt}`, criterionId && anchorOf(criterionId)].filter(Boolean).join("__");
}

function cell(attempt: AttemptView, index: number, anchor: string): Html {
  const item = attempt.review?.items[index];
  if (!item) return html`<td></td>`;
  const status = statusOf(item, attempt);
  const word = item.score === undefined || status === "regressed" ? status : item.score.toFixed(2);
  return html`<td><a class="cell ${toneOf(status)} ${status}" href="#${attemptAnchor(anchor, attempt.number, item.criterionId)}"
    aria-label="Attempt ${attempt.number}: ${status} ${word !== status && word}">${MARKS[status]}<span class="wide"> ${word}</span></a></td>`;
}

/** Criteria by attempt. Each cell links to its evidence. */
export function grid(attempts: AttemptView[], best: number | undefined, context: AttemptContext): Content {
  const { criteria, rows, anchor } = context;
  const head = attempts.map(
    ({ number }) =>
      html`<th scope="col"><a href="#${attemptAnchor(anchor, number)}"><span class="wide">Attempt </span>${number}</a>${number === best && attempts.length > 1 && " ★"}</th>`,
  );
  const body = rows.map((index) => {
    const criterion = criteria[index] as Criterion;
    return html`<tr><th scope="row"><span dir="auto">${oneLine(criterion.description, 240)}</span>
      <code>${oneLine(criterion.id, 60)}</code> <span class="quiet">${terms(criterion)}</span></th>
      ${attempts.map((attempt) => cell(attempt, index, anchor))}</tr>`;
  });
  return html`<div class="card scroll" tabindex="0" role="group" aria-label="Criteria by attempt"><table class="grid">
    <thead><tr><th scope="col">Criterion</th>${head}</tr></thead><tbody>${body}</tbody></table></div>
    <p class="quiet">✓&nbsp;pass · ✗&nbsp;fail · ▼&nbsp;passed before, fails now · !&nbsp;not judged · –&nbsp;skipped · ★&nbsp;best attempt</p>`;
}

/** What the review page adds to a verdict: `show` marks the quotes in its evidence, and `after` follows it. */
export interface Additions {
  show?: (text: string) => Content;
  after?: (item: ReviewItem) => Content;
}

/** An attempt's verdicts with their evidence, the faults first. */
export async function verdictsOn(
  attempt: Judged,
  context: AttemptContext,
  { show = prose, after }: Additions = {},
): Promise<Html[]> {
  const { workDir, criteria, rows, anchor, budget } = context;
  const passes = (index: number) => Number(attempt.review?.items[index]?.status === "pass");
  const verdicts: Html[] = [];
  for (const index of rows.toSorted((a, b) => passes(a) - passes(b))) {
    const [item, criterion] = [attempt.review?.items[index], criteria[index]];
    if (!item || !criterion) continue;
    const status = statusOf(item, attempt);
    const remarks = [item.score !== undefined && `score ${Number(item.score.toFixed(4))}`, terms(criterion)];
    const words =
      budget.textCharacters <= 0
        ? leftOut("The evidence is left out: the report has no room for more.")
        : html`${item.evidence && html`<p>${show(item.evidence)}</p>`}
          ${item.fix && html`<p><strong>Fix:</strong> ${prose(item.fix)}</p>`}`;
    budget.textCharacters -= words.markup.length;
    verdicts.push(html`<div class="item ${toneOf(status)}" id="${attemptAnchor(anchor, attempt.number, criterion.id)}">
      <p>${badge(status)} <strong dir="auto">${oneLine(criterion.description, 600)}</strong> <span class="quiet">${remarks.filter(Boolean).join(", ")}</span></p>
      ${words}${await attachments(workDir, attempt.number, item.attachments ?? [], budget)}${after?.(item)}</div>`);
  }
  return verdicts;
}

export const EMPTY_OUTPUT = leftOut("The output is empty.");

async function changesIn(
  { generation: after }: AttemptView,
  earlier: AttemptView | undefined,
  { workDir, start, budget }: AttemptContext,
): Promise<Content> {
  const before = earlier?.generation;
  if (!after) return false;
  if (!earlier || !before) {
    const files = !earlier && start !== undefined && (await fileChanges(workDir, start, after.snapshot, budget));
    return files && html`<p class="label">Changed files</p>${files}`;
  }
  const [from, to] = [outputText(before.output), outputText(after.output)];
  const output = from !== to && (await textDiff("output", from, to, budget));
  const files = await fileChanges(workDir, before.snapshot, after.snapshot, budget);
  return html`<p class="label">Changes since attempt ${earlier.number}</p>
    ${output || files ? [output, files] : html`<p>Nothing changed.</p>`}`;
}

export function folded(title: string, text: string | undefined, budget: Budget): Content {
  if (!text) return false;
  if (budget.textCharacters <= 0) return leftOut(`${title} left out: the report has no room for more.`);
  const shown = clip(text, MAX_OUTPUT_LENGTH);
  budget.textCharacters -= shown.length;
  return html`<details><summary>${title}</summary><pre>${shown}</pre></details>`;
}

/** One attempt: its verdicts with the faults first, what changed since `before`, and what it made. */
export async function attemptCard(
  attempt: AttemptView,
  before: AttemptView | undefined,
  isOpen: boolean,
  context: AttemptContext,
): Promise<Html> {
  const { number, review, tally, generation, regressed } = attempt;
  const { budget } = context;
  const anchor = attemptAnchor(context.anchor, number);
  const items = await verdictsOn(attempt, context);
  const diff = await changesIn(attempt, before, context);

  const made =
    generation &&
    (isEmptyOutput(generation.output)
      ? !diff && EMPTY_OUTPUT
      : folded("Output", outputText(generation.output), budget));

  const status = tally?.passed ? "passed" : tally?.failed.length ? "failed" : generation ? "not judged" : "unfinished";
  const facts = [
    generation?.editedBy && `edited by ${oneLine(generation.editedBy, 60)}`,
    tally && `${tally.passing} of ${tally.total} passing`,
    review?.unchangedFrom !== undefined && `same as attempt ${review.unchangedFrom}`,
    regressed.length > 0 && `${regressed.length} regressed`,
    spend(addUsage(attempt.usage.generation, attempt.usage.review)),
    duration(attempt.activeMs),
  ];
  // The anchor is inside the card, so that a link to it unfolds the card.
  return html`<details class="card" ${isOpen && "open"}><summary><strong>Attempt ${number}</strong> ${badge(status)}
    <span class="quiet">${facts.filter(Boolean).join(" · ")}</span></summary>
    <div><p class="quiet place" id="${anchor}"><a href="#${anchor}">Link to attempt ${number}</a></p>${review?.undone && html`<p>${prose(describeUndone(review.undone))}</p>`}${items}
    ${diff}
    ${(made || generation?.plan) && html`<p class="label">What it made</p>`}
    ${made}${folded("Plan", generation?.plan, budget)}</div></details>`;
}
