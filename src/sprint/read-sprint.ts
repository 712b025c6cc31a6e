import type { SprintContract } from "../core/contract.js";
import type { ChosenAttempt, Ending, SprintEvent } from "../core/journal/events.js";
import { foldEvents } from "../core/journal/journal.js";
import { applyEvent, BLANK_STATE, bestAttempt, type GivenAnswer, type SprintState } from "../core/journal/state.js";
import { type Progress, progressOf, type SprintPaths } from "../core/result.js";
import type { Review } from "../core/roles.js";
import { restoreSources, type Sources } from "../core/sources.js";
import type { InStore, SprintOwner } from "../core/store.js";
import { parseOptions, pathSchema } from "../core/validate.js";
import type { SnapshotFile } from "../workspace/snapshots.js";
import { filesOfSnapshot } from "../workspace/snapshots.js";
import { addressOf, noSprint, type Place, placeOf } from "./place.js";

/** No call has ended it: one is `running`, one was killed (`interrupted`), or a person's answer is `ready` for one. */
interface Unfinished {
  status: "running" | "interrupted" | "ready";
  reason?: undefined;
  error?: undefined;
  limit?: undefined;
}

interface Recorded<Output> extends Progress<Output> {
  contract?: SprintContract;
  sources?: Sources;
  /** The latest review, which need not be the best. */
  lastReview?: Review;
  /** The latest answer from a person. */
  answer?: GivenAnswer;
  /** No run has acted on `answer`, so `undo` can take it back. */
  canUndo?: true;
  /** There if an answer was taken back, and nothing has happened since. */
  undone?: { by?: string };
  /** `output` is a person's version that awaits its review, and `review` is of the version before. */
  notYetJudged?: true;
  /** The process that holds the sprint. */
  owner?: SprintOwner;
  /** Of the last event. Give it to `answerSprint`, so that the answer is to what the person saw. */
  seq?: number;
  startedAt: string;
  updatedAt: string;
  activeMs: number;
  /** If true, only the status, the counts and the times are left. */
  purged: boolean;
}

/** A sprint as its journal has it. */
export type SprintRecord<Output = unknown> = (Ending | Unfinished) & Recorded<Output> & SprintPaths;

/** The same for a sprint in a store, which has an `id` and no directories. */
export type StoredSprintRecord<Output = unknown> = (Ending | Unfinished) & Recorded<Output> & { id: string };

/** The verified events of a sprint, oldest first, one at a time. It takes no lock. Throws as `readSprint` does. */
export async function* readEvents(sprint: string | InStore): AsyncGenerator<SprintEvent> {
  const place = placeOf("readEvents", sprint);
  let isEmpty = true;
  for await (const event of place.events()) {
    isEmpty = false;
    yield event;
  }
  if (isEmpty) throw noSprint(place);
}

export async function readState(place: Place): Promise<SprintState> {
  const state = await foldEvents(place.events(), BLANK_STATE);
  if (state.seq === 0) throw noSprint(place);
  return state;
}

/** Any attempt that has a review. The state holds only the last and the best. */
export async function readAttempt(place: Place, wanted: number): Promise<ChosenAttempt | undefined> {
  let state = BLANK_STATE;
  for await (const event of place.events()) {
    if (event.type === "generation-finished" && event.attempt > wanted) break;
    state = applyEvent(state, event);
  }
  if (state.last?.number !== wanted || !state.last.review) return undefined;
  const { output, snapshot, review, handoff, editedBy, draft } = state.last;
  return { number: wanted, output, snapshot, review, handoff, editedBy, draft };
}

export function recordOf(place: Place, state: SprintState, owner?: SprintOwner): SprintRecord {
  const { ending, contract, answer, seq, startedAt, updatedAt, activeMs, purged } = state;
  const unfinished: Unfinished = { status: state.ready ? "ready" : owner ? "running" : "interrupted" };
  return {
    ...(ending ?? unfinished),
    ...progressOf(state),
    ...(addressOf(place, state) as SprintPaths),
    contract,
    ...(state.sources && { sources: restoreSources(state.sources) }),
    lastReview: state.last?.review ?? state.earlierReview,
    answer,
    ...(state.undo && { canUndo: true }),
    ...(state.undone && { undone: state.undone }),
    ...(bestAttempt(state)?.notYetJudged && { notYetJudged: true }),
    owner,
    seq,
    startedAt,
    updatedAt,
    activeMs,
    purged,
  };
}

/**
 * Reads a sprint without its lock, so also while it runs, and changes nothing. Throws `NOT_FOUND` if there is no
 * sprint there, and `STATE_DAMAGED` or `STATE_TOO_NEW` if it cannot be trusted.
 */
export function readSprint<Output = unknown>(sprint: InStore): Promise<StoredSprintRecord<Output>>;
export function readSprint<Output = unknown>(workDir: string): Promise<SprintRecord<Output>>;
export async function readSprint(sprint: unknown): Promise<unknown> {
  return readRecord(placeOf("readSprint", sprint));
}

export async function readRecord(place: Place): Promise<SprintRecord> {
  // Looked at before and after, or a call that ends or starts during the read would seem to have been killed.
  const earlierOwner = await place.owner();
  const state = await readState(place);
  return recordOf(place, state, (await place.owner()) ?? (state.ending ? undefined : earlierOwner));
}

/**
 * The regular files of an attempt, by the `snapshot` of its `generation-finished` event, or those of the `baseline`.
 * Only for the default workspace: another's id, like a damaged snapshot, throws `STATE_DAMAGED`.
 */
export async function readSnapshot(workDir: string, snapshot: string): Promise<SnapshotFile[]> {
  return filesOfSnapshot(parseOptions("readSnapshot", pathSchema, workDir, "workDir"), snapshot);
}
