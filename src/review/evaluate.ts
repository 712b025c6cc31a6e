import { existsSync } from "node:fs";
import { cp, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { SprintContract } from "../core/contract.js";
import { HarnessError } from "../core/errors.js";
import type { StepFailure } from "../core/journal/events.js";
import { type RetryPolicy, retrySchema } from "../core/limits.js";
import type { Evaluator, Review } from "../core/roles.js";
import type { Usage, UsageTotal } from "../core/usage.js";
import { abortSignal, aFunction, implementing, parseOptions, pathSchema } from "../core/validate.js";
import { assertCovered } from "../core/verdict.js";
import { removeTree } from "../files/tree.js";
import { evidencePath } from "../files/work-dir.js";
import { settingsFrom } from "../sprint/options.js";
import { runSettings } from "../sprint/run-sprint.js";
import { memoryStore } from "../stores/memory.js";

/** How one review is run. */
export interface ReviewOptions {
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
  retry: retrySchema.optional(),
  signal: abortSignal.optional(),
  recordUsage: aFunction<(usage: Usage) => void>().optional(),
  evidenceDir: pathSchema.optional(),
};
const optionsSchema = z.strictObject({ ...reviewOptionsShape, output: z.unknown().optional() });

interface OneReview extends ReviewOptions {
  criteria?: unknown;
  output?: unknown;
  allowEmpty?: boolean;
  /** Fills `outputDir`. */
  writeFiles?: (outputDir: string) => Promise<void>;
}

/** Runs the loop for one attempt that is given, so that every rule of a review holds. It uses the disk only if it must. */
export async function reviewOnce<Output>(
  functionName: string,
  evaluator: Evaluator<Output>,
  { criteria, output, allowEmpty, writeFiles, evidenceDir, retry, signal, recordUsage }: OneReview,
): Promise<Evaluation> {
  parseOptions(functionName, implementing("evaluate"), evaluator, "evaluator");
  const contract = parseOptions(functionName, SprintContract, { objective: "Review one output.", criteria });
  assertCovered(functionName, evaluator, contract.criteria);

  const needsDisk = writeFiles || evidenceDir || evaluator.needsDirectory;
  const workDir = needsDisk ? await realpath(await mkdtemp(join(tmpdir(), "harness-kit-review-"))) : undefined;
  try {
    let unwritten: unknown;
    const generate = async ({ outputDir }: { outputDir: string }) => {
      await writeFiles?.(outputDir).catch((error) => {
        unwritten = error;
        throw new HarnessError("INVALID_OPTIONS", error.message);
      });
      return { output };
    };
    const settings = settingsFrom({
      ...(workDir ? { workDir } : { store: memoryStore(), id: functionName }),
      contract,
      generator: { generate },
      evaluator,
      limits: { maxAttempts: 1 },
      allowEmpty,
      retry,
      signal,
    });
    settings.onEvent = (event) => event.type === "usage" && recordUsage?.(event.usage);
    const { reason, review, error, usage } = await runSettings(settings);
    if (reason === "aborted") throw signal?.reason;
    if (unwritten instanceof HarnessError) throw unwritten;
    if (!review) throw new HarnessError("INVALID_OPTIONS", `${functionName}: ${error?.message}`);
    const evidence = workDir && join(workDir, evidencePath(1));
    if (evidenceDir && evidence && existsSync(evidence)) await cp(evidence, evidenceDir, { recursive: true });
    return { ...review, usage, ...(error && { error }) };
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
  const settings = parseOptions("evaluate", optionsSchema, options);
  if (settings.output === undefined) {
    throw new HarnessError("INVALID_OPTIONS", "evaluate: output is missing; give the text or value to check.");
  }
  // No files can be given here, so an evaluator that runs a program is looking at work that is elsewhere.
  return reviewOnce("evaluate", evaluator, { ...settings, allowEmpty: evaluator?.needsDirectory });
}
