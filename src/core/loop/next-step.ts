import type { Decision, Ending, StepFailure, StepName } from "../journal/events.js";
import type { SprintState } from "../journal/state.js";
import { DEFAULT_MAX_ATTEMPTS, type LimitReason, type Limits } from "../limits.js";
import { leftToPerson } from "../verdict.js";

export interface Policy {
  limits: Limits;
  onExhausted: "fail" | "ask";
  approval?: boolean;
}

/** The cap on spend or time that has been reached. These can stop a generation midway. */
export function reachedCap(
  { usage, activeMs, unpriced }: SprintState,
  limits: Limits,
): LimitReason | "unpriced" | undefined {
  const { maxCostUsd = Infinity, maxTokens = Infinity, maxDurationMs = Infinity } = limits;
  if (usage.costUsd >= maxCostUsd) return "max-cost";
  if (usage.inputTokens + usage.outputTokens >= maxTokens) return "max-tokens";
  if (activeMs >= maxDurationMs) return "max-duration";
  return unpriced && limits.maxCostUsd !== undefined ? "unpriced" : undefined;
}

/** What a person has decided since the last attempt was made. */
const decisionOnLast = ({ answer, answeredAt, attempts }: SprintState): Decision | undefined =>
  answeredAt?.attempts === attempts ? answer?.decision : undefined;

function outOfAttempts(state: SprintState, limits: Limits): LimitReason | undefined {
  const { maxAttempts = DEFAULT_MAX_ATTEMPTS, stallAfter = Infinity } = limits;
  if (decisionOnLast(state) === "retry") return undefined;
  if (state.reviewsSinceBest >= stallAfter) return "stalled";
  return state.attempts - state.edits >= maxAttempts ? "max-attempts" : undefined;
}

function pausedBy(error: StepFailure): Ending {
  return { status: "paused", reason: error.step === "review" ? "evaluator-error" : "generator-error", error };
}

/** Failures of the service or the setup, which hit every item alike and end without a decision on any. */
export const isOutage = (code = ""): boolean =>
  /^(rate-limit|usage-limit|credentials|unavailable|files-disturbed|init-failed|[A-Z_]+)$/.test(code);

/** The ending for a step that has used its retries. */
export function stuckOn(error: StepFailure, asksPerson: boolean): Ending {
  const waits = asksPerson && !isOutage(error.code);
  return waits ? { status: "paused", reason: "needs-human", error } : pausedBy(error);
}

function unpricedPause(step: StepName): Ending {
  const message =
    "Tokens were reported with no price, so limits.maxCostUsd cannot be kept. Report costUsd with them " +
    "(for Claude, add the model to prices), or use limits.maxTokens instead.";
  return pausedBy({ step, message, retryable: false, code: "unpriced-tokens" });
}

/** The next step, or the ending: a pure function of the state, which is why one call starts, resumes and retries. */
export function nextStep(state: SprintState, { limits, onExhausted, approval }: Policy): StepName | Ending {
  const { ending, last, contract } = state;
  if (ending?.status === "accepted" || ending?.reason === "rejected" || ending?.reason === "needs-human") return ending;
  if (state.unsavedOutput) return "generation";
  if (last && !last.settled) return "review";
  // A retry of a review that broke says nothing of the verdict that came after it.
  const decision = state.answeredAt?.wasReviewed ? decisionOnLast(state) : undefined;
  if (last?.review?.passed && decision !== "retry") {
    const waits = approval && decision !== "confirm";
    return waits ? { status: "paused", reason: "needs-human", needsApproval: true } : { status: "passed" };
  }
  const toDecide = contract && last?.review && leftToPerson(contract.criteria, last.review);
  if (toDecide && decision !== "retry") {
    return { status: "paused", reason: "needs-human", toDecide, ...(last.cannotDo && { question: last.cannotDo }) };
  }
  // A generator must not be set to work on what a person has made of a finished sprint.
  if (last?.wasReplaced && decision !== "retry") return { status: "failed", reason: "files-changed" };
  if (state.answer?.decision === "edit") {
    return { status: "paused", reason: "needs-human", limit: state.answeredAt?.limit };
  }
  if (last?.cannotDo && state.answeredAt?.attempts !== state.attempts) {
    return { status: "paused", reason: "needs-human", question: last.cannotDo };
  }

  const cap = reachedCap(state, limits);
  const limit = cap ?? outOfAttempts(state, limits);
  if (limit === "unpriced") return unpricedPause(state.unpriced as StepName);
  if (limit === undefined) return contract ? "generation" : "contract";
  return onExhausted === "ask"
    ? { status: "paused", reason: "needs-human", limit }
    : { status: "failed", reason: limit };
}
