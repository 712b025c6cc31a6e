import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { HarnessError, messageOf } from "../core/errors.js";
import { isNeverSaved } from "../core/file-kinds.js";
import { type Answer, type ChosenAttempt, EMPTY_SNAPSHOT } from "../core/journal/events.js";
import type { Session } from "../core/journal/journal.js";
import { bestAttempt, needsApproval, type SprintState } from "../core/journal/state.js";
import { asJson, copyData } from "../core/json.js";
import type { GuidanceMessage } from "../core/loop/generation-step.js";
import { describeMisfit } from "../core/loop/resume.js";
import { MAX_TEXT_LENGTH } from "../core/loop/step-scope.js";
import { secretScrubber } from "../core/secrets.js";
import type { InStore } from "../core/store.js";
import { parseOptions, show, someText, wholeNumber } from "../core/validate.js";
import { type DirectorySession, setAsideEditedResult } from "../stores/directory/directory-log.js";
import { hasJournal, isProjectSprint, outputDirOf } from "../stores/directory/layout.js";
import { RESULT, SNAPSHOTS } from "../system/files/work-dir.js";
import { isGitSnapshot, SnapshotStore } from "../workspace/copies/store.js";
import { OutputDirectory, repositoryOf } from "../workspace/output-directory.js";
import { isOwnSnapshot } from "../workspace/snapshots.js";
import { openExisting, type Place, placeOf } from "./place.js";
import { readAttempt, readState, recordOf, type SprintRecord, type StoredSprintRecord } from "./read-sprint.js";

const takesEdits = ({ decision }: Answer): boolean => decision === "accept" || decision === "edit";

export const answerSchema: z.ZodType<Answer> = z
  .strictObject({
    decision: z.enum(["accept", "reject", "retry", "edit", "confirm", "undo"], {
      error: 'use "accept", "reject" or "retry", "edit" for a version of your own, "confirm" for a pass, or "undo"',
    }),
    attempt: wholeNumber(1).optional(),
    by: z.string().optional(),
    note: z.string().optional(),
    output: z.unknown().optional(),
    marks: z.record(z.string(), z.enum(["right", "wrong"], { error: 'use "right" or "wrong"' })).optional(),
    seq: wholeNumber(1).optional(),
  })
  .refine((answer) => answer.output === undefined || takesEdits(answer), {
    path: ["output"],
    error: 'only "accept" and "edit" take an output',
  })
  .refine(({ decision, attempt, marks }) => decision !== "undo" || (attempt ?? marks) === undefined, {
    path: ["decision"],
    error: '"undo" takes no attempt and no marks',
  });

const invalid = (message: string): HarnessError => new HarnessError("INVALID_OPTIONS", `answerSprint: ${message}`);

function assertAnswerable(
  { name, workDir }: Place,
  state: SprintState,
  { decision, attempt, note, seq, output }: Answer,
): void {
  const { ending, answer } = state;
  const best = bestAttempt(state);
  const refusal = (why: string) => new HarnessError("WRONG_STATUS", `${name} ${why}.`);
  const unfinished = state.ready ? "answered, and ready for its next run" : "unfinished";
  const status = ending ? [ending.status, ending.reason].filter(Boolean).join(": ") : unfinished;
  if (seq !== undefined && seq !== state.seq) {
    const latest = answer ? `, and its last answer was ${answer.decision}${answer.by ? ` by ${answer.by}` : ""}` : "";
    throw refusal(`has changed since you saw it (it is ${status}${latest}); look at it again`);
  }
  if (decision === "undo") {
    if (state.undo) return;
    throw refusal(answer ? "has no answer to undo, since a run has acted on the last one" : "has no answer to undo");
  }
  const isPass = (ending?.status === "passed" || needsApproval(ending)) && !state.purged;
  if (decision === "confirm" && !isPass) throw refusal(`has no pass to confirm (${status})`);
  const isAboutPass = isPass && (decision === "confirm" || decision === "reject");
  const isDone = (ending?.status === "passed" || ending?.status === "accepted") && !state.purged;
  const sendsBack = isDone && decision === "retry";
  if (sendsBack && workDir && isProjectSprint(workDir)) {
    throw refusal("belongs to a project, which commits the work that is done. Add a feature for the change");
  }
  if (sendsBack && !note?.trim()) throw refusal(`is ${status}; to send it back, add a note that says what to change`);
  if (!isAboutPass && !sendsBack && ending?.reason !== "needs-human") {
    const ranOut = ending?.status === "failed" && ending.reason !== "rejected" && ending.reason !== "files-changed";
    const canGoOn = !ending || ending.status === "paused";
    const advice = ranOut ? '; only onExhausted: "ask" makes a sprint wait' : canGoOn ? "; run it again first" : "";
    throw refusal(`is not waiting for an answer (${status})${advice}`);
  }
  if (attempt !== undefined && attempt !== best?.number && (isPass || isDone)) {
    throw refusal(`takes answers only about attempt ${best?.number} (${status})`);
  }
  if (decision === "accept" && !best && output === undefined) {
    throw refusal("has no reviewed attempt to accept; give an output of your own, reject it or retry");
  }
  if (decision === "edit" && !state.contract) throw refusal("has no criteria to review an edit by; reject it or retry");
  if (decision === "edit" && workDir && isProjectSprint(workDir)) {
    throw refusal("belongs to a project, which takes no edit. Commit your changes there, and run the project again");
  }
}

function assertMarksFit({ marks = {} }: Answer, attempt: ChosenAttempt | undefined): void {
  const judged = (attempt?.review.items ?? []).filter((item) => item.status === "pass" || item.status === "fail");
  const unjudged = Object.keys(marks).find((id) => !judged.some(({ criterionId }) => criterionId === id));
  if (unjudged !== undefined)
    throw invalid(`marks names ${show(unjudged)}, which has no pass or fail in the review; leave it out.`);
}

async function assertFits({ outputSchema }: SprintState, output: unknown): Promise<void> {
  if (output === undefined || !outputSchema) return;
  // Ajv is large, and most answers bring no output.
  const { problemsUnder } = await import("../models/output-schema.js");
  const problems = await problemsUnder(outputSchema, output);
  if (problems.length > 0) throw invalid(`${describeMisfit(problems)} Correct it, and answer again.`);
}

function outputInResultFile({ log }: DirectorySession): unknown {
  const text = log.editedResult();
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (cause) {
    throw new HarnessError(
      "INVALID_FILE",
      `${join(log.workDir, RESULT)} was edited and is no longer JSON: ${messageOf(cause)}. Fix it and answer ` +
        "again, or give the corrected version as output.",
      { cause },
    );
  }
}

/** Version 0.1 saved .git too, so its snapshot of the same files has another id. */
async function holdSameFiles(workDir: string, ...snapshots: [string, string]): Promise<boolean> {
  if (snapshots[0] === snapshots[1]) return true;
  if (snapshots.some(isGitSnapshot)) return false;
  const store = new SnapshotStore(join(workDir, SNAPSHOTS));
  const filesOf = async (snapshot: string) =>
    (await store.manifest(snapshot)).filter(({ path }) => !path.split("/").some(isNeverSaved));
  return isDeepStrictEqual(await filesOf(snapshots[0]), await filesOf(snapshots[1]));
}

async function directoryOf(session: DirectorySession): Promise<OutputDirectory> {
  const choice = { outputDir: session.state.outputDir };
  return new OutputDirectory(
    session,
    outputDirOf(session.log.workDir, session.state),
    choice,
    await repositoryOf(choice),
  );
}

/** Whether a person has changed the files of the attempt shown. With a caller's own `workspace` there is no telling. */
async function editedFiles(session: DirectorySession): Promise<{ snapshot?: string; isUnknown?: true }> {
  const { state, log } = session;
  const shown = bestAttempt(state)?.snapshot;
  if (shown === undefined || !isOwnSnapshot(log.workDir, shown)) return { isUnknown: true };
  if (!existsSync(outputDirOf(log.workDir, state))) return {};
  const snapshot = await (await directoryOf(session)).snapshot();
  return snapshot === EMPTY_SNAPSHOT || (await holdSameFiles(log.workDir, snapshot, shown)) ? {} : { snapshot };
}

/**
 * Puts an attempt's files in the place of the best one's. A project, and a fix whose copy is gone, take them from the
 * snapshot at their next run.
 */
async function showFiles(session: DirectorySession, snapshot: string): Promise<void> {
  const { state, log } = session;
  if (snapshot === bestAttempt(state)?.snapshot || isProjectSprint(log.workDir)) return;
  if (!isOwnSnapshot(log.workDir, snapshot)) {
    throw invalid("only the sprint's own workspace can bring back the files of another attempt; leave attempt out.");
  }
  if (existsSync(outputDirOf(log.workDir, state))) await (await directoryOf(session)).restore(snapshot);
}

/** The attempt that the answer names, unless that is the best. */
async function chosenIn(place: Place, state: SprintState, { attempt }: Answer): Promise<ChosenAttempt | undefined> {
  if (attempt === undefined || attempt === bestAttempt(state)?.number) return undefined;
  const chosen = await readAttempt(place, attempt);
  if (!chosen) throw invalid(`attempt is ${attempt}, which has no review; use one of the ${state.attempts} that has.`);
  return chosen;
}

const wordsOf = ({ by, note }: Answer) => copyData({ by, note }, secretScrubber());

async function undo(session: Session, inDirectory: DirectorySession | undefined, answer: Answer): Promise<void> {
  const { state } = session;
  const earlier = bestAttempt({ ...state, ...state.undo });
  if (inDirectory) await setAsideEditedResult(inDirectory);
  if (inDirectory && earlier && state.answer?.attempt) await showFiles(inDirectory, earlier.snapshot);
  await session.commit({ type: "answer-undone", ...wordsOf(answer) });
}

/**
 * Answers a sprint that is paused as `needs-human`, or overturns, confirms or sends back a pass. After `retry` and `edit`, call
 * `runSprint` again. `accept` and `edit` take up a person's version: `output`, or else their edits to result.json,
 * and their edits to the files. `undo` takes the latest answer back. Throws
 * `WRONG_STATUS` if the sprint takes no such answer now.
 */
export function answerSprint<Output = unknown>(sprint: InStore, answer: Answer): Promise<StoredSprintRecord<Output>>;
export function answerSprint<Output = unknown>(workDir: string, answer: Answer): Promise<SprintRecord<Output>>;
export function answerSprint(sprint: unknown, answer: Answer): Promise<unknown> {
  return giveAnswer(sprint, answer);
}

export async function giveAnswer(sprint: unknown, answer: Answer): Promise<SprintRecord> {
  const valid = parseOptions("answerSprint", answerSchema, answer);
  const { marks } = valid;
  let output = valid.output === undefined ? undefined : asJson("answerSprint", valid.output);

  const place = placeOf("answerSprint", sprint);
  const session = await openExisting(place, (state) => assertAnswerable(place, state, valid));
  try {
    const inDirectory = place.workDir === undefined ? undefined : (session as DirectorySession);
    if (valid.decision === "undo") {
      await undo(session, inDirectory, valid);
      return recordOf(place, session.state);
    }
    const chosen = await chosenIn(place, session.state, valid);
    const shown = chosen ?? bestAttempt(session.state);
    assertMarksFit(valid, shown);
    const isApproval = needsApproval(session.state.ending) && ["accept", "confirm"].includes(valid.decision);
    const looksAtFiles = inDirectory && (takesEdits(valid) || isApproval || chosen !== undefined);
    const isFromFile = looksAtFiles && output === undefined;
    if (isFromFile) output = outputInResultFile(inDirectory);
    const { snapshot, isUnknown } = looksAtFiles ? await editedFiles(inDirectory) : {};
    if (chosen && (snapshot !== undefined || (isFromFile && output !== undefined))) {
      throw invalid(`the files of the best attempt were edited, and attempt ${chosen.number} would replace them.`);
    }
    if (isDeepStrictEqual(output, shown?.output)) output = undefined;
    await assertFits(session.state, output);
    const isEdited = output !== undefined || snapshot !== undefined;
    if (valid.decision === "confirm" && isEdited) {
      throw invalid(
        'the work was edited after it passed; answer "edit" to have that reviewed, or "accept" to take it.',
      );
    }
    const decision = isApproval && !isEdited ? "confirm" : valid.decision;
    // Asking the evaluator again and again about the same work would get a pass by chance.
    if (decision === "edit" && !isEdited && !isUnknown) {
      throw invalid("nothing was edited; give your version as output, or change the files first.");
    }
    if (inDirectory && !isFromFile) await setAsideEditedResult(inDirectory);
    if (chosen && inDirectory) await showFiles(inDirectory, chosen.snapshot);
    if (chosen) session.append({ type: "attempt-chosen", chosen });
    const attempt = chosen?.number;
    await session.commit({ type: "answered", decision, attempt, ...wordsOf(valid), marks, output, snapshot });
    return recordOf(place, session.state);
  } finally {
    await session.close();
  }
}

/**
 * For a job that is about to act on an answer outside the sprint, as with a commit. The answer can then no longer be
 * undone. Read the sprint after this call.
 */
export async function takeUpAnswer(workDir: string): Promise<void> {
  const place = placeOf("takeUpAnswer", workDir);
  if (!hasJournal(workDir) || !(await readState(place)).undo) return;
  const session = await openExisting(place, () => {});
  try {
    if (session.state.undo) await session.commit({ type: "answer-taken" });
  } finally {
    await session.close();
  }
}

const noteSchema = someText.max(MAX_TEXT_LENGTH, { error: `keep it under ${MAX_TEXT_LENGTH} characters` });
const optionsSchema = z.strictObject({ by: z.string().optional() });

/**
 * Leaves a note for the generator, from any process, and resolves once it is durable. An agent gets it at its next
 * turn, and any other generator with its next attempt; no evaluator does. A sprint that is paused or was killed gets
 * it when it goes on. Throws `WRONG_STATUS` if the sprint is finished.
 */
export async function guideSprint(
  sprint: string | InStore,
  note: string,
  options: { by?: string } = {},
): Promise<void> {
  parseOptions("guideSprint", noteSchema, note, "note");
  const { by } = parseOptions("guideSprint", optionsSchema, options);
  const place = placeOf("guideSprint", sprint);
  const { ending } = await readState(place);
  if (ending && ending.status !== "paused") {
    throw new HarnessError(
      "WRONG_STATUS",
      `${place.name} is finished (${ending.status}), so nothing would read a note.`,
    );
  }
  const message: GuidanceMessage = { id: randomUUID(), kind: "guidance", ...copyData({ note, by }, secretScrubber()) };
  await place.post(message);
}
