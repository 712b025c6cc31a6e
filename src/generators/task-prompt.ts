import { type Criterion, isRequired, type SprintContract } from "../core/contract.js";
import type { HandoffState } from "../core/handoff.js";
import type { Review, ReviewItem, Task } from "../core/roles.js";
import { asText, bullets, fence, paragraphs, section } from "../models/fence.js";

/** A heading and its body. */
export type PromptSection = [title: string, body: string];

type TaskToRender = Pick<Task<unknown>, "contract" | "handoff" | "previous" | "guidance">;

export const optionalMark = (criterion: Criterion): string => (isRequired(criterion) ? "" : " (optional)");

/** A criterion's description, with the score that it must reach. */
export function requirementOf({ description, minScore }: Criterion): string {
  return minScore === undefined ? description : `${description} (must score ${minScore} or more out of 1)`;
}

function renderCriterion(criterion: Criterion): string {
  return `${criterion.id}${optionalMark(criterion)}: ${requirementOf(criterion)}`;
}

/** The part of a task that is the same in every attempt. */
export function renderContract({ objective, criteria, constraints = [] }: SprintContract): string {
  return paragraphs(
    section("Objective", objective),
    section("Criteria that a separate reviewer will check", bullets(criteria.map(renderCriterion))),
    section("Constraints", bullets(constraints)),
  );
}

export function handoffSections(handoff: HandoffState): PromptSection[] {
  return [
    ["Decisions made", bullets(handoff.decisions.map(({ decision, reason }) => `${decision} (because: ${reason})`))],
    ["Completed", bullets(handoff.completed)],
    ["Artifacts", bullets(handoff.artifacts.map(({ path, note }) => (note ? `${path}: ${note}` : path)))],
    ["Remaining", bullets(handoff.remaining)],
    ["Next step", handoff.nextStep ?? ""],
  ];
}

const STATUS_WORDS = { pass: "passed", fail: "FAILED", error: "could not be judged", skipped: "was not reached" };

/** One verdict and, unless it is a pass, its evidence and fix. `description` is the criterion's, if it is wanted. */
export function renderItem({ criterionId, status, score, evidence, fix }: ReviewItem, description?: string): string {
  const verdict = `${criterionId} ${STATUS_WORDS[status]}${score === undefined ? "" : `, with a score of ${score}`}`;
  if (status === "pass") return verdict;
  const heading = description === undefined ? verdict : `${verdict}: ${description}`;
  return [heading, evidence && `Found: ${evidence}`, fix && `Fix: ${fix}`].filter(Boolean).join("\n");
}

export const UNCHANGED = "You changed nothing: this same work was rejected before.";

/** What did not pass comes first. It is fenced because evidence repeats the output and whatever tools printed. */
function renderReview({ items, unchangedFrom }: Review): string {
  const ordered = items.toSorted((a, b) => Number(a.status === "pass") - Number(b.status === "pass"));
  return paragraphs(
    unchangedFrom !== undefined && UNCHANGED,
    "Mend what did not pass, and keep what did.",
    fence("review", bullets(ordered.map((item) => renderItem(item)))),
  );
}

/** The part of a task that changes: the handoff, the last attempt alone, and a person's guidance. */
export function progressSections({ handoff, previous, guidance }: TaskToRender): PromptSection[] {
  const output = previous ? asText(previous.output) : "";
  return [
    ...handoffSections(handoff),
    ["The previous output", output && fence("output", output)],
    ["The review of the previous attempt", previous ? renderReview(previous.review) : ""],
    ["Guidance from the person in charge", guidance ?? ""],
  ];
}

export function renderSections(sections: readonly PromptSection[]): string {
  return paragraphs(...sections.map(([title, body]) => section(title, body)));
}

/** A whole task as Markdown, for a fresh context. Its size does not grow with the number of attempts. */
export function renderTask(task: TaskToRender): string {
  return paragraphs(renderContract(task.contract), renderSections(progressSections(task)));
}
