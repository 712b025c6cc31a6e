import type { Criterion } from "../../core/contract.js";
import { describeUndone } from "../../core/loop/changed-files.js";
import { clip } from "../../core/text.js";
import { addUsage } from "../../core/usage.js";
import { duration, oneLine, spend } from "../format.js";
import type { AttemptHistory } from "../history.js";
import { attachments } from "./attachments.js";
import type { Budget } from "./budget.js";
import { changes, outputText } from "./diffs.js";
import { statusOf, terms } from "./grid.js";
import { type Content, type Html, html, prose } from "./html.js";
import { badge, leftOut, toneOf } from "./parts.js";

const MAX_OUTPUT_LENGTH = 10_000;

export interface AttemptContext {
  workDir: string;
  criteria: Criterion[];
  /** Positions in `criteria`. */
  rows: number[];
  anchor: string;
  budget: Budget;
}

async function verdictOn(attempt: AttemptHistory, index: number, context: AttemptContext): Promise<Content> {
  const { workDir, criteria, anchor, budget } = context;
  const [item, criterion] = [attempt.review?.items[index], criteria[index]];
  if (!item || !criterion) return false;
  const status = statusOf(item, attempt);
  const remarks = [item.score !== undefined && `score ${Number(item.score.toFixed(4))}`, terms(criterion)]
    .filter(Boolean)
    .join(", ");
  const words =
    budget.textCharacters <= 0
      ? leftOut("The evidence is left out: the report has no room for more.")
      : html`${item.evidence && html`<p>${prose(item.evidence)}</p>`}
        ${item.fix && html`<p><strong>Fix:</strong> ${prose(item.fix)}</p>`}`;
  budget.textCharacters -= words.markup.length;
  return html`<div class="item ${toneOf(status)}" id="${anchor}-${attempt.number}-${index}">
    <p>${badge(status)} <strong dir="auto">${oneLine(criterion.description, 600)}</strong> <span class="quiet">${remarks}</span></p>
    ${words}${await attachments(workDir, attempt.number, item.attachments ?? [], budget)}</div>`;
}

function folded(title: string, text: string | undefined, budget: Budget): Content {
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
  const { workDir, rows, budget } = context;
  const passes = (index: number) => Number(review?.items[index]?.status === "pass");
  const items: Content[] = [];
  for (const index of rows.toSorted((a, b) => passes(a) - passes(b)))
    items.push(await verdictOn(attempt, index, context));
  const diff = before?.generation && generation && (await changes(workDir, before.generation, generation, budget));

  const hasFailed = review?.items.some(({ status }) => status === "fail");
  const status = review?.passed ? "passed" : hasFailed ? "failed" : generation ? "not judged" : "unfinished";
  const facts = [
    verdicts && `${verdicts.passing} of ${verdicts.total} passing`,
    regressed.length > 0 && `${regressed.length} regressed`,
    spend(addUsage(attempt.usage.generation, attempt.usage.review)),
    duration(attempt.activeMs),
  ];
  return html`<details class="card" ${isOpen && "open"}><summary><strong>Attempt ${number}</strong> ${badge(status)}
    <span class="quiet">${facts.filter(Boolean).join(" · ")}</span></summary><div>${review?.undone && html`<p>${prose(describeUndone(review.undone))}</p>`}${items}
    ${diff && html`<p class="label">Changes since attempt ${number - 1}</p>${diff}`}
    ${generation && html`<p class="label">What it made</p>`}
    ${folded("Output", generation && outputText(generation.output), budget)}${folded("Plan", generation?.plan, budget)}</div></details>`;
}
