import type { SprintContract } from "../contract.js";
import type { Failure } from "../errors.js";
import type { HandoffState, HandoffUpdate } from "../handoff.js";
import type { LimitReason, Limits } from "../limits.js";
import type { ContractMessage, Generated, Review } from "../roles.js";
import type { StoredSource } from "../sources.js";
import type { Usage, UsageTotal } from "../usage.js";

/** Each version has only added to the one before, so one fold reads them all. */
export const FORMAT_VERSION = 3;

/** The snapshot of no files. It needs nothing on disk, so a sprint that only returns values pays nothing for snapshots. */
export const EMPTY_SNAPSHOT = "empty";

/**
 * Why files were kept. `found`: they were there before a generation. `review`: they were written during a review.
 * `replaced`: they made way for the best attempt's. `edited`: they were written outside any step.
 */
export type SetAsideReason = "found" | "review" | "replaced" | "edited";

export type StepName = "contract" | "generation" | "review";

/** Why a step broke. */
export interface StepFailure extends Failure {
  step: StepName;
}

/** `files-changed`: the files in a caller's `outputDir` were changed after a pass, and fail as they are now. */
export type FailReason = LimitReason | "rejected" | "files-changed";

/** How a call to `runSprint` ended. */
export type Ending =
  | { status: "passed"; reason?: undefined; error?: undefined; limit?: undefined }
  | { status: "accepted"; reason?: undefined; error?: undefined; limit?: undefined }
  | { status: "failed"; reason: FailReason; error?: undefined; limit?: undefined }
  | { status: "paused"; reason: "generator-error" | "evaluator-error"; error: StepFailure; limit?: undefined }
  | { status: "paused"; reason: "aborted"; error?: undefined; limit?: undefined }
  | {
      status: "paused";
      reason: "needs-human";
      /** Why a step cannot go on. */
      error?: StepFailure;
      /** What ran out. Missing where it waits for another reason. */
      limit?: LimitReason;
      /** Why the generator says that the task cannot be done as stated. */
      question?: string;
      /** The ids of the criteria that the review left to a person, with `askPerson`. */
      toDecide?: string[];
      /** The work has passed its review, and `approval` asks a person to confirm that. */
      needsApproval?: true;
    };

/** Hashes of what a sprint was started with. */
export interface Identity {
  contract?: string;
  caller?: string;
  generator?: string;
  evaluator?: string;
  sources?: string;
}

/** An attempt with its review, as a person chose it. */
export interface ChosenAttempt {
  number: number;
  output: unknown;
  snapshot: string;
  review: Review;
  handoff?: HandoffState;
  editedBy?: string;
  draft?: unknown;
}

export type Decision = "accept" | "reject" | "retry" | "edit" | "confirm";

/** A person's decision on a sprint that waits for one, or on a pass. */
export interface Answer {
  /**
   * For a sprint that waits: `accept` and `reject` end it. `retry` grants one more attempt, past `maxAttempts` and
   * `stallAfter` but not past a cap on spend or time. `edit` has the next run review the person's version.
   * For a pass: `reject` overturns it, and `confirm` records that a person agrees. A pass that waits for `approval`
   * takes all five, and `accept` with no edit confirms it. `retry` with a `note` sends back work that has passed or
   * was accepted, except in a project. `undo` takes the latest answer back, until a run has acted on it.
   */
  decision: Decision | "undo";
  /** For a sprint that waits without a pass: the attempt that the answer is about. Default: the best. */
  attempt?: number;
  by?: string;
  /** With `retry` or `edit`, it is added to the generator's `guidance`. */
  note?: string;
  /** With `accept` or `edit`: the person's version. Default: result.json, if they edited that. */
  output?: unknown;
  /** By criterion id: whether the evaluator's verdict on the attempt shown was right. */
  marks?: Record<string, "right" | "wrong">;
  /** The `seq` of the record that the person saw. If the sprint has moved on since, the answer is refused. */
  seq?: number;
}

export type EventBody =
  /** `id` is the sprint's in a store. */
  | { type: "sprint-started"; formatVersion: number; sprintId: string; identity: Identity; id?: string }
  /** Only in a journal that began at an earlier version. */
  | { type: "format-raised"; formatVersion: number }
  /** One call that had work to do. `outputDir` is there when the caller chose it, and `outputSchema` when it is new. */
  | { type: "run-started"; limits: Limits; outputDir?: string; outputSchema?: Record<string, unknown> }
  | { type: "taken-over" }
  | { type: "contract-message"; message: ContractMessage }
  | { type: "contract-set"; contract: SprintContract; handoff: HandoffState; sources?: StoredSource[] }
  | { type: "generation-started"; attempt: number }
  | { type: "checkpoint"; attempt: number; update: HandoffUpdate }
  | { type: "context-reset"; attempt: number; reason: string; changed: string[]; handoff: HandoffState }
  | { type: "note"; attempt: number; text: string }
  /** `attempt` is 0 for the contract. */
  | { type: "usage"; step: StepName; attempt: number; usage: Usage }
  /** With `editedBy`, nothing was generated: the attempt is that person's version. */
  | ({ type: "generation-finished"; attempt: number; snapshot: string; editedBy?: string } & Generated<unknown>)
  /** The generator returned, but its files could not be saved. The next call only takes the snapshot. */
  | ({ type: "generation-held"; attempt: number } & Generated<unknown>)
  | { type: "review-started"; attempt: number }
  /** No required criterion failed, but some could not be judged and will be asked again. */
  | { type: "review-incomplete"; attempt: number; review: Review; version?: string }
  /** `version` is a hash of the evaluator's. `work` is one of that version and what it failed. */
  | { type: "review-finished"; attempt: number; review: Review; version?: string; work?: string }
  /** The evaluator has changed, or with `snapshot` the files have, so the attempt is reviewed again. */
  | { type: "review-withdrawn"; attempt: number; snapshot?: string }
  /** `request`: only one request failed, and the step goes on. */
  | { type: "step-failed"; step: StepName; attempt: number; error: Failure; willRetry: boolean; request?: true }
  /** By the caller's signal, or by a cap. */
  | { type: "step-interrupted"; step: StepName; attempt: number }
  /** An unfinished generation's files, saved so that the best attempt's can take their place for now. */
  | { type: "files-parked"; snapshot: string }
  /**
   * Files that were saved before a generation or a restore. `path`, in the work directory, holds them as plain files,
   * and `files` names the first hundred. `snapshot` is the latest that was taken. Version 0.1 gave no `reason`.
   */
  | { type: "files-set-aside"; snapshot: string; path?: string; reason?: SetAsideReason; files?: string[] }
  /** The answer that follows is about this attempt, which is not the best. */
  | { type: "attempt-chosen"; chosen: ChosenAttempt }
  /** `snapshot` is there if the person had edited the files, and `attempt` if they chose one. */
  | ({ type: "answered"; decision: Decision; snapshot?: string } & Omit<Answer, "decision" | "seq">)
  /** The latest answer that still stood no longer counts. */
  | { type: "answer-undone"; by?: string; note?: string }
  /** A fix or a project is acting on the answer, so it can no longer be undone. */
  | { type: "answer-taken" }
  | { type: "guided"; noteId: string; note: string; by?: string }
  | ({ type: "sprint-ended" } & Ending)
  /** Stands for every event that `purgeSprint` removed. */
  | { type: "purged"; ending: Ending; attempts: number; usage: UsageTotal; outputHash?: string; snapshot?: string };

/** An event with its place in a journal. */
export type Stamped<Body> = Body & {
  /** From 1. */
  seq: number;
  /** ISO 8601, in UTC. */
  time: string;
  /** How long the sprint has been running, over all its calls. */
  activeMs: number;
};

/** One line of events.jsonl. Later releases may add types, so ignore those you do not know. */
export type SprintEvent = Stamped<EventBody>;

export type EventOf<Type extends SprintEvent["type"]> = Extract<SprintEvent, { type: Type }>;
