import type { Criterion } from "../contract.js";
import type { Evaluator } from "../roles.js";
import { implementing } from "../validate.js";

export const evaluatorSchema = implementing<unknown>("evaluate");

/** The criteria that each part is to judge. One that no part takes is left out, and so ends as an `error`. */
export function assign<Output>(
  criteria: readonly Criterion[],
  partFor: (criterion: Criterion) => Evaluator<Output> | undefined,
): Map<Evaluator<Output>, Criterion[]> {
  const assigned = new Map<Evaluator<Output>, Criterion[]>();
  for (const criterion of criteria) {
    const part = partFor(criterion);
    if (!part) continue;
    if (!assigned.has(part)) assigned.set(part, []);
    assigned.get(part)?.push(criterion);
  }
  return assigned;
}
