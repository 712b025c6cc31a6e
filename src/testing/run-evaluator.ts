import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import type { Evaluator, Review } from "../core/roles.js";
import type { Usage } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { reviewOnce, reviewOptionsShape } from "../sprint/evaluate.js";
import { type Files, filesSchema, writeFiles } from "./files.js";

/** The options of `runEvaluator`. */
export interface RunEvaluatorOptions<Output> {
  /** At least one must be required, as in a contract. */
  criteria: Criterion[];
  /** It goes through JSON, as a generator's does. Use null if there are only files. */
  output: Output;
  /** What is in `outputDir`. Default: nothing. */
  files?: Files;
  /** Where to copy the evaluator's attachments. Default: they are deleted. */
  evidenceDir?: string;
  /** Rejects the call with its reason. */
  signal?: AbortSignal;
  /** Gets what the evaluator reports that it spent. */
  recordUsage?: (usage: Usage) => void;
}

const optionsSchema = z
  .strictObject({ ...reviewOptionsShape, output: z.unknown().optional(), files: filesSchema.optional() })
  .omit({ retry: true });

/**
 * Reviews one output by the loop's own rules, in a temporary directory and with no retries. An evaluator that throws
 * gives `error` items. Throws `INVALID_OPTIONS` for bad criteria, an uncovered one, or an output that JSON cannot hold.
 */
export async function runEvaluator<Output>(
  evaluator: Evaluator<Output>,
  options: RunEvaluatorOptions<NoInfer<Output>>,
): Promise<Review> {
  const { output = null, files, ...rest } = parseOptions("runEvaluator", optionsSchema, options);
  const {
    usage: _usage,
    error: _error,
    ...review
  } = await reviewOnce("runEvaluator", evaluator, {
    ...rest,
    output,
    allowEmpty: true,
    retry: { retries: 0 },
    writeFiles: (outputDir) => writeFiles(outputDir, files),
  });
  return review;
}
