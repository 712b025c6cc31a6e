import * as z from "zod";

export const MAX_CRITERIA = 10_000;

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

export const someText = z.string({ error: "use some text" }).regex(/\S/, { error: "use some text" });
export const score = z.number({ error: "use a number from 0 to 1" }).min(0).max(1);

export const criterionSchema = z.strictObject({
  id: someText,
  description: someText,
  required: z.boolean({ error: "use true or false" }).optional(),
  minScore: score.optional(),
  weight: z.number({ error: "use a number from 0 to 1000000" }).min(0).max(1e6).optional(),
});

export const criteriaSchema = z
  .array(z.unknown(), { error: "use a list of { id, description }" })
  .min(1, { error: "add at least one criterion" })
  .max(MAX_CRITERIA, { error: `the limit is ${MAX_CRITERIA} criteria, so split the work into several sprints` })
  .pipe(z.array(criterionSchema))
  .superRefine((criteria, context) => {
    const seen = new Set<string>();
    criteria.forEach(({ id }, index) => {
      if (seen.has(id)) {
        context.addIssue({
          code: "custom",
          path: [index, "id"],
          message: "that is a duplicate, so give it its own id",
        });
      }
      seen.add(id);
    });
  });

/** The zod schema of a contract. */
export const SprintContract: z.ZodType<SprintContract> = z.strictObject(
  {
    objective: someText,
    criteria: criteriaSchema.refine((criteria) => criteria.some(isRequired), {
      error: "make at least one criterion required, or anything would pass",
    }),
    constraints: z.array(z.string()).optional(),
  },
  { error: "use { objective, criteria }" },
);

export const weightOf = (criterion: Criterion): number => criterion.weight ?? 1;

export function isRequired(criterion: Criterion): boolean {
  return criterion.required !== false;
}
