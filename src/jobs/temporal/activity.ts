import type { Context } from "@temporalio/activity";
import { failureOf, HarnessError } from "../../core/errors.js";
import type { SprintResult } from "../../core/result.js";
import { type Redact, redactor, secretScrubber } from "../../core/secrets.js";
import { giveAnswer } from "../../sprint/answers.js";
import { type Settings, settingsFrom } from "../../sprint/options.js";
import { placeOf } from "../../sprint/place.js";
import { readEvents, readRecord, type SprintRecord } from "../../sprint/read-sprint.js";
import { runSettings } from "../../sprint/run-sprint.js";
import { prepareItem } from "../batch/item-files.js";
import type { JobOptions } from "../batch/options.js";
import { optionsAt, saveError } from "../batch/run-item.js";
import type { Job } from "./jobs.js";
import type { Activities, JobStatus, SentAnswer, Turn, TurnResult } from "./protocol.js";

const BEATS_PER_TIMEOUT = 4;

/** This attempt of the activity is no longer the one that Temporal counts on, or cannot show that it is. */
class LeaseLost extends Error {}

const timeoutOf = ({ info }: Context): number => info.heartbeatTimeoutMs as number;

/**
 * Calls `lock`, which must take the work directory without delay, only while no later attempt can exist.
 * The server takes a heartbeat from the current attempt alone, and starts no other for a timeout after it. The
 * SDK's own heartbeat will not do: it is sent in the background, and a refusal arrives too late.
 */
async function whileCurrent<T>(context: Context, lock: () => Promise<T>): Promise<T> {
  const [sentAt, sentAtByClock] = [performance.now(), Date.now()];
  try {
    await context.client.activity.heartbeat(context.info.taskToken);
  } catch (cause) {
    throw new LeaseLost("Temporal did not confirm this attempt.", { cause });
  }
  // Both clocks are read: one can be set back, and the other stands still while a machine is suspended.
  const ageMs = Math.max(performance.now() - sentAt, Date.now() - sentAtByClock);
  if (ageMs > timeoutOf(context) / 2) throw new LeaseLost("Temporal's confirmation of this attempt came too late.");
  return lock();
}

export type SprintFor = (id: string) => JobOptions<unknown> | Promise<JobOptions<unknown>>;

/** How often the caller's `sprint` function is tried, since it may meet a database that is down for a moment. */
const TRIES_AT_OPTIONS = 3;
const COULD_NOT_RUN = "The sprint could not run; readBatch on the root, or the worker's log, says why.";
const REFUSALS = ["WRONG_STATUS", "INVALID_OPTIONS", "INVALID_FILE"];

/** A code is the caller's text too, so only one that looks like a code goes into the history. */
const plainCode = (code: string | undefined): string | undefined => code?.match(/^[\w-]{1,40}$/)?.[0];

function statusOf(sprint: SprintResult<unknown> | SprintRecord): JobStatus {
  const { status, reason, error, attempts, bestAttempt, usage } = sprint;
  return { status: status as JobStatus["status"], reason, code: plainCode(error?.code), attempts, bestAttempt, usage };
}

async function answersIn({ sprint }: Job): Promise<number> {
  let answers = 0;
  for await (const { type } of readEvents(sprint)) if (type === "answered") answers++;
  return answers;
}

/** Resolves to why it was not taken, if it was not. */
async function applyAnswer(context: Context, job: Job, sent: SentAnswer): Promise<string | undefined> {
  const { decision, attempt, by, seq, noteId } = sent;
  const content = noteId === undefined ? {} : await job.readContent(noteId);
  // The answer is not applied without its note, output or marks.
  if (content === undefined) return "note-missing";
  let refusal: string | undefined;
  try {
    await whileCurrent(context, () => giveAnswer(job.sprint, { ...content, decision, attempt, by, seq }));
  } catch (error) {
    if (!REFUSALS.includes(failureOf(error).code ?? "")) throw error;
    refusal = "answer-refused";
  }
  if (noteId !== undefined) await job.removeContent(noteId);
  return refusal;
}

async function runTurn(context: Context, job: Job, settings: Settings, { answer }: Turn): Promise<TurnResult> {
  const signal = AbortSignal.any([context.cancellationSignal, ...(settings.signal ? [settings.signal] : [])]);
  const run = () => whileCurrent(context, () => runSettings({ ...settings, signal, takeOver: true }));

  // A run comes before an answer too: it checks the sprint's identity, and takes the lock from a host that died.
  let result = await run();
  if (answer && result.reason === "needs-human" && (await answersIn(job)) === answer.answersBefore) {
    const code = await applyAnswer(context, job, answer);
    // It goes on waiting, so that it can be answered again.
    if (code) return { job: { ...statusOf(result), code }, answers: answer.answersBefore };
    result = await run();
  }
  if (result.reason === "aborted") context.cancellationSignal.throwIfAborted();
  return { job: statusOf(result), answers: result.reason === "needs-human" ? await answersIn(job) : 0 };
}

/** No error is rethrown as it is, since Temporal would store its message, which can quote content. */
export function activitiesFor(
  { Context, ApplicationFailure }: typeof import("@temporalio/activity"),
  jobOf: (id: string) => Job,
  sprintFor: SprintFor,
): Activities {
  const harnessKitRunSprint = async (turn: Turn): Promise<TurnResult> => {
    const context = Context.current();
    const id = context.info.workflowExecution?.workflowId as string;
    const job = jobOf(id);
    const { sprint } = job;
    const workDir = typeof sprint === "string" ? sprint : undefined;
    const heartbeat = setInterval(() => context.heartbeat(), timeoutOf(context) / BEATS_PER_TIMEOUT);
    let redact: Redact | undefined;
    try {
      const options = optionsAt("sprintWorker", { workDir: workDir as string }, await sprintFor(id));
      const settings = settingsFrom(typeof sprint === "string" ? options : { ...options, ...sprint });
      redact = settings.redact;
      if (workDir) await prepareItem(workDir, id);
      return await runTurn(context, job, settings, turn);
    } catch (thrown) {
      context.cancellationSignal.throwIfAborted();
      if (thrown instanceof LeaseLost) throw ApplicationFailure.retryable(thrown.message, "worker-lost");
      const { code, retryable, message } = failureOf(thrown);
      if (thrown instanceof HarnessError && code === "SPRINT_PURGED") {
        return { job: statusOf(await readRecord(placeOf("sprintWorker", sprint))), answers: 0 };
      }
      // No error is saved, since only the owner may write in the directory.
      if (code === "WORKDIR_LOCKED") throw ApplicationFailure.retryable("Another process holds the sprint.", code);
      if (workDir) await whileCurrent(context, () => saveError({ id, workDir }, thrown, { redact })).catch(() => {});
      else context.log.error(redactor(secretScrubber(), redact)(message));
      const isOutage = code === "WORKDIR_UNWRITABLE" || code === "STORE_UNAVAILABLE";
      if (isOutage || (retryable && context.info.attempt < TRIES_AT_OPTIONS))
        throw ApplicationFailure.retryable(COULD_NOT_RUN, plainCode(code) ?? "error");
      return { job: { status: "errored", code: plainCode(code) }, answers: 0 };
    } finally {
      clearInterval(heartbeat);
    }
  };
  return { harnessKitRunSprint };
}
