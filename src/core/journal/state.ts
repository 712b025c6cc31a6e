import type { SprintContract } from "../contract.js";
import { HarnessError } from "../errors.js";
import { describeCriterion, firstHandoff, type HandoffState } from "../handoff.js";
import type { LimitReason } from "../limits.js";
import type { ContractMessage, Generated, Review } from "../roles.js";
import type { StoredSource } from "../sources.js";
import type { StoredStatus } from "../store.js";
import { addUsage, isUnpriced, NO_USAGE, type UsageTotal } from "../usage.js";
import { isBetter, leftToPerson } from "../verdict.js";
import {
  type Answer,
  type ChosenAttempt,
  type Decision,
  EMPTY_SNAPSHOT,
  type Ending,
  type EventOf,
  FORMAT_VERSION,
  type Identity,
  type SetAsideReason,
  type SprintEvent,
  type StepName,
} from "./events.js";

/** A finished generation. `review` is its latest, and is final once `settled`. */
export interface Attempt {
  number: number;
  output: unknown;
  snapshot: string;
  review?: Review;
  settled: boolean;
  /** As it stood after the review. */
  handoff?: HandoffState;
  /** The person whose version this is. */
  editedBy?: string;
  cannotDo?: string;
  draft?: unknown;
  /** Of the evaluator that gave `review`, where the journal has it. */
  version?: string;
  /** Its files are not those that passed, but those that were found in their place. */
  wasReplaced?: true;
  /** A person sent it back after it had passed or was accepted, so the next attempt takes its place as the best. */
  wasSentBack?: true;
  /** It is a person's version that is to be judged, and `review` is of the version before. */
  notYetJudged?: true;
}

const MAX_FAILURES_REMEMBERED = 50;

/** A person's latest answer. `overturned`: it rejected a pass. */
export type GivenAnswer = Omit<Answer, "decision" | "output" | "seq"> & { decision: Decision; overturned?: boolean };

export type ReviewedAttempt = Attempt & { review: Review };

/** All that the loop needs to know. It holds two outputs at most, so an attempt's cost does not grow with their count. */
export interface SprintState {
  sprintId: string;
  /** In a store. */
  id?: string;
  /** Of the last event. */
  seq: number;
  identity: Identity;
  startedAt: string;
  updatedAt: string;
  activeMs: number;
  usage: UsageTotal;
  exchange: ContractMessage[];
  contract?: SprintContract;
  sources?: StoredSource[];
  handoff: HandoffState;
  plan?: string;
  attempts: number;
  /** How many of those were people's versions. */
  edits: number;
  last?: Attempt;
  /** What the next generation revises, where that is not `last`. */
  startFrom?: ReviewedAttempt;
  /** The best of the settled attempts. */
  best?: ReviewedAttempt;
  /** The review of the attempt before `last`. */
  earlierReview?: Review;
  /** The latest reviews that failed, each with the hash of what it failed. */
  failures: { work: string; review: Review }[];
  reviewsSinceBest: number;
  /** In the generation that is under way. */
  cutOffs: number;
  outputSchema?: Record<string, unknown>;
  resets: number;
  takeovers: number;
  /** The next attempt's generation has begun, and has not finished. */
  generating: boolean;
  /** What the generator returned, or a person's version, while its files have yet to be saved. */
  unsavedOutput?: Generated<unknown> & { editedBy?: string };
  /** The protected paths that were put back, in any attempt. */
  restored?: string[];
  /** The files of the unfinished generation, while they are not in `outputDir`. */
  unfinishedSnapshot?: string;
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
  answer?: GivenAnswer;
  /** How many attempts there were by then, whether the last had its final review, and what had run out. */
  answeredAt?: { attempts: number; wasReviewed?: boolean; limit?: LimitReason };
  /** The attempt that the next answer names. */
  chosen?: ChosenAttempt;
  /** What the latest answer changed, as it was before. It is there until a run acts on the answer. */
  undo?: Partial<SprintState>;
  /** The last thing that happened is that an answer was taken back. */
  undone?: { by?: string };
  guidance?: string;
  /** Of the notes from `guideSprint` that are in `guidance`. */
  noteIds: string[];
  /** Set from the end of one call to the start of the next that has work to do. */
  ending?: Ending;
  /** A person asked for a retry or made an edit, and no call has acted on it yet. */
  ready: boolean;
  /** A call was killed, perhaps during a restore of `outputDir`, and no step has begun since. */
  mayBeHalfRestored: boolean;
  purged: boolean;
}

export const BLANK_STATE: SprintState = {
  sprintId: "",
  seq: 0,
  identity: {},
  startedAt: "",
  updatedAt: "",
  activeMs: 0,
  usage: NO_USAGE,
  exchange: [],
  handoff: firstHandoff({ objective: "", criteria: [] }),
  attempts: 0,
  edits: 0,
  noteIds: [],
  failures: [],
  reviewsSinceBest: 0,
  cutOffs: 0,
  resets: 0,
  takeovers: 0,
  kept: [],
  generating: false,
  ready: false,
  mayBeHalfRestored: false,
  purged: false,
};

/** Only a pass that a person sent back is followed by another attempt, and it must not be offered again. */
const givesWay = ({ review, wasSentBack }: ReviewedAttempt): boolean => review.passed || wasSentBack === true;

function afterReview(state: SprintState, { review, version, work }: EventOf<"review-finished">): Partial<SprintState> {
  const { criteria } = state.contract as SprintContract;
  // The next step was written before the review, and is out of date.
  const { nextStep: _outdated, ...rest } = state.handoff;
  const remaining = criteria.filter((_, index) => review.items[index]?.status !== "pass").map(describeCriterion);
  const handoff = { ...rest, remaining };
  const last = { ...(state.last as Attempt), review, version, settled: true, handoff };
  // A person's version, or one that a person is to decide on, becomes the best, however it ranks.
  const isForPerson = last.editedBy !== undefined || leftToPerson(criteria, review) !== undefined;
  const improved = !state.best || givesWay(state.best) || isForPerson || isBetter(criteria, review, state.best.review);
  return {
    last,
    best: improved ? last : state.best,
    ...(work && { failures: [...state.failures.slice(1 - MAX_FAILURES_REMEMBERED), { work, review }] }),
    reviewsSinceBest: improved ? 0 : state.reviewsSinceBest + 1,
    handoff,
  };
}

function afterWithdrawal(state: SprintState, { snapshot }: EventOf<"review-withdrawn">): Partial<SprintState> {
  const { best, answer } = state;
  const last = state.last as Attempt;
  return {
    last: { ...last, review: undefined, settled: false, ...(snapshot && { snapshot, wasReplaced: true }) },
    best: best?.number === last.number ? undefined : best,
    answer: answer?.decision === "confirm" ? undefined : answer,
    ending: undefined,
    ready: true,
    undo: undefined,
  };
}

/** Stands for the attempt that a person's output replaces, where the generator never finished one. */
function noAttempt({ contract }: SprintState): ReviewedAttempt {
  const items = (contract?.criteria ?? []).map(({ id }) => ({ criterionId: id, status: "skipped" as const }));
  const review = { attempt: 0, passed: false, score: 0, items };
  return { number: 0, output: null, snapshot: EMPTY_SNAPSHOT, settled: true, review };
}

function withNote({ guidance }: SprintState, note: string | undefined): string | undefined {
  return guidance && note ? `${guidance}\n\n${note}` : note || guidance;
}

/** The person was shown the best attempt, so their note is about that one. An unfinished generation just goes on. */
function backToBest({ best, last, generating, handoff }: SprintState): Partial<SprintState> {
  if (!best || generating || !last?.settled) return {};
  if (best.number === last.number && best.editedBy === last.editedBy) return {};
  return { startFrom: best, handoff: { ...(best.handoff ?? handoff), decisions: handoff.decisions } };
}

export const needsApproval = (ending: { reason?: string; needsApproval?: true } | undefined): boolean =>
  ending?.reason === "needs-human" && ending.needsApproval === true;

/** The attempt that an answer is about. */
export function attemptAnswered(state: SprintState, { attempt }: Pick<Answer, "attempt">): ReviewedAttempt | undefined {
  const { chosen } = state;
  return chosen && chosen.number === attempt ? { ...chosen, settled: true } : bestAttempt(state);
}

function afterDecision(state: SprintState, event: EventOf<"answered">): Partial<SprintState> {
  const { decision, attempt, by, note, marks, snapshot } = event;
  const { ending, last } = state;
  const best = attemptAnswered(state, event) ?? (decision === "accept" ? noAttempt(state) : undefined);
  const overturned = decision === "reject" && (ending?.status === "passed" || needsApproval(ending));
  const answer = {
    decision,
    by,
    note,
    ...(attempt && { attempt }),
    ...(marks && { marks }),
    ...(overturned && { overturned }),
  };
  const answered = {
    answer,
    answeredAt: { attempts: state.attempts, wasReviewed: last?.settled, limit: ending?.limit },
    ...(attempt && { best }),
  };
  const editedBy = by ?? "a person";
  const output = event.output === undefined ? (best?.output ?? null) : event.output;
  const isEdited = event.output !== undefined || snapshot !== undefined;
  const version =
    best && isEdited ? { ...best, output, draft: undefined, snapshot: snapshot ?? best.snapshot, editedBy } : best;
  const revised = backToBest(attempt ? { ...state, best } : state);
  const goOn = { ...answered, ending: undefined, ready: true, guidance: withNote(state, note) };
  switch (decision) {
    case "accept":
      return {
        ...answered,
        best: version && { ...version, notYetJudged: undefined },
        last: last && { ...last, settled: true },
        ending: { status: "accepted" },
      };
    case "reject":
      return { ...answered, ending: { status: "failed", reason: "rejected" } };
    case "confirm":
      return { ...answered, ending: { status: "passed" } };
    case "edit": {
      const edited = version && isEdited && { best: { ...version, notYetJudged: true as const } };
      return { ...goOn, ...revised, ...edited, unsavedOutput: { output, editedBy } };
    }
    case "retry": {
      const sentBack = best && ending?.status === "accepted" && { best: { ...best, wasSentBack: true as const } };
      return { ...goOn, ...revised, ...sentBack };
    }
  }
}

function afterAnswer(state: SprintState, event: EventOf<"answered">): Partial<SprintState> {
  const changes = afterDecision(state, event);
  const before = Object.keys(changes).map((name) => [name, state[name as keyof SprintState]]);
  return { ...changes, chosen: undefined, undo: { ...Object.fromEntries(before), undo: state.undo } };
}

function afterGeneration(state: SprintState, event: EventOf<"generation-finished">): Partial<SprintState> {
  const { attempt: number, output, draft, snapshot, editedBy, cannotDo, restored } = event;
  const { cannotDo: _reported, ...handoff } = state.handoff;
  return {
    handoff,
    ...(restored && { restored: [...new Set([...(state.restored ?? []), ...restored])] }),
    generating: false,
    cutOffs: 0,
    unsavedOutput: undefined,
    startFrom: undefined,
    attempts: number,
    plan: event.plan ?? state.plan,
    earlierReview: startOf(state)?.review,
    last: {
      number,
      output,
      draft,
      snapshot,
      settled: false,
      ...(editedBy !== undefined && { editedBy }),
      ...(cannotDo && { cannotDo }),
    },
    ...(editedBy !== undefined && { edits: state.edits + 1, unfinishedSnapshot: undefined }),
  };
}

function afterStart(state: SprintState, { outputDir, outputSchema }: EventOf<"run-started">): Partial<SprintState> {
  const wasKilled = state.ending === undefined && !state.ready;
  // A kill must not skip the pause that tokens with no price were about to cause.
  const unpriced = wasKilled ? state.unpriced : undefined;
  return {
    ending: undefined,
    ready: false,
    undo: undefined,
    unpriced,
    mayBeHalfRestored: state.mayBeHalfRestored || wasKilled,
    outputDir,
    ...(outputSchema && { outputSchema }),
  };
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

const tooNew = (what: string): HarnessError =>
  new HarnessError("STATE_TOO_NEW", `The journal has ${what}; upgrade harness-kit.`);

function changesFor(state: SprintState, event: SprintEvent): Partial<SprintState> {
  switch (event.type) {
    case "sprint-started":
      return { sprintId: event.sprintId, id: event.id, identity: event.identity, startedAt: event.time };
    case "guided":
      return { guidance: withNote(state, event.note), noteIds: [...state.noteIds, event.noteId] };
    case "run-started":
      return afterStart(state, event);
    case "taken-over":
      return { takeovers: state.takeovers + 1 };
    case "contract-message":
      return { exchange: [...state.exchange, event.message] };
    case "contract-set":
      return { contract: event.contract, handoff: event.handoff, sources: event.sources };
    case "generation-started":
      return { generating: true, unfinishedSnapshot: undefined, mayBeHalfRestored: false };
    case "checkpoint":
      return { handoff: { ...state.handoff, ...event.update } };
    case "context-reset":
      return { resets: state.resets + 1 };
    case "usage":
      return { usage: addUsage(state.usage, event.usage), ...(isUnpriced(event.usage) && { unpriced: event.step }) };
    case "generation-held": {
      const { output, draft, plan, cannotDo, restored } = event;
      return { unsavedOutput: { output, draft, plan, cannotDo, restored } };
    }
    case "generation-finished":
      return afterGeneration(state, event);
    case "review-started":
      return { mayBeHalfRestored: false };
    case "review-incomplete":
      return { last: { ...(state.last as Attempt), review: event.review, version: event.version } };
    case "review-finished":
      return afterReview(state, event);
    case "review-withdrawn":
      return afterWithdrawal(state, event);
    case "files-parked":
      return { unfinishedSnapshot: event.snapshot };
    case "files-set-aside":
      return afterSetAside(state, event);
    case "attempt-chosen":
      return { chosen: event.chosen };
    case "answered":
      return afterAnswer(state, event);
    case "answer-undone":
      return { ...state.undo, undone: { by: event.by } };
    case "answer-taken":
      return { undo: undefined };
    case "sprint-ended": {
      const { seq: _seq, time: _time, activeMs: _activeMs, type: _type, ...ending } = event;
      // Any ending but an abort has put the files in order.
      return { ending, undo: undefined, mayBeHalfRestored: state.mayBeHalfRestored && ending.reason === "aborted" };
    }
    case "purged":
      return { purged: true, ending: event.ending, attempts: event.attempts, usage: event.usage };
    case "step-failed":
      return event.step === "generation" && event.error.code === "cut-off" ? { cutOffs: state.cutOffs + 1 } : {};
    case "format-raised":
    case "note":
    case "step-interrupted":
      return {};
    default:
      throw tooNew(`an event of type ${JSON.stringify((event as SprintEvent).type)}`);
  }
}

/** The state after one more event. It depends on the events alone. */
export function applyEvent(state: SprintState, event: SprintEvent): SprintState {
  if ("formatVersion" in event && event.formatVersion > FORMAT_VERSION)
    throw tooNew(`format version ${event.formatVersion}`);
  const { seq, time: updatedAt, activeMs } = event;
  return { ...state, undone: undefined, ...changesFor(state, event), seq, updatedAt, activeMs };
}

/** The attempt that a result reports. One whose review is incomplete counts by the verdicts it has. */
export function bestAttempt({ best, last, contract }: SprintState): ReviewedAttempt | undefined {
  if (!contract || !last?.review || last.settled) return best;
  const isBest =
    !best || givesWay(best) || last.editedBy !== undefined || isBetter(contract.criteria, last.review, best.review);
  return isBest ? (last as ReviewedAttempt) : best;
}

/** The attempt that the next generation revises. */
export function startOf({ startFrom, last }: SprintState): Attempt | undefined {
  return startFrom ?? last;
}

export function statusOf({ ending, ready }: SprintState): StoredStatus {
  return ending ? { status: ending.status, reason: ending.reason } : { status: ready ? "ready" : "running" };
}
