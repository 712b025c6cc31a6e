import * as z from "zod";
import type { Criterion, SprintContract } from "./contract.js";

/** All that crosses a context reset, as plain JSON. */
export interface HandoffState {
  /** From the contract; a generator cannot change it. */
  objective: string;
  /** From the contract; a generator cannot change them. */
  constraints: string[];
  completed: string[];
  /** After each review the harness rebuilds this from the criteria that did not pass. */
  remaining: string[];
  nextStep?: string;
  decisions: { decision: string; reason: string }[];
  artifacts: { path: string; note?: string }[];
  /** Why the task cannot be done as stated. It counts as the attempt's `cannotDo`, and is then cleared. */
  cannotDo?: string;
}

/** What a generator may change. Each given field replaces the old one whole. */
export type HandoffUpdate = Partial<Omit<HandoffState, "objective" | "constraints">>;

const handoffSchema = z.strictObject({
  objective: z.string(),
  constraints: z.array(z.string()),
  completed: z.array(z.string()),
  remaining: z.array(z.string()),
  nextStep: z.string().optional(),
  decisions: z.array(z.object({ decision: z.string(), reason: z.string() })),
  artifacts: z.array(z.object({ path: z.string(), note: z.string().optional() })),
  cannotDo: z.string().optional(),
});

/** The zod schema of a handoff. */
export const HandoffState: z.ZodType<HandoffState> = handoffSchema;

/** Takes a whole handoff too, so that `checkpoint({ ...handoff, completed })` works, and drops the fixed fields. */
export const handoffUpdateSchema = handoffSchema
  .partial()
  // An agent that has nothing to say here often writes null or false.
  .extend({ cannotDo: z.preprocess((value) => value || "", z.string()).optional() })
  .transform(({ objective: _objective, constraints: _constraints, ...update }): HandoffUpdate => {
    return Object.fromEntries(Object.entries(update).filter(([, value]) => value !== undefined));
  });

export function describeCriterion({ id, description }: Criterion): string {
  return `${id}: ${description}`;
}

export function firstHandoff(contract: SprintContract, inherited: HandoffUpdate = {}): HandoffState {
  return {
    objective: contract.objective,
    constraints: contract.constraints ?? [],
    completed: [],
    decisions: [],
    artifacts: [],
    ...inherited,
    remaining: inherited.remaining?.length ? inherited.remaining : contract.criteria.map(describeCriterion),
  };
}
