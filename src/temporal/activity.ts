import type { Context } from "@temporalio/activity";
import { prepareItem } from "../batch/item-files.js";
import type { JobOptions } from "../batch/options.js";
import { optionsAt, saveError, workDirFor } from "../batch/run-item.js";
import { failureOf, HarnessError } from "../core/errors.js";
import type { SprintResult } from "../core/result.js";
import type { Redact } from "../core/secrets.js";
import { answerSprint } from "../review/answer-sprint.js";
import { type SprintOptions, settingsFrom } from "../sprint/options.js";
import { readEvents, readSprint, type SprintRecord } from "../sprint/read-sprint.js";
import { runSprint } from "../sprint/run-sprint.js";
import { keepBeating, LeaseLost, whileCurrent } from "./lease.js";
import { readNote, removeNote } from "./notes.js";
import type { Activities, JobStatus, Turn, TurnResult } from "./protocol.js";

export type SprintFor = (id: string) => JobOptions<unknown> | Promise<JobOptions<unknown>>;

/** For the caller's `sprint` function, which may have met a database that was down for a moment. */
const TRIES_AT_OPTIONS = 3;

/** A code is the caller's text too, so only one that looks like a code goes into the history. */
const plainCode = (code: string | undefined): string | undefined => code?.match(/^[\w-]{1,40}$/)?.[0];

function statusOf(sprint: SprintResult<unknown> | SprintRecord): JobStatus {
  const { status, reason, error, attempts, bestAttempt, usage } = sprint;
  return { status: status as JobStatus["status"], reason, code: plainCode(error?.code), attempts, bestAttempt, usage };
}

async function answersIn(workDir: string): Promise<number> {
  let answers = 0;
  for await (const { type } of readEvents(workDir)) if (type === "answered") answers++;
  return answers;
}

async function runTurn(context: Context, options: SprintOptions<unknown>, { answer }: Turn): Promise<TurnResult> {
  const { workDir } = options;
  const signal = AbortSignal.any([context.cancellationSignal, ...(options.signal ? [options.signal] : [])]);
  const run = () => whileCurrent(context, () => runSprint({ ...options, signal, takeOver: true }));

  // Also before an answer: it checks the sprint's identity, and takes the lock from a host that died answering.
  let result = await run();
  if (answer && result.reason === "needs-human" && (await answersIn(workDir)) === answer.answersBefore) {
    const { decision, by, noteId } = answer;
    const note = noteId === undefined ? undefined : readNote(workDir, noteId);
    // It goes on waiting, so that it can be answered again: a retry without the guidance is not what was asked for.
    if (noteId !== undefined && note === undefined) {
      return { job: { ...statusOf(result), code: "note-missing" }, answers: answer.answersBefore };
    }
    await whileCurrent(context, () => answerSprint(workDir, { decision, by, note }));
    if (noteId !== undefined) removeNote(workDir, noteId);
    result = await run();
  }
  if (result.reason === "aborted") context.cancellationSignal.throwIfAborted();
  return { job: statusOf(result), answers: result.reason === "needs-human" ? await answersIn(workDir) : 0 };
}

/** No error leaves as it was thrown: Temporal would keep its message, which can quote content. */
export function activitiesFor(
  { Context, ApplicationFailure }: typeof import("@temporalio/activity"),
  root: string,
  sprintFor: SprintFor,
): Activities {
  const tryAgain = (code = "error") =>
    ApplicationFailure.retryable("The sprint could not run; readBatch on the root gives the reason.", code);

  const harnessKitRunSprint = async (turn: Turn): Promise<TurnResult> => {
    const context = Context.current();
    const id = context.info.workflowExecution?.workflowId as string;
    const workDir = workDirFor(root, id);
    const stopBeating = keepBeating(context);
    let redact: Redact | undefined;
    try {
      const options = optionsAt("sprintWorker", workDir, await sprintFor(id));
      redact = settingsFrom(options).redact;
      await prepareItem(workDir, id);
      return await runTurn(context, options, turn);
    } catch (thrown) {
      context.cancellationSignal.throwIfAborted();
      if (thrown instanceof LeaseLost) throw ApplicationFailure.retryable(thrown.message, "worker-lost");
      const { code, retryable } = failureOf(thrown);
      if (thrown instanceof HarnessError && code === "SPRINT_PURGED") {
        return { job: statusOf(await readSprint(workDir)), answers: 0 };
      }
      // A directory that is another's is not ours to write in.
      if (code === "WORKDIR_LOCKED") throw ApplicationFailure.retryable("Another process holds the sprint.", code);
      await whileCurrent(context, () => saveError({ id, workDir }, thrown, redact)).catch(() => {});
      const mayPass = code === "WORKDIR_UNWRITABLE" || (retryable && context.info.attempt < TRIES_AT_OPTIONS);
      if (mayPass) throw tryAgain(plainCode(code));
      return { job: { status: "errored", code: plainCode(code) }, answers: 0 };
    } finally {
      stopBeating();
    }
  };
  return { harnessKitRunSprint };
}
