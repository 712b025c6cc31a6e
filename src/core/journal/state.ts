import type { SprintContract } from "../contract.js";
import { HarnessError } from "../errors.js";
import { describeCriterion, firstHandoff, type HandoffState } from "../handoff.js";
import type { ContractMessage, Review } from "../roles.js";
import { addUsage, isUnpriced, NO_USAGE, type UsageTotal } from "../usage.js";
import { isBetter } from "../verdict.js";
import type { Answer, Ending, EventOf, Identity, SetAsideReason, SprintEvent, StepName } from "./events.js";

/** A finished generation. `review` is its latest, and is final once `settled`. */
export interface Attempt {
  number: number;
  output: unknown;
  snapshot: string;
  review?: Review;
  settled: boolean;
}

export type ReviewedAttempt = Attempt & { review: Review };

/** All that the loop needs to know. It holds two outputs at most, so an attempt's cost does not grow with their count. */
export interface SprintState {
  sprintId: string;
  formatVersion: number;
  identity: Identity;
  startedAt: string;
  updatedAt: string;
  activeMs: number;
  usage: UsageTotal;
  exchange: ContractMessage[];
  contract?: SprintContract;
  handoff: HandoffState;
  plan?: string;
  attempts: number;
  last?: Attempt;
  /** The best of the settled attempts. */
  best?: ReviewedAttempt;
  /** The review of the attempt before `last`. */
  earlierReview?: Review;
  reviewsSinceBest: number;
  resets: number;
  takeovers: number;
  /** The next attempt's generation has begun, and has not finished. */
  generating: boolean;
  /** What that generation returned, while its files have yet to be saved. */
  held?: Pick<EventOf<"generation-held">, "output" | "plan">;
  /** Where that generation's files are, while they are not in `outputDir`. */
  parked?: string;
  /** The files of a caller's `outputDir` before the first generation. */
  baseline?: string;
  /** The same, before the latest generation that did not start from an attempt's files. */
  lastFound?: string;
  /** What was set aside, oldest first. */
  kept: { reason: SetAsideReason; snapshot: string; path?: string; files?: string[] }[];
  /** The caller's choice, if there was one. */
  outputDir?: string;
  /** The step that reported tokens with no price since a call last ended. */
  unpriced?: StepName;
  /** The latest answer, and how many attempts there were by then. */
  answer?: Answer & { afterAttempt: number };
  guidance?: string;
  /** Set from the end of one call to the start of the next that has work to do. */
  ending?: Ending;
  /** A person asked for a retry, and no call has taken it up yet. */
  ready: boolean;
  /** A call was killed and no step has begun since, so `outputDir` may be half restored. */
  untidy: boolean;
  purged: boolean;
}

export const BLANK_STATE: SprintState = {
  sprintId: "",
  formatVersion: 0,
  identity: {},
  startedAt: "",
  updatedAt: "",
  activeMs: 0,
  usage: NO_USAGE,
  exchange: [],
  handoff: firstHandoff({ objective: "", criteria: [] }),
  attempts: 0,
  reviewsSinceBest: 0,
  resets: 0,
  takeovers: 0,
  kept: [],
  generating: false,
  ready: false,
  untidy: false,
  purged: false,
};

function afterReview(state: SprintState, review: Review): Partial<SprintState> {
  const { criteria } = state.contract as SprintContract;
  const last = { ...(state.last as Attempt), review, settled: true };
  const improved = !state.best || isBetter(criteria, review, state.best.review);
  // The next step was written before the review, which has overtaken it.
  const { nextStep: _overtaken, ...handoff } = state.handoff;
  const remaining = criteria.filter((_, index) => review.items[index]?.status !== "pass").map(describeCriterion);
  return {
    last,
    best: improved ? last : state.best,
    reviewsSinceBest: improved ? 0 : state.reviewsSinceBest + 1,
    handoff: { ...handoff, remaining },
  };
}

function afterAnswer(state: SprintState, { decision, by, note }: EventOf<"answered">): Partial<SprintState> {
  const answer = { decision, by, note, afterAttempt: state.attempts };
  if (decision === "accept") return { answer, ending: { status: "accepted" } };
  if (decision === "reject") return { answer, ending: { status: "failed", reason: "rejected" } };
  return { answer, ending: undefined, ready: true, guidance: note ?? state.guidance };
}

function afterStart(state: SprintState, { outputDir }: EventOf<"run-started">): Partial<SprintState> {
  const wasKilled = state.ending === undefined && !state.ready;
  // A kill must not skip the pause that tokens with no price were about to cause.
  const unpriced = wasKilled ? state.unpriced : undefined;
  return { ending: undefined, ready: false, unpriced, untidy: state.untidy || wasKilled, outputDir };
}

function afterSetAside(state: SprintState, event: EventOf<"files-set-aside">): Partial<SprintState> {
  const { reason = "edited", snapshot, path, files } = event;
  const isBaseline = reason === "found" && state.baseline === undefined && state.attempts === 0;
  return {
    ...((path !== undefined || reason !== "found") && { kept: [...state.kept, { reason, snapshot, path, files }] }),
    ...(reason === "found" && { lastFound: snapshot }),
    ...(isBaseline && { baseline: snapshot }),
  };
}

function changesFor(state: SprintState, event: SprintEvent): Partial<SprintState> {
  switch (event.type) {
    case "sprint-started":
      return {
        sprintId: event.sprintId,
        formatVersion: event.formatVersion,
        identity: event.identity,
        startedAt: event.time,
      };
    case "run-started":
      return afterStart(state, event);
    case "taken-over":
      return { takeovers: state.takeovers + 1 };
    case "contract-message":
      return { exchange: [...state.exchange, event.message] };
    case "contract-set":
      return { contract: event.contract, handoff: event.handoff };
    case "generation-started":
      return { generating: true, parked: undefined, untidy: false };
    case "checkpoint":
      return { handoff: { ...state.handoff, ...event.update } };
    case "context-reset":
      return { resets: state.resets + 1 };
    case "usage":
      return { usage: addUsage(state.usage, event.usage), ...(isUnpriced(event.usage) && { unpriced: event.step }) };
    case "generation-held":
      return { held: { output: event.output, plan: event.plan } };
    case "generation-finished":
      return {
        generating: false,
        held: undefined,
        attempts: event.attempt,
        plan: event.plan ?? state.plan,
        earlierReview: state.last?.review,
        last: { number: event.attempt, output: event.output, snapshot: event.snapshot, settled: false },
      };
    case "review-started":
      return { untidy: false };
    case "review-incomplete":
      return { last: { ...(state.last as Attempt), review: event.review } };
    case "review-finished":
      return afterReview(state, event.review);
    case "files-parked":
      return { parked: event.snapshot };
    case "files-set-aside":
      return afterSetAside(state, event);
    case "answered":
      return afterAnswer(state, event);
    case "sprint-ended": {
      const { seq: _seq, time: _time, activeMs: _activeMs, type: _type, ...ending } = event;
      // Any ending but an abort has put the files in order.
      return { ending, untidy: state.untidy && ending.reason === "aborted" };
    }
    case "purged":
      return { purged: true, ending: event.ending, attempts: event.attempts, usage: event.usage };
    case "note":
    case "step-failed":
    case "step-interrupted":
      return {};
    default:
      throw new HarnessError(
        "STATE_TOO_NEW",
        `The journal has an event of type ${JSON.stringify((event as SprintEvent).type)}; upgrade harness-kit.`,
      );
  }
}

/** The fold: state is nothing but the events so far. */
export function applyEvent(state: SprintState, event: SprintEvent): SprintState {
  return { ...state, ...changesFor(state, event), updatedAt: event.time, activeMs: event.activeMs };
}

/** The attempt that a result speaks of. One whose review is incomplete counts by the verdicts it has. */
export function bestAttempt({ best, last, contract }: SprintState): ReviewedAttempt | undefined {
  if (!contract || !last?.review || last.settled) return best;
  return !best || isBetter(contract.criteria, last.review, best.review) ? (last as ReviewedAttempt) : best;
}
