import { join, resolve } from "node:path";
import * as z from "zod";
import { type Criterion, SprintContract } from "../../core/contract.js";
import { HarnessError } from "../../core/errors.js";
import { retrySchema } from "../../core/limits.js";
import type { Evaluator } from "../../core/roles.js";
import {
  abortSignal,
  aFunction,
  implementing,
  parseOptions,
  pathSchema,
  show,
  someText,
  wholeNumber,
} from "../../core/validate.js";
import { assertCovered } from "../../core/verdict.js";
import { type SprintOptions, settingsFrom } from "../../sprint/options.js";
import { directoryNameFor } from "../../stores/directory/layout.js";
import type { CompareOptions, CompareTask, Variant } from "./types.js";

/** One run, checked and ready to start. */
export interface PlannedRun {
  variant: string;
  task: CompareTask;
  repeat: number;
  sprint: SprintOptions<unknown>;
  grader: Evaluator<unknown>;
  otherCriteria: Criterion[];
}

const optionsSchema = z.strictObject({
  workDir: pathSchema,
  tasks: z
    .array(z.looseObject({ id: someText, contract: SprintContract }), { error: "use a list of { id, contract }" })
    .min(1, { error: "add at least one" }),
  variants: z
    .record(z.string(), aFunction(), { error: "use { name: (task) => ({ generator, evaluator }) }" })
    .refine((variants) => Object.keys(variants).length > 0, { error: "add at least one" }),
  grader: z.unknown().optional(),
  repeats: wholeNumber(1).max(1000, { error: "the limit is 1000" }).default(1),
  concurrency: wholeNumber(1).default(1),
  retry: z.optional(retrySchema),
  signal: abortSignal.optional(),
});

const variantSchema = z.looseObject({}, { error: "return { generator, evaluator }" });

/** A bare variant's review always fails, because a journal must not say "passed" of what nothing checked. */
const NO_REVIEW: Evaluator<unknown> = {
  fingerprint: "no review",
  evaluate: async ({ criteria }) =>
    criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence: "Not checked: this variant is bare." })),
};

const invalid = (message: string): HarnessError => new HarnessError("INVALID_OPTIONS", message);

function sprintFor(variant: Variant<unknown>, task: CompareTask, workDir: string): SprintOptions<unknown> {
  parseOptions("the variant", variantSchema, variant, "result");
  // Each run has a work directory of its own, and waits for nobody.
  const { store: _store, id: _id, onExhausted: _onExhausted, approval: _approval, ...own } = variant;
  const { contract = task.contract, evaluator, limits } = variant;
  const shared = ["outputDir", "workspace"].find((name) => Reflect.get(variant, name) !== undefined);
  if (shared) {
    const why = "which gives each run its own files; leave it out, and have the generator copy in what it needs";
    throw invalid(`${shared} cannot be set under compare, ${why}.`);
  }
  if (!evaluator && (limits?.maxAttempts ?? 1) !== 1) {
    throw invalid("with no evaluator there is one attempt; add one, or drop maxAttempts.");
  }
  const bare = evaluator === undefined && { evaluator: NO_REVIEW, limits: { ...limits, maxAttempts: 1 } };
  const sprint = { ...own, ...bare, contract, workDir } as SprintOptions<unknown>;
  settingsFrom(sprint);
  return sprint;
}

/** Checks every option of every run, so that a mistake in the last variant costs nothing. */
export function plan<Task extends CompareTask, Output>(options: CompareOptions<Task, Output>) {
  const { repeats, concurrency, retry, signal, ...parsed } = parseOptions("compare", optionsSchema, options);
  const workDir = resolve(parsed.workDir);
  const ids = new Set<string>();
  // One grader for all the tasks may have checks for criteria that only some have.
  const byId = new Map(options.tasks.flatMap(({ contract }) => contract.criteria.map((one) => [one.id, one])));
  const otherCriteria = typeof options.grader === "function" ? [] : [...byId.values()];
  const graded = options.tasks.map((task, index) => {
    if (ids.has(task.id)) throw invalid(`compare: tasks[${index}].id is ${show(task.id)} again; give each its own id.`);
    ids.add(task.id);
    const made = typeof options.grader === "function" ? options.grader(task) : options.grader;
    const grader = parseOptions("compare", implementing<Evaluator<unknown>>("evaluate"), made, "grader");
    assertCovered("compare's grader", grader, task.contract.criteria, otherCriteria);
    return { task, grader };
  });

  // Variants take turns, so that an outage or a slow hour falls on all of them alike.
  const runs: PlannedRun[] = [];
  for (let repeat = 1; repeat <= repeats; repeat++) {
    for (const { task, grader } of graded) {
      for (const [variant, make] of Object.entries(options.variants)) {
        const directory = join(workDir, "runs", directoryNameFor(variant), `${directoryNameFor(task.id)}-${repeat}`);
        try {
          const sprint = sprintFor(make(task) as Variant<unknown>, task, directory);
          runs.push({ variant, task, repeat, grader, otherCriteria, sprint });
        } catch (cause) {
          if (!(cause instanceof HarnessError)) throw cause;
          const where = `compare: variant ${show(variant)} on task ${show(task.id)}`;
          throw new HarnessError(cause.code, `${where}: ${cause.message}`, { cause });
        }
      }
    }
  }
  return { workDir, runs, concurrency, retry, signal };
}
