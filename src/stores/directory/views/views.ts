import type { SprintEvent } from "../../../core/journal/events.js";
import { bestAttempt, type SprintState } from "../../../core/journal/state.js";
import { LOGS, RESULT, twoDigits } from "../../../system/files/work-dir.js";
import { negotiationPage, planPage, resetPage, taskPage } from "./pages.js";
import { reviewPage } from "./review-page.js";

/** A file for people, made from the journal alone. Only result.json is read back, for their edits. */
export interface View {
  /** Relative to the work directory. */
  name: string;
  text: string;
}

const STATE_VIEW_VERSION = 1;

const asJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

function resultViews(state: SprintState): View[] {
  const best = bestAttempt(state);
  // One name, whatever the output is: a later best attempt must replace the file, not stand beside it.
  return best ? [{ name: RESULT, text: asJson(best.output) }] : [];
}

/** The views that an event makes or replaces, given the state after it. */
export function viewsOf(event: SprintEvent, state: SprintState): View[] {
  switch (event.type) {
    case "contract-message":
      return [{ name: "negotiation.md", text: negotiationPage(state.exchange) }];
    case "contract-set":
      return [
        { name: "task.md", text: taskPage(event.contract) },
        { name: "plan.md", text: planPage(undefined) },
      ];
    case "generation-finished":
      return event.plan === undefined ? [] : [{ name: "plan.md", text: planPage(event.plan) }];
    case "context-reset": {
      const name = `${LOGS}/${event.time.slice(0, 10)}-reset-${twoDigits(state.resets)}.md`;
      return [{ name, text: resetPage(event, state.resets) }];
    }
    case "review-incomplete":
    case "review-finished": {
      const text = reviewPage(state.contract?.criteria ?? [], event.review, state.earlierReview);
      return [{ name: `review-${twoDigits(event.attempt)}.md`, text }];
    }
    case "answered":
    case "answer-undone":
    case "sprint-ended":
      return resultViews(state);
    default:
      return [];
  }
}

const STATE_VIEW_EVENTS: SprintEvent["type"][] = [
  "run-started",
  "checkpoint",
  "review-finished",
  "answered",
  "answer-undone",
  "sprint-ended",
];

export function changesStateView(event: SprintEvent): boolean {
  // The ending follows a pass at once, and writes state.json itself.
  if (event.type === "review-finished" && event.review.passed) return false;
  return STATE_VIEW_EVENTS.includes(event.type);
}

export function stateView(state: SprintState): View {
  const { ending, attempts, usage, activeMs, handoff, purged } = state;
  const summary = {
    formatVersion: STATE_VIEW_VERSION,
    ...(ending ?? { status: state.ready ? "ready" : "running" }),
    attempts,
    bestAttempt: bestAttempt(state)?.number,
    usage,
    activeMs,
    ...(purged ? { purged } : { handoff, review: state.last?.review ?? state.earlierReview }),
  };
  return { name: "state.json", text: asJson(summary) };
}
