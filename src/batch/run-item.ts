import { join } from "node:path";
import * as z from "zod";
import { failureOf, HarnessError, messageOf } from "../core/errors.js";
import { type Redact, redactor, secretScrubber } from "../core/secrets.js";
import { clip } from "../core/text.js";
import type { UsageTotal } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { type SprintOptions, settingsFrom } from "../sprint/options.js";
import { readSprint } from "../sprint/read-sprint.js";
import { runSprint } from "../sprint/run-sprint.js";
import { OutputDirInUse } from "../workspace/output-owner.js";
import type { Batch } from "./batch.js";
import { Governor } from "./governor.js";
import { directoryNameFor, hasJournal, prepareItem, writeError } from "./item-files.js";
import type { BatchOutcome } from "./options.js";
import { SPRINTS } from "./root.js";
import { usageIn } from "./spend.js";

const MAX_MESSAGE_LENGTH = 4000;

export interface Job {
  id: string;
  item: unknown;
  workDir: string;
}

export interface Settled {
  outcome: BatchOutcome<unknown, unknown>;
  usage: UsageTotal;
}

const jobOptionsSchema = z.looseObject(
  { workDir: z.undefined({ error: "leave it out, since each job gets its own under root" }).optional() },
  { error: "return the options of runSprint, without workDir" },
);

/** Joins what a caller's `sprint` function returned to the directory chosen for it. */
export function optionsAt(functionName: string, workDir: string, returned: unknown): SprintOptions<unknown> {
  return { ...parseOptions(functionName, jobOptionsSchema, returned, "sprint()"), workDir } as SprintOptions<unknown>;
}

export const workDirFor = (root: string, id: string): string => join(root, SPRINTS, directoryNameFor(id));

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown), { cause: thrown });
}

/** Keeps the reason beside the job, for `readBatch`. `objective` is that of the run that threw. */
export async function saveError(
  { id, workDir, objective }: Omit<Job, "item"> & { objective?: string },
  thrown: unknown,
  redact?: Redact,
): Promise<void> {
  const { message, code } = failureOf(thrown);
  try {
    const record = hasJournal(workDir) ? await readSprint(workDir).catch(() => undefined) : undefined;
    const kept = record?.purged
      ? "The message is not kept, because the sprint was purged."
      : clip(redactor(secretScrubber(), redact)(message), MAX_MESSAGE_LENGTH);
    // Another objective may hold another input, of which the stored verdict says nothing.
    const isSameJob = objective !== undefined && (record?.purged || objective === record?.contract?.objective);
    const keepsStatus = code === "CONTRACT_CHANGED" && isSameJob;
    await prepareItem(workDir, id);
    await writeError(workDir, { message: kept, code, ...(keepsStatus && { keepsStatus }) });
  } catch {
    // The directory cannot be written, which is most likely the error itself. The caller is still told of it.
  }
}

export async function errored(job: Job, thrown: unknown): Promise<Settled> {
  const outcome = { ...job, status: "errored", stored: false, error: asError(thrown) } as const;
  return { outcome, usage: await usageIn(job.workDir) };
}

async function runOrRecall(job: Job, options: SprintOptions<unknown>, governor: Governor): Promise<Settled | "locked"> {
  try {
    const result = await runSprint(governor.govern(options));
    const outcome = { ...job, status: result.status, result, stored: !governor.didWork } as Settled["outcome"];
    return { outcome, usage: { ...result.usage } };
  } catch (thrown) {
    const code = thrown instanceof HarnessError && thrown.code;
    if (code === "WORKDIR_LOCKED" && !(thrown instanceof OutputDirInUse)) return "locked";
    if (code !== "SPRINT_PURGED") throw thrown;
    const { status, usage } = await readSprint(job.workDir);
    return { outcome: { ...job, status, stored: true, purged: true } as Settled["outcome"], usage };
  }
}

/** Never rejects. `unstarted`: the batch stopped before the item's turn came. */
export async function runItem(batch: Batch, job: Job): Promise<Settled | "locked" | "unstarted"> {
  const governor = new Governor(batch, job.workDir);
  let redact: Redact | undefined;
  let objective: string | undefined;
  try {
    const options = optionsAt("runBatch", job.workDir, await governor.prepare(() => batch.settings.sprint(job.item)));
    redact = settingsFrom(options).redact;
    if (typeof options.contract !== "function") objective = options.contract.objective;
    await prepareItem(job.workDir, job.id);
    const settled = await runOrRecall(job, options, governor);
    const wasCutShort = settled !== "locked" && settled.outcome.result?.reason === "aborted" && governor.didPause;
    if (wasCutShort) batch.cutShortBy = batch.noGenerations;
    return settled;
  } catch (thrown) {
    if (governor.didPause && thrown === batch.settings.signal?.reason) return "unstarted";
    await saveError({ ...job, objective }, thrown, redact);
    return await errored(job, thrown);
  } finally {
    governor.dispose();
  }
}
