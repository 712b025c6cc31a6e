import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import type { Evaluator, ReviewItem, Submission } from "../core/roles.js";
import { type Usage, usageSchema } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { type Files, filesSchema, writeFiles } from "./files.js";
import { Player, type Script, type Scripted } from "./script.js";

type Status = ReviewItem["status"];

/** One status for every criterion, a verdict for each id (one left out gets none), or items to return as they are. */
type Verdicts = Status | Record<string, Status | Omit<ReviewItem, "criterionId">> | ReviewItem[];

interface Evaluation {
  /** Written into `outputDir`, as an evaluator that changes the work would. */
  files?: Files;
  /** Written into `evidenceDir`, for `attachments` to name. */
  evidenceFiles?: Files;
  usage?: Usage;
  /** Thrown after the fields above have taken effect. */
  throws?: Error;
  verdicts?: Verdicts;
}

/** One review. Anything without the key `verdicts` or `throws` is short for `{ verdicts }`. */
export type EvaluatorStep = Verdicts | Evaluation;

const status = z.enum(["pass", "fail", "error", "skipped"]);
const stepSchema = z.strictObject({
  files: filesSchema.optional(),
  evidenceFiles: filesSchema.optional(),
  usage: z.optional(usageSchema),
  throws: z.instanceof(Error).optional(),
  verdicts: z
    .union([status, z.array(z.unknown()), z.record(z.string(), z.union([status, z.looseObject({ status })]))], {
      error: 'use "pass", "fail", "error" or "skipped", one of those for each criterion id, or a list of items',
    })
    .nullable()
    .refine((verdicts) => verdicts !== null, { error: "give the verdicts" })
    .optional(),
});

function parseStep(step: unknown, label: string): Evaluation {
  const isInFull = typeof step === "object" && step !== null && ("verdicts" in step || "throws" in step);
  return parseOptions(
    "scriptedEvaluator",
    stepSchema,
    isInFull ? step : { verdicts: step ?? null },
    label,
  ) as Evaluation;
}

function itemsOf(verdicts: Verdicts, criteria: Criterion[]): ReviewItem[] {
  if (Array.isArray(verdicts)) return verdicts;
  if (typeof verdicts === "string") return criteria.map(({ id }) => ({ criterionId: id, status: verdicts }));
  return Object.entries(verdicts).map(([criterionId, verdict]) => ({
    criterionId,
    ...(typeof verdict === "string" ? { status: verdict } : verdict),
  }));
}

/**
 * An evaluator that plays one step for each call. Past the end it throws a `StepError` with the code
 * `script-exhausted`, which is not retried. A malformed step throws `INVALID_OPTIONS` at once.
 */
export function scriptedEvaluator<Output = unknown>(
  script: Script<Submission<Output>, EvaluatorStep>,
): Evaluator<Output> & Scripted<Submission<Output>> {
  const player = new Player<Submission<Output>, Evaluation>("scriptedEvaluator", script, parseStep);
  let last: Evaluation | undefined;
  return player.attachTo<Evaluator<Output>>({
    evaluate: async (submission) => {
      // A second check is part of the same review, so it repeats that step and costs nothing.
      last = submission.isSecondCheck && last ? { ...last, usage: undefined } : await player.next(submission);
      const { files, evidenceFiles, usage, throws, verdicts = [] } = last;
      await writeFiles(submission.outputDir, files);
      await writeFiles(submission.evidenceDir, evidenceFiles);
      if (usage) submission.recordUsage(usage);
      if (throws) throw throws;
      return itemsOf(verdicts, submission.criteria);
    },
  });
}
