import { z } from "zod";
import type { Criterion } from "../contract.js";
import { combineFingerprints, fingerprintOf } from "../fingerprint.js";
import type { Evaluator } from "../roles.js";
import { parseOptions } from "../validate.js";
import { askEvaluator, covers } from "../verdict.js";
import { assign, evaluatorSchema } from "./parts.js";

/**
 * Sends each criterion to the evaluator under its id, and the rest to `fallback`. With no fallback it covers only
 * its keys. The parts run at the same time, and one part's throw spoils only its own criteria.
 */
export function route<Output>(
  byCriterionId: Record<string, Evaluator<Output>>,
  fallback?: Evaluator<Output>,
): Evaluator<Output> {
  parseOptions("route", z.record(z.string(), evaluatorSchema), byCriterionId, "byCriterionId");
  parseOptions("route", evaluatorSchema.optional(), fallback, "fallback");
  const parts = new Map(Object.entries(byCriterionId));
  const partFor = (criterion: Criterion) => {
    const part = parts.get(criterion.id) ?? fallback;
    return part && covers(part, criterion) ? part : undefined;
  };
  const coversAll = fallback !== undefined && fallback.covers === undefined;
  const keyed = [...parts].flatMap(([id, { fingerprint }]) => (fingerprint === undefined ? [] : [[id, fingerprint]]));
  const ownFingerprint = keyed.length > 0 ? fingerprintOf(Object.fromEntries(keyed)) : undefined;

  return {
    fingerprint: combineFingerprints([{ fingerprint: ownFingerprint }, fallback ?? {}]),
    covers: coversAll ? undefined : (criterion) => partFor(criterion) !== undefined,
    evaluate: async (submission) => {
      const assigned = [...assign(submission.criteria, partFor)];
      const items = await Promise.all(
        assigned.map(([part, criteria]) => askEvaluator(part, { ...submission, criteria })),
      );
      return items.flat();
    },
  };
}
