import type { Criterion } from "../contract.js";
import type { Evaluator } from "../roles.js";
import { implementing } from "../validate.js";
import { covers } from "../verdict.js";

export const evaluatorSchema = implementing<unknown>("evaluate");

/** Whether the evaluator has a check of its own for the criterion, rather than taking whatever comes. */
export function names(evaluator: Evaluator<never>, criterion: Criterion): boolean {
  return evaluator.covers ? covers(evaluator, criterion) : Boolean(evaluator.names?.({ ...criterion }));
}
