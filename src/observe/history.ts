import type { EventOf, SprintEvent, StepName } from "../core/journal/events.js";
import type { Limits } from "../core/limits.js";
import type { Review } from "../core/roles.js";
import { addUsage, isUnpriced, NO_USAGE, type Usage, type UsageTotal } from "../core/usage.js";
import { readEvents } from "../sprint/read-sprint.js";

/** Usage by the step that spent it. */
export type UsageByStep = Record<StepName, UsageTotal>;

export const noUsageByStep = (): UsageByStep => ({ contract: NO_USAGE, generation: NO_USAGE, review: NO_USAGE });

export function addByStep(total: UsageByStep, more: UsageByStep): void {
  for (const step of Object.keys(total) as StepName[]) total[step] = addUsage(total[step], more[step]);
}

export interface AttemptHistory {
  number: number;
  usage: UsageByStep;
  activeMs: number;
  /** Of its latest review. */
  verdicts?: { time: string; passed: boolean; passing: number; total: number; scores: number[]; failed: string[] };
  snapshot?: string;
  /** Criteria that fail here, and passed when they were last decided. */
  regressed: string[];
  /** These two are kept only for the attempts that were asked for. */
  generation?: EventOf<"generation-finished">;
  review?: Review;
}

/** What a journal tells besides the sprint's present state. */
export interface SprintHistory {
  attempts: AttemptHistory[];
  usage: UsageByStep;
  unpricedTokens: number;
  /** Of the latest call. */
  limits: Limits;
  /** The step that was begun last. */
  step?: { name: StepName; attempt: number };
  /** Whether it ever waited for a person. */
  asked: boolean;
}

function reviewInto(attempt: AttemptHistory, review: Review, time: string, decided: Map<string, string>): void {
  const { items, passed } = review;
  attempt.verdicts = {
    time,
    passed,
    passing: items.filter(({ status }) => status === "pass").length,
    total: items.length,
    failed: items.flatMap(({ status, criterionId }) => (status === "fail" ? criterionId : [])),
    scores: items.flatMap(({ status, score }) => (score !== undefined && status !== "error" ? score : [])),
  };
  for (const { criterionId, status } of items) {
    if (status === "fail" && decided.get(criterionId) === "pass") attempt.regressed.push(criterionId);
    if (status === "pass" || status === "fail") decided.set(criterionId, status);
  }
}

/** One pass over a journal. Outputs and reviews can be large, so it holds only those that `keeps` asks for. */
export async function readHistory(
  workDir: string,
  { keeps, onEvent }: { keeps?: (attempt: number) => boolean; onEvent?: (event: SprintEvent) => void } = {},
): Promise<SprintHistory> {
  const history: SprintHistory = { attempts: [], usage: noUsageByStep(), unpricedTokens: 0, limits: {}, asked: false };
  const decided = new Map<string, string>();
  const spend = (usage: UsageByStep | undefined, step: StepName, amount: Usage): void => {
    if (usage) usage[step] = addUsage(usage[step], amount);
  };
  let activeMs = 0;

  for await (const event of readEvents(workDir)) {
    onEvent?.(event);
    const number = "attempt" in event ? event.attempt : 0;
    if (number > 0) history.attempts[number - 1] ??= { number, usage: noUsageByStep(), activeMs: 0, regressed: [] };
    const attempt = history.attempts[number - 1];
    if (attempt) attempt.activeMs += event.activeMs - activeMs;
    activeMs = event.activeMs;

    if (event.type === "run-started") history.limits = event.limits;
    else if (event.type === "generation-started") history.step = { name: "generation", attempt: number };
    else if (event.type === "review-started") history.step = { name: "review", attempt: number };
    else if (event.type === "sprint-ended") history.asked ||= event.reason === "needs-human";
    else if (event.type === "purged")
      history.asked = event.ending.status === "accepted" || event.ending.reason === "rejected";
    else if (event.type === "usage") {
      spend(history.usage, event.step, event.usage);
      spend(attempt?.usage, event.step, event.usage);
      const { inputTokens = 0, outputTokens = 0 } = event.usage;
      if (isUnpriced(event.usage)) history.unpricedTokens += inputTokens + outputTokens;
    } else if (attempt && event.type === "generation-finished") {
      attempt.snapshot = event.snapshot;
      if (keeps?.(number)) attempt.generation = event;
    } else if (attempt && "review" in event) {
      reviewInto(attempt, event.review, event.time, decided);
      if (keeps?.(number)) attempt.review = event.review;
    }
  }
  return history;
}
