import type { StepName } from "../core/journal/events.js";
import type { GivenAnswer } from "../core/journal/state.js";
import type { KeptFiles } from "../core/result.js";
import { nameSome, plural } from "../core/text.js";
import { count, oneLine, spend } from "./format.js";
import type { UsageByStep } from "./history.js";

const REASONS: Record<string, string> = {
  "max-attempts": "it ran out of attempts",
  stalled: "the attempts stopped getting better",
  "max-cost": "it reached its cost limit",
  "max-tokens": "it reached its token limit",
  "max-duration": "it reached its time limit",
  "files-changed": "its files were changed after it had passed, and no longer pass",
  rejected: "a person rejected it",
  "generator-error": "the generator broke",
  "evaluator-error": "the evaluator could not judge the work",
  aborted: "it was told to stop",
  "needs-human": "it is waiting for a person",
};

const STATUSES: Record<string, string> = {
  passed: "every required criterion passed",
  accepted: "a person accepted it, although its review failed",
  running: "it is being worked on",
  interrupted: "its process ended without finishing",
  ready: "a person has answered, and the next run goes on from there",
};

const ANSWERS = {
  accept: "accepted the work",
  reject: "rejected the work",
  retry: "asked for a retry",
  edit: "edited the work, to have it judged again",
  confirm: "confirmed the pass",
};

export const ROLES: Record<StepName, string> = { contract: "contract", generation: "generator", review: "evaluator" };

/** Why a sprint stands as it does, as a clause. Empty if the status says it all. */
export function explain(standing: { status: string; reason?: string; limit?: string; question?: string }): string {
  const { status, reason, limit, question } = standing;
  if (question)
    return `it is waiting for a person, because the agent says that it cannot be done as stated: "${oneLine(question, 1000)}"`;
  if (reason === undefined) return STATUSES[status] ?? "";
  return `${REASONS[reason] ?? reason}${limit ? `, because ${REASONS[limit] ?? limit}` : ""}`;
}

/** Who spent what. Empty if nothing was reported. */
export function spendByRole(usage: UsageByStep, unpricedTokens: number): string {
  const roles = { generator: usage.generation, judge: usage.review, contract: usage.contract };
  const spenders = Object.entries(roles).filter(([, one]) => one.costUsd + one.inputTokens + one.outputTokens > 0);
  const shares = spenders.map(([role, one]) => `${role} ${spend(one)}`);
  return [...shares, ...(unpricedTokens > 0 ? [`${count(unpricedTokens)} tokens with no price`] : [])].join(", ");
}

export const sentence = (clause: string): string => clause && `${clause[0]?.toUpperCase()}${clause.slice(1)}.`;

export function answerInWords({ by = "A person", decision, note, marks = {}, overturned }: GivenAnswer): string {
  const marked = (["wrong", "right"] as const).flatMap((mark) => {
    const ids = Object.keys(marks).filter((id) => marks[id] === mark);
    return ids.length > 0 ? `${mark} on ${nameSome(ids)}` : [];
  });
  const onVerdicts = marked.length > 0 ? `, and found the evaluator ${marked.join(" and ")}` : "";
  return `${by} ${overturned ? "overturned the pass" : ANSWERS[decision]}${onVerdicts}${note ? `: ${note}` : "."}`;
}

/** The largest first, as in "12 passed, 1 failed". */
export function countsInWords(counts: Record<string, number>): string {
  const sorted = Object.entries(counts).sort(([, a], [, b]) => b - a);
  return sorted.map(([status, number]) => `${count(number)} ${status}`).join(", ");
}

export const refusedInWords = (items: number): string =>
  `The latest run had other criteria, so it left ${plural(items, "item")} unchanged.`;

const WHY_KEPT: Record<KeptFiles["reason"], string> = {
  found: "Uncommitted files, as they were before a generation",
  review: "Written during a review",
  replaced: "Replaced by the best attempt's files",
  edited: "Written outside any attempt",
};

export function keptInWords({ reason = "edited", files }: Partial<KeptFiles>): string {
  return `${WHY_KEPT[reason]}${files ? `: ${nameSome(files)}` : ""}`;
}
