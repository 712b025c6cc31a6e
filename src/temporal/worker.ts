import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Worker, WorkerOptions } from "@temporalio/worker";
import * as z from "zod";
import type { JobOptions } from "../batch/options.js";
import { openRoot } from "../batch/root.js";
import { aFunction, parseOptions, wholeNumber } from "../core/validate.js";
import { pathSchema } from "../sprint/options.js";
import { activitiesFor, type SprintFor } from "./activity.js";
import { taskQueueSchema } from "./client.js";
import { importPeer } from "./peer.js";

/** The options of `sprintWorker`. */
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

const ours = z.undefined({ error: "leave it out, since harness-kit sets it" }).optional();

const optionsSchema = z.strictObject({
  root: pathSchema,
  sprint: aFunction<SprintFor>(),
  taskQueue: taskQueueSchema,
  concurrency: wholeNumber(1).default(4),
  temporal: z.looseObject({ taskQueue: ours, activities: ours, workflowsPath: ours }).default({}),
});

/** The workflow's file, for Temporal's `bundleWorkflowCode`. A worker given that bundle starts seconds sooner. */
export function sprintWorkflowsPath(): string {
  const isSource = import.meta.url.endsWith(".ts");
  return fileURLToPath(new URL(isSource ? "workflow.ts" : "temporal-workflow.js", import.meta.url));
}

/**
 * A Temporal worker that runs each submitted job with `runSprint`. Start it with `run()`. Throws
 * `MISSING_DEPENDENCY` if the `@temporalio` packages are not installed.
 */
export async function sprintWorker<Output>(options: SprintWorkerOptions<Output>): Promise<Worker> {
  const settings = parseOptions("sprintWorker", optionsSchema, options);
  const { Worker } = await importPeer("@temporalio/worker");
  const activity = await importPeer("@temporalio/activity");
  const root = resolve(settings.root);
  await openRoot(root);
  const { temporal = {} } = options;
  return Worker.create({
    // A cancellation arrives only in the reply to a heartbeat, and by default few are sent.
    maxHeartbeatThrottleInterval: "2s",
    ...(!temporal.tuner && { maxConcurrentActivityTaskExecutions: settings.concurrency }),
    ...temporal,
    ...(!temporal.workflowBundle && { workflowsPath: sprintWorkflowsPath() }),
    taskQueue: settings.taskQueue,
    activities: activitiesFor(activity, root, settings.sprint),
  });
}
