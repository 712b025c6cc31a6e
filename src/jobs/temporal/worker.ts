import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Worker, WorkerOptions } from "@temporalio/worker";
import * as z from "zod";
import { errnoOf, HarnessError } from "../../core/errors.js";
import type { SprintStore } from "../../core/store.js";
import { aFunction, parseOptions, pathSchema, storeSchema, wholeNumber } from "../../core/validate.js";
import type { JobOptions } from "../batch/options.js";
import { openRoot } from "../batch/root.js";
import { activitiesFor, type SprintFor } from "./activity.js";
import { taskQueueSchema } from "./client.js";
import { jobsIn } from "./jobs.js";

/** The options of `sprintWorker`, with a shared volume. */
export interface SprintWorkerOptions<Output> {
  /** A directory on a volume that every worker has. It is laid out as a batch, so `readBatch` reads it. */
  root: string;
  /** The options for a job. It is called for each run, on any worker, and must give the same sprint each time. */
  sprint: (id: string) => JobOptions<Output> | Promise<JobOptions<Output>>;
  /** Default: "harness-kit". */
  taskQueue?: string;
  /** How many sprints this worker runs at once. Default: 4. */
  concurrency?: number;
  /** Passed to Temporal's `Worker.create`: `connection`, `namespace`, `workflowBundle` and so on. Default: none. */
  temporal?: Omit<WorkerOptions, "taskQueue" | "activities" | "workflowsPath">;
}

/** The options of `sprintWorker`, with a store that every worker reaches in place of a volume. */
export interface StoredSprintWorkerOptions<Output> extends Omit<SprintWorkerOptions<Output>, "root"> {
  store: SprintStore;
}

const ours = z.undefined({ error: "leave it out, since harness-kit sets it" }).optional();

const optionsSchema = z.strictObject({
  root: pathSchema.optional(),
  store: storeSchema.optional(),
  sprint: aFunction<SprintFor>(),
  taskQueue: taskQueueSchema,
  concurrency: wholeNumber(1).default(4),
  temporal: z.looseObject({ taskQueue: ours, activities: ours, workflowsPath: ours }).default({}),
});

/** The packages are imported on first use, so that importing this entry needs none of them. */
async function importPeer<Module>(name: string): Promise<Module> {
  try {
    return await import(name);
  } catch (cause) {
    if (errnoOf(cause) !== "ERR_MODULE_NOT_FOUND") throw cause;
    const install = "npm install @temporalio/activity @temporalio/client @temporalio/worker @temporalio/workflow";
    throw new HarnessError("MISSING_DEPENDENCY", `harness-kit/temporal needs ${name}. Run: ${install}`, { cause });
  }
}

/** The workflow's file, for Temporal's `bundleWorkflowCode`. A worker given that bundle starts seconds sooner. */
export function sprintWorkflowsPath(): string {
  const isSource = import.meta.url.endsWith(".ts");
  return fileURLToPath(new URL(isSource ? "workflow.ts" : "temporal-workflow.js", import.meta.url));
}

/**
 * A Temporal worker that runs each submitted job with `runSprint`. Start it with `run()`. Throws
 * `MISSING_DEPENDENCY` if the `@temporalio` packages are not installed.
 */
export function sprintWorker<Output>(options: StoredSprintWorkerOptions<Output>): Promise<Worker>;
export function sprintWorker<Output>(options: SprintWorkerOptions<Output>): Promise<Worker>;
export async function sprintWorker(options: Omit<SprintWorkerOptions<unknown>, "root">): Promise<Worker> {
  const settings = parseOptions("sprintWorker", optionsSchema, options);
  const jobOf = jobsIn("sprintWorker", settings);
  if (!jobOf) throw new HarnessError("INVALID_OPTIONS", "sprintWorker: root is missing; give a root, or a store.");
  const { Worker } = await importPeer<typeof import("@temporalio/worker")>("@temporalio/worker");
  const activity = await importPeer<typeof import("@temporalio/activity")>("@temporalio/activity");
  if (settings.root !== undefined) await openRoot(resolve(settings.root));
  const { temporal = {} } = options;
  return Worker.create({
    // A cancellation arrives only in the reply to a heartbeat, and by default few are sent.
    maxHeartbeatThrottleInterval: "2s",
    ...(!temporal.tuner && { maxConcurrentActivityTaskExecutions: settings.concurrency }),
    ...temporal,
    ...(!temporal.workflowBundle && { workflowsPath: sprintWorkflowsPath() }),
    taskQueue: settings.taskQueue,
    activities: activitiesFor(activity, jobOf, settings.sprint),
  });
}
