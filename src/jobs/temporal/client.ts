import { randomUUID } from "node:crypto";
import type { Client } from "@temporalio/client";
import * as z from "zod";
import { HarnessError, messageOf } from "../../core/errors.js";
import type { Answer } from "../../core/journal/events.js";
import { secretScrubber } from "../../core/secrets.js";
import type { SprintStore } from "../../core/store.js";
import { parseOptions, pathSchema, show, storeSchema, wholeNumber } from "../../core/validate.js";
import { answerSchema } from "../../sprint/answers.js";
import { type Job, jobsIn } from "./jobs.js";
import { ANSWER, type JobStatus, RESUME, type SentAnswer, STATUS, WORKFLOW, type WorkflowInput } from "./protocol.js";

/** The options of `sprintClient`. */
export interface SprintClientOptions {
  /** From `@temporalio/client`. */
  client: Client;
  /** Default: "harness-kit". */
  taskQueue?: string;
  /** The workers' `root`, as this machine sees it. Only `workDir`, and an answer with content, need it. */
  root?: string;
  /** The workers' `store`. Only an answer with a `note`, an `output` or `marks` needs it. */
  store?: SprintStore;
  /** How long a worker may be silent before its job goes to another. At least 1000. Default: 30000. */
  heartbeatTimeoutMs?: number;
}

/** Jobs, by id. For an id that Temporal does not know, all but `submit` and `workDir` throw `NOT_FOUND`. */
export interface SprintClient {
  /** Queues a job. Resolves to false, and does nothing, if this id was submitted before. */
  submit: (id: string) => Promise<boolean>;
  /** Where it stands now. It needs no worker. */
  status: (id: string) => Promise<JobStatus>;
  /** Waits, through any pauses, until it is `passed`, `accepted`, `failed` or `cancelled`. */
  result: (id: string) => Promise<JobStatus>;
  /** Resolves once the workflow has the answer. Throws `WRONG_STATUS` unless it is paused as `needs-human`. */
  answer: (id: string, answer: Answer) => Promise<void>;
  /** Runs it again from its journal: after a pause, an error or a cancellation, or with a limit raised. */
  resume: (id: string) => Promise<void>;
  /** Asks it to stop. Its finished steps are kept. */
  cancel: (id: string) => Promise<void>;
  /** Its work directory, for `readSprint` and `purgeSprint`. Throws `INVALID_OPTIONS` if there is no `root`. */
  workDir: (id: string) => string;
}

export const taskQueueSchema = z.string({ error: "use a name" }).min(1).default("harness-kit");

const optionsSchema = z.strictObject({
  client: z.custom<Client>((client) => typeof (client as Client)?.workflow?.getHandle === "function", {
    error: "use a Client from @temporalio/client (npm install @temporalio/client)",
  }),
  taskQueue: taskQueueSchema,
  root: pathSchema.optional(),
  store: storeSchema.optional(),
  heartbeatTimeoutMs: wholeNumber(1000).default(30_000),
});

// Temporal keeps ids as UTF-8, in which every lone surrogate becomes the same character.
const isId = (id: unknown): boolean =>
  typeof id === "string" && id !== "" && Buffer.byteLength(id) <= 1000 && !/\p{Surrogate}/u.test(id);
const idSchema = z.custom<string>(isId, { error: "use a string of 1 to 1000 bytes, with no lone surrogate" });

/** Gives `fallback` in place of one kind of error. That is told by name, so that a client needs nothing imported here. */
const onError =
  <T>(name: string, fallback: T) =>
  (error: Error): T => {
    if (error?.name === name) return fallback;
    throw error;
  };

/** Resolves to false if the workflow has closed. */
const reached = (call: Promise<unknown>): Promise<boolean> =>
  call.then(() => true, onError("WorkflowNotFoundError", false));

/** Submits jobs to the workers of `sprintWorker`, and follows them. A job's id is its workflow id. */
export function sprintClient(options: SprintClientOptions): SprintClient {
  const { client, taskQueue, heartbeatTimeoutMs, ...where } = parseOptions("sprintClient", optionsSchema, options);
  const jobOf = jobsIn("sprintClient", where);
  const checked = (id: string): string => parseOptions("sprintClient", idSchema, id, "id");
  const handleOf = (id: string) => client.workflow.getHandle(checked(id));

  async function start(id: string, reuse: "REJECT_DUPLICATE" | "ALLOW_DUPLICATE"): Promise<boolean> {
    const args: [WorkflowInput] = [{ heartbeatTimeoutMs }];
    return client.workflow
      .start(WORKFLOW, { workflowId: checked(id), taskQueue, args, workflowIdReusePolicy: reuse })
      .then(() => true, onError("WorkflowExecutionAlreadyStartedError", false));
  }

  async function status(id: string): Promise<JobStatus> {
    const found = await handleOf(id).describe().catch(onError("WorkflowNotFoundError", undefined));
    if (found?.type !== WORKFLOW) {
      throw new HarnessError("NOT_FOUND", `Temporal has no harness-kit job with the id ${show(id)}; submit it first.`);
    }
    const { name } = found.status;
    if (name !== "RUNNING" && name !== "COMPLETED") return { status: "cancelled" };
    return (found.memo?.[STATUS] as JobStatus | undefined) ?? { status: "running" };
  }

  function jobAt(id: string): Job {
    if (jobOf) return jobOf(checked(id));
    const why = "a job's files, and the note of an answer, are there and not in Temporal";
    throw new HarnessError(
      "INVALID_OPTIONS",
      `sprintClient: root is missing; give the workers' root or store, since ${why}.`,
    );
  }

  function workDir(id: string): string {
    const { sprint } = jobAt(id);
    if (typeof sprint === "string") return sprint;
    throw new HarnessError("INVALID_OPTIONS", "sprintClient: a job in a store has no workDir; use { store, id }.");
  }

  async function answer(id: string, given: Answer): Promise<void> {
    const { note, output, marks, ...decided } = parseOptions("answer", answerSchema, given);
    const refusal = (why: string) => new HarnessError("WRONG_STATUS", `The job ${show(id)} takes no answer: ${why}.`);
    const job = await status(id);
    if (job.reason !== "needs-human") throw refusal(`it is not waiting for one (${job.reason ?? job.status})`);
    const noteId = [note, output, marks].some((part) => part !== undefined) ? randomUUID() : undefined;
    if (noteId) await jobAt(id).leaveContent(noteId, { note: note && secretScrubber()(note), output, marks });
    const args: [SentAnswer] = [{ ...decided, noteId, hasOutput: output !== undefined }];
    const why = await reached(handleOf(id).executeUpdate(ANSWER, { args })).then(
      (isOpen) => (isOpen ? undefined : "it has ended"),
      (error) => {
        // After any other failure the answer may still arrive, and will need its note.
        if (error?.name !== "WorkflowUpdateFailedError") throw error;
        return messageOf(error.cause);
      },
    );
    if (why === undefined) return;
    if (noteId !== undefined) await jobAt(id).removeContent(noteId);
    throw refusal(why);
  }

  return {
    submit: (id) => start(id, "REJECT_DUPLICATE"),
    status,
    result: async (id) => {
      await status(id);
      return handleOf(id)
        .result()
        .catch(onError("WorkflowFailedError", { status: "cancelled" }));
    },
    answer,
    resume: async (id) => {
      await status(id);
      if (!(await reached(handleOf(id).executeUpdate(RESUME)))) await start(id, "ALLOW_DUPLICATE");
    },
    cancel: async (id) => {
      await status(id);
      await reached(handleOf(id).cancel());
    },
    workDir,
  };
}
