import { existsSync } from "node:fs";
import { cp, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { type Criterion, SprintContract } from "../core/contract.js";
import { HarnessError } from "../core/errors.js";
import type { SprintEvent, StepFailure } from "../core/journal/events.js";
import { bestAttempt } from "../core/journal/state.js";
import { asJson } from "../core/json.js";
import { type RetryPolicy, retrySchema } from "../core/limits.js";
import type { Evaluator, Review } from "../core/roles.js";
import { restoreSources, type Sources } from "../core/sources.js";
import type { InStore } from "../core/store.js";
import type { Usage, UsageTotal } from "../core/usage.js";
import { abortSignal, aFunction, implementing, parseOptions, pathSchema, trueOrFalse } from "../core/validate.js";
import { assertCovered } from "../core/verdict.js";
import { sourcesOption } from "../models/material.js";
import { memoryStore } from "../stores/memory.js";
import { removeTree } from "../system/files/tree.js";
import { evidencePath, SNAPSHOTS } from "../system/files/work-dir.js";
import { copyWorkspace } from "../workspace/copies/copy-workspace.js";
import { isOwnSnapshot } from "../workspace/snapshots.js";
import { settingsFrom } from "./options.js";
import { placeOf } from "./place.js";
import { readState } from "./read-sprint.js";
import { runSettings } from "./run-sprint.js";

/** How one review is run. */
export interface ReviewOptions {
  /** What the evaluator gets as the sprint's sources. Default: in `regrade` the stored ones, and otherwise none. */
  sources?: Sources;
  retry?: RetryPolicy;
  /** Rejects the call with its reason. */
  signal?: AbortSignal;
  /** Gets what the evaluator reports that it spent, as it does. */
  recordUsage?: (usage: Usage) => void;
  /** Where to copy the evaluator's attachments. Default: they are not kept. */
  evidenceDir?: string;
}

/** The options of `evaluate`. */
export interface EvaluateOptions<Output> extends ReviewOptions {
  /** At least one must be required, as in a contract. */
  criteria: Criterion[];
  /** It goes through JSON, as a generator's does. */
  output: Output;
}

/** A review, and what it cost. */
export interface Evaluation extends Review {
  usage: UsageTotal;
  /** Why a required criterion could not be judged, with the stack of a throw. */
  error?: StepFailure;
}

export const reviewOptionsShape = {
  criteria: z.unknown().optional(),
  sources: sourcesOption.optional(),
  retry: retrySchema.optional(),
  signal: abortSignal.optional(),
  recordUsage: aFunction<(usage: Usage) => void>().optional(),
  evidenceDir: pathSchema.optional(),
};
const evaluateSchema = z.strictObject({ ...reviewOptionsShape, output: z.unknown().optional() });

interface OneReview extends ReviewOptions {
  criteria?: unknown;
  output?: unknown;
  outputSchema?: Record<string, unknown>;
  allowEmpty?: boolean;
  /** Fills `outputDir`. */
  writeFiles?: (outputDir: string) => Promise<void>;
}

/** Reviews work that is given, under every rule of the loop. It uses the disk only if it must. */
export async function reviewOnce<Output>(
  functionName: string,
  evaluator: Evaluator<Output>,
  given: OneReview,
): Promise<Evaluation> {
  const { criteria, sources, outputSchema, allowEmpty, writeFiles, evidenceDir, retry, signal, recordUsage } = given;
  parseOptions(functionName, implementing("evaluate"), evaluator, "evaluator");
  const contract = parseOptions(functionName, SprintContract, { objective: "Review one output.", criteria });
  assertCovered(functionName, evaluator, contract.criteria);

  const work = { output: asJson(functionName, given.output), outputSchema, writeFiles };
  const needsDisk = writeFiles || evidenceDir || evaluator.needsDirectory;
  const workDir = needsDisk ? await realpath(await mkdtemp(join(tmpdir(), "harness-kit-review-"))) : undefined;
  try {
    const place = workDir ? { workDir } : { store: memoryStore(), id: functionName };
    const onEvent = (event: SprintEvent) => event.type === "usage" && recordUsage?.(event.usage);
    const options = { ...place, contract, sources, evaluator, allowEmpty, retry, signal, onEvent };
    const { reason, review, error, usage } = await runSettings(settingsFrom(options, functionName, { work }));
    if (reason === "aborted") throw signal?.reason;
    const evidence = workDir && join(workDir, evidencePath(1));
    if (evidenceDir && evidence && existsSync(evidence)) await cp(evidence, evidenceDir, { recursive: true });
    return { ...(review as Review), usage, ...(error && { error }) };
  } finally {
    if (workDir) await removeTree(workDir);
  }
}

/**
 * Checks one output, with the loop's rules and retries and no sprint. A criterion that still cannot be judged is an
 * `error` item, and the review has not passed. Throws `INVALID_OPTIONS` for bad criteria or an uncovered one.
 */
export async function evaluate<Output>(
  evaluator: Evaluator<Output>,
  options: EvaluateOptions<NoInfer<Output>>,
): Promise<Evaluation> {
  const settings = parseOptions("evaluate", evaluateSchema, options);
  if (settings.output === undefined) {
    throw new HarnessError("INVALID_OPTIONS", "evaluate: output is missing; give the text or value to check.");
  }
  // No files can be given here, so an evaluator that runs a program is looking at work that is elsewhere.
  return reviewOnce("evaluate", evaluator, { ...settings, allowEmpty: evaluator?.needsDirectory });
}

/** The options of `regrade`. */
export interface RegradeOptions<Output> extends ReviewOptions {
  evaluator: Evaluator<Output>;
  /** Default: the contract's. */
  criteria?: Criterion[];
  /** Whether the evaluator gets a copy of the attempt's files. Default: true. */
  files?: boolean;
}

const regradeSchema = z.strictObject({
  ...reviewOptionsShape,
  evaluator: implementing<Evaluator<unknown>>("evaluate"),
  files: trueOrFalse.default(true),
});

/**
 * A new review of the output that a sprint's result holds, on a temporary copy of its files. It generates nothing,
 * takes no lock and changes nothing that is stored. Throws `WRONG_STATUS` if there is no output yet.
 */
export async function regrade<Output = unknown>(
  sprint: string | InStore,
  options: RegradeOptions<Output>,
): Promise<Evaluation> {
  const { evaluator, files, criteria, ...rest } = parseOptions("regrade", regradeSchema, options);
  const place = placeOf("regrade", sprint);
  const { name, workDir } = place;
  const state = await readState(place);
  if (state.purged) throw new HarnessError("SPRINT_PURGED", `${name} was purged, so it has no output to regrade.`);
  const attempt = bestAttempt(state) ?? state.last;
  if (!attempt) throw new HarnessError("WRONG_STATUS", `${name} has no output to regrade yet; run it first.`);

  const { output, snapshot, number } = attempt;
  const hasFiles = files && workDir !== undefined;
  if (hasFiles && !isOwnSnapshot(workDir, snapshot)) {
    throw new HarnessError(
      "STATE_DAMAGED",
      `The files of ${name} are missing, or were kept by a project or a workspace of its own; ` +
        "pass files: false to regrade the output alone.",
    );
  }
  const evaluation = await reviewOnce("regrade", evaluator, {
    ...rest,
    criteria: criteria ?? state.contract?.criteria,
    sources: rest.sources ?? restoreSources(state.sources),
    output,
    outputSchema: state.outputSchema,
    allowEmpty: attempt.review?.passed,
    ...(hasFiles && { writeFiles: (dir: string) => copyWorkspace(join(workDir, SNAPSHOTS)).restore(snapshot, dir) }),
  });
  return { ...evaluation, attempt: number };
}
