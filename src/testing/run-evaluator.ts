import { existsSync } from "node:fs";
import { cp, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { type Criterion, SprintContract } from "../core/contract.js";
import { HarnessError } from "../core/errors.js";
import type { Evaluator, Review, Workspace } from "../core/roles.js";
import type { Usage } from "../core/usage.js";
import { abortSignal, aFunction, implementing, parseOptions } from "../core/validate.js";
import { assertCovered } from "../core/verdict.js";
import { pathSchema } from "../sprint/options.js";
import { runSprint } from "../sprint/run-sprint.js";
import { evidencePath } from "../stores/directory/layout.js";
import { removeTree } from "../workspace/copies/tree.js";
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

const optionsSchema = z.strictObject({
  criteria: z.unknown().optional(),
  output: z.unknown().optional(),
  files: filesSchema.optional(),
  evidenceDir: pathSchema.optional(),
  signal: abortSignal.optional(),
  recordUsage: aFunction<(usage: Usage) => void>().optional(),
});

// The directory is thrown away after one review, so there is nothing to go back to.
const NO_SNAPSHOTS: Workspace = { snapshot: async () => "none", restore: async () => {} };

/**
 * Reviews one output by the loop's own rules, in a temporary directory and with no retries. An evaluator that throws
 * gives `error` items. Throws `INVALID_OPTIONS` for bad criteria, an uncovered one, or an output that JSON cannot hold.
 */
export async function runEvaluator<Output>(
  evaluator: Evaluator<Output>,
  options: RunEvaluatorOptions<NoInfer<Output>>,
): Promise<Review> {
  parseOptions("runEvaluator", implementing("evaluate"), evaluator, "evaluator");
  const { criteria, output, files, evidenceDir, signal, recordUsage } = parseOptions(
    "runEvaluator",
    optionsSchema,
    options,
  );
  const contract = parseOptions("runEvaluator", SprintContract, { objective: "Review one output.", criteria });
  assertCovered("runEvaluator", evaluator, contract.criteria);

  const workDir = await realpath(await mkdtemp(join(tmpdir(), "harness-kit-review-")));
  try {
    const result = await runSprint<Output>({
      workDir,
      contract,
      generator: {
        generate: async ({ outputDir }) => {
          await writeFiles(outputDir, files);
          return { output: (output ?? null) as Output };
        },
      },
      evaluator,
      limits: { maxAttempts: 1 },
      retry: { retries: 0 },
      workspace: NO_SNAPSHOTS,
      signal,
      onEvent: (event) => event.type === "usage" && recordUsage?.(event.usage),
    });
    if (result.reason === "aborted") throw signal?.reason;
    if (!result.review) throw new HarnessError("INVALID_OPTIONS", `runEvaluator: ${result.error?.message}`);
    const evidence = join(workDir, evidencePath(1));
    if (evidenceDir && existsSync(evidence)) await cp(evidence, evidenceDir, { recursive: true });
    return result.review;
  } finally {
    await removeTree(workDir);
  }
}
