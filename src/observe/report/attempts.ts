import type { Criterion } from "../../core/contract.js";
import { describeUndone } from "../../core/loop/changed-files.js";
import { clip } from "../../core/text.js";
import { addUsage } from "../../core/usage.js";
import { duration, oneLine, spend } from "../format.js";
import type { AttemptHistory } from "../history.js";
import { attachments } from "./attachments.js";
import type { Budget } from "./budget.js";
import { fileChanges, outputText, textDiff } from "./diffs.js";
import { attemptAnchor, statusOf, terms } from "./grid.js";
import { type Content, type Html, html, prose } from "./html.js";
import { badge, leftOut, toneOf } from "./parts.js";

const MAX_OUTPUT_LENGTH = 10_000;

export interface AttemptContext {
  workDir: string;
  criteria: Criterion[];
  /** Positions in `criteria`. */
  rows: number[];
  anchor: string;
  /** The snapshot or commit that the first attempt started from. */
  start?: string;
  budget: Budget;
}

/** The verdict on one criterion, with its evidence. The review page gives `show`, to mark quotes, and `more`. */
export async function verdictOn(
  attempt: Pick<AttemptHistory, "number" | "review" | "regressed">,
  index: number,
  { workDir, criteria, anchor, budget }: Omit<AttemptContext, "rows">,
  { show = prose, more }: { show?: (text: string) => Content; more?: Content } = {},
): Promise<Content> {
  const [item, criterion] = [attempt.review?.items[index], criteria[index]];
  if (!item || !criterion) return false;
  const status = statusOf(item, attempt);
  const remarks = [item.score !== undefined && `score ${Number(item.score.toFixed(4))}`, terms(criterion)]
    .filter(Boolean)
    .join(", ");
  const words =
    budget.textCharacters <= 0
      ? leftOut("The evidence is left out: the report has no room for more.")
      : html`${item.evidence && html`<p>${show(item.evidence)}</p>`}
        ${item.fix && html`<p><strong>Fix:</strong> ${prose(item.fix)}</p>`}`;
  budget.textCharacters -= words.markup.length;
  return html`<div class="item ${toneOf(status)}" id="${attemptAnchor(anchor, attempt.number, criterion.id)}">
    <p>${badge(status)} <strong dir="auto">${oneLine(criterion.description, 600)}</strong> <span class="quiet">${remarks}</span></p>
    ${words}${await attachments(workDir, attempt.number, item.attachments ?? [], budget)}${more}</div>`;
}

export const isEmptyOutput = (output: unknown): boolean => output === null || outputText(output).trim() === "";

export const EMPTY_OUTPUT = leftOut("The output is empty.");

async function changesIn(
  { generation: after }: AttemptHistory,
  earlier: AttemptHistory | undefined,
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
  attempt: AttemptHistory,
  before: AttemptHistory | undefined,
  isOpen: boolean,
  context: AttemptContext,
): Promise<Html> {
  const { number, review, verdicts, generation, regressed } = attempt;
  const { rows, budget } = context;
  const anchor = attemptAnchor(context.anchor, number);
  const passes = (index: number) => Number(review?.items[index]?.status === "pass");
  const items: Content[] = [];
  for (const index of rows.toSorted((a, b) => passes(a) - passes(b)))
    items.push(await verdictOn(attempt, index, context));
  const diff = await changesIn(attempt, before, context);

  const made =
    generation &&
    (isEmptyOutput(generation.output) ? EMPTY_OUTPUT : folded("Output", outputText(generation.output), budget));

  const hasFailed = review?.items.some(({ status }) => status === "fail");
  const status = review?.passed ? "passed" : hasFailed ? "failed" : generation ? "not judged" : "unfinished";
  const facts = [
    generation?.editedBy && `edited by ${oneLine(generation.editedBy, 60)}`,
    verdicts && `${verdicts.passing} of ${verdicts.total} passing`,
    regressed.length > 0 && `${regressed.length} regressed`,
    spend(addUsage(attempt.usage.generation, attempt.usage.review)),
    duration(attempt.activeMs),
  ];
  // The anchor is inside the card, so that a link to it unfolds the card.
  return html`<details class="card" ${isOpen && "open"}><summary><strong>Attempt ${number}</strong> ${badge(status)}
    <span class="quiet">${facts.filter(Boolean).join(" · ")}</span></summary>
    <div><p class="quiet place" id="${anchor}"><a href="#${anchor}">Link to attempt ${number}</a></p>${review?.undone && html`<p>${prose(describeUndone(review.undone))}</p>`}${items}
    ${diff}
    ${generation && html`<p class="label">What it made</p>`}
    ${made}${folded("Plan", generation?.plan, budget)}</div></details>`;
}
