import * as z from "zod";
import type { Criterion } from "../contract.js";
import { HarnessError } from "../errors.js";
import { combineFingerprints, fingerprintOf } from "../fingerprint.js";
import { needsOf } from "../no-directory.js";
import { parseOptions, show } from "../parse-options.js";
import type { Evaluator } from "../roles.js";
import { askEvaluator, covers } from "../verdict.js";
import { assign, evaluatorSchema } from "./parts.js";

/** Without case and punctuation, unless there is nothing else. */
function spellingOf(id: string): string {
  const plain = id.normalize("NFKC").toLowerCase();
  return plain.replace(/[\p{P}\p{Z}\s]/gu, "") || plain;
}

/**
 * Sends each criterion to the evaluator under its id, and the rest to `fallback`. With no fallback it covers only
 * its keys. The parts run at the same time, and one part's throw spoils only its own criteria. A key that differs
 * from a criterion's id only in case or punctuation is refused with `INVALID_OPTIONS`.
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
  const keysBySpelling = new Map([...parts.keys()].map((key) => [spellingOf(key), key]));
  /** Remembered, since a later call may bring only some of the contract's criteria. */
  const knownIds = new Set<string>();

  const assertKeys = (criteria: readonly Criterion[]): void => {
    for (const { id } of criteria) knownIds.add(id);
    for (const { id } of criteria) {
      const key = parts.has(id) ? undefined : keysBySpelling.get(spellingOf(id));
      if (key === undefined || knownIds.has(key)) continue;
      throw new HarnessError(
        "INVALID_OPTIONS",
        `route: the key ${show(key)} is not the id of a criterion, so its check would never run; write ${show(id)}.`,
      );
    }
  };

  return {
    fingerprint: combineFingerprints([{ fingerprint: ownFingerprint }, fallback ?? {}]),
    ...needsOf([...parts.values(), fallback]),
    covers: coversAll ? undefined : (criterion) => partFor(criterion) !== undefined,
    assertCriteria: (criteria) => {
      assertKeys(criteria);
      for (const [part, own] of assign(criteria, ({ id }) => parts.get(id) ?? fallback)) part.assertCriteria?.(own);
    },
    evaluate: async (submission) => {
      // Again, for a route inside an evaluator that does not pass `assertCriteria` on.
      assertKeys(submission.criteria);
      const assigned = [...assign(submission.criteria, partFor)];
      const items = await Promise.all(
        assigned.map(([part, criteria]) => askEvaluator(part, { ...submission, criteria })),
      );
      return items.flat();
    },
  };
}
