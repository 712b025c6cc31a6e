import * as z from "zod";
import { score, someText, trueOrFalse } from "./validate.js";

const MAX_CRITERIA = 10_000;

/** One thing that must be true of the output. */
export interface Criterion {
  /** Unique within the contract. Evaluators are routed by it. */
  id: string;
  description: string;
  /** An optional criterion is reported but never blocks. Default: true. */
  required?: boolean;
  /** From 0 to 1. A `pass` with a lower score is a `fail`, and one with no score is an `error`. */
  minScore?: number;
  /** How much it counts in ranking attempts and in a review's `score`. It never excuses a fail. Default: 1. */
  weight?: number;
}

/** What "done" means, fixed before any work starts. It needs at least one required criterion. */
export interface SprintContract {
  objective: string;
  criteria: Criterion[];
  /** Rules for the generator. They are not checked: make a criterion of any that must be. */
  constraints?: string[];
}

const criterionSchema = z.strictObject({
  id: someText,
  description: someText,
  required: trueOrFalse.optional(),
  minScore: score.optional(),
  weight: z.number({ error: "use a number from 0 to 1000000" }).min(0).max(1e6).optional(),
});

const noDuplicates = z.superRefine<Criterion[]>((criteria, context) => {
  const seen = new Set<string>();
  criteria.forEach(({ id }, index) => {
    if (seen.has(id)) {
      context.addIssue({ code: "custom", path: [index, "id"], message: "that is a duplicate, so give it its own id" });
    }
    seen.add(id);
  });
});

const listOfRightLength = z.array(z.unknown(), { error: "use a list of { id, description }" }).check(
  z.minLength(1, { error: "add at least one criterion" }),
  z.maxLength(MAX_CRITERIA, {
    error: `the limit is ${MAX_CRITERIA} criteria, so split the work into several sprints`,
  }),
);

export const criteriaSchema = z.pipe(listOfRightLength, z.array(criterionSchema)).check(noDuplicates);

/** The zod schema of a contract. */
export const SprintContract: z.ZodType<SprintContract> = z.strictObject(
  {
    objective: someText,
    criteria: criteriaSchema.check(
      z.refine((criteria) => criteria.some(isRequired), {
        error: "make at least one criterion required, or anything would pass",
      }),
    ),
    constraints: z.array(z.string()).optional(),
  },
  { error: "use { objective, criteria }" },
);

export const weightOf = (criterion: Criterion): number => criterion.weight ?? 1;

export function isRequired(criterion: Criterion): boolean {
  return criterion.required !== false;
}
