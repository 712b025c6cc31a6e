import { type Criterion, isRequired, type SprintContract } from "../core/contract.js";
import type { HandoffState } from "../core/handoff.js";
import type { Review, ReviewItem, Task } from "../core/roles.js";
import { asText, bullets, fence, paragraphs, section } from "./fence.js";

/** A heading and its body. */
export type PromptSection = [title: string, body: string];

type TaskToRender = Pick<Task<unknown>, "contract" | "handoff" | "previous" | "guidance">;

function renderCriterion(criterion: Criterion): string {
  const { id, description, minScore } = criterion;
  const optional = isRequired(criterion) ? "" : " (optional)";
  return `${id}${optional}: ${description}${minScore === undefined ? "" : ` (must score ${minScore} or more out of 1)`}`;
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

function renderItem({ criterionId, status, score, evidence, fix }: ReviewItem): string {
  const verdict = `${criterionId} ${STATUS_WORDS[status]}${score === undefined ? "" : `, with a score of ${score}`}`;
  if (status === "pass") return verdict;
  return [verdict, evidence && `Found: ${evidence}`, fix && `Fix: ${fix}`].filter(Boolean).join("\n");
}

/** What did not pass comes first. It is fenced because evidence repeats the output and whatever tools printed. */
export function renderReview({ items }: Review): string {
  const ordered = items.toSorted((a, b) => Number(a.status === "pass") - Number(b.status === "pass"));
  return paragraphs("Mend what did not pass, and keep what did.", fence("review", bullets(ordered.map(renderItem))));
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
