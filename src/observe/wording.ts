import type { StepName } from "../core/journal/events.js";

const REASONS: Record<string, string> = {
  "max-attempts": "it ran out of attempts",
  stalled: "the attempts stopped getting better",
  "max-cost": "it reached its cost limit",
  "max-tokens": "it reached its token limit",
  "max-duration": "it reached its time limit",
  rejected: "a person rejected it",
  "generator-error": "the generator broke",
  "evaluator-error": "the evaluator could not judge the work",
  aborted: "it was told to stop",
  "needs-human": "it is waiting for a person",
};

const STATUSES: Record<string, string> = {
  passed: "every required criterion passed",
  accepted: "a person accepted it, although its review failed",
  interrupted: "its process ended without finishing",
  ready: "a person asked for a retry, which has not begun",
};

export const ROLES: Record<StepName, string> = { contract: "contract", generation: "generator", review: "evaluator" };

/** Why a sprint stands as it does, as a clause. Empty if the status says it all. */
export function explain({ status, reason, limit }: { status: string; reason?: string; limit?: string }): string {
  if (reason === undefined) return STATUSES[status] ?? "";
  return `${REASONS[reason] ?? reason}${limit ? `, because ${REASONS[limit] ?? limit}` : ""}`;
}
