import { mkdir, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import type { Evaluator, Review } from "../core/roles.js";
import type { Sources } from "../core/sources.js";
import type { Usage } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { reviewOnce, reviewOptionsShape } from "../sprint/review.js";

/** Contents by relative path. Directories are made as needed. */
export type Files = Record<string, string | Uint8Array>;

const staysInside = (path: string): boolean => path !== "" && !isAbsolute(path) && !path.split(/[\\/]/).includes("..");

export const filesSchema: z.ZodType<Files> = z
  .record(z.string(), z.union([z.string(), z.instanceof(Uint8Array)], { error: "use a string or bytes" }))
  .superRefine((files, context) => {
    for (const path of Object.keys(files).filter((name) => !staysInside(name))) {
      context.addIssue({ code: "custom", path: [path], message: 'give it a relative path, with no ".."' });
    }
  });

export async function writeFiles(directory: string, files: Files = {}): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), content);
  }
}

/** The options of `runEvaluator`. */
export interface RunEvaluatorOptions<Output> {
  /** At least one must be required, as in a contract. */
  criteria: Criterion[];
  /** It goes through JSON, as a generator's does. Use null if there are only files. */
  output: Output;
  /** What is in `outputDir`. Default: nothing. */
  files?: Files;
  /** What the evaluator gets as the sprint's sources. Default: none. */
  sources?: Sources;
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
  const fill = (outputDir: string) => writeFiles(outputDir, files);
  const asked = { ...rest, output, allowEmpty: true, retry: { retries: 0 }, writeFiles: fill };
  const { usage: _usage, error: _error, ...review } = await reviewOnce("runEvaluator", evaluator, asked);
  return review;
}
