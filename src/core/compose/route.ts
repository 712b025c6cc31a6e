import * as z from "zod";
import type { Criterion } from "../contract.js";
import { HarnessError } from "../errors.js";
import { combineFingerprints, fingerprintOf, hashOfCode, versionOf } from "../fingerprint.js";
import { groupBy } from "../lists.js";
import { needsOf } from "../paths.js";
import type { Evaluator } from "../roles.js";
import { parseOptions, show } from "../validate.js";
import { askEvaluator, covers, evaluatorSchema, names } from "../verdict.js";

/** Without case and punctuation, unless there is nothing else. */
function spellingOf(id: string): string {
  const plain = id.normalize("NFKC").toLowerCase();
  return plain.replace(/[\p{P}\p{Z}\s]/gu, "") || plain;
}

/** How many letters must be added, dropped or replaced to make one text the other. */
function distance(one: string, other: string): number {
  let row = Array.from({ length: other.length + 1 }, (_, index) => index);
  for (const letter of one.split("")) {
    const above = row;
    row = [(above[0] as number) + 1];
    for (let at = 0; at < other.length; at++) {
      const replaced = (above[at] as number) + Number(letter !== other[at]);
      row.push(Math.min(replaced, (above[at + 1] as number) + 1, (row[at] as number) + 1));
    }
  }
  return row[other.length] as number;
}

/** Ids that are short or differ in a number, as q1 and q2 do, are no slips for each other. */
function isSlipFor(key: string, id: string): boolean {
  const [one, other] = [spellingOf(key), spellingOf(id)];
  return one === other || (one.length > 3 && !/\d/.test(one + other) && distance(one, other) === 1);
}

function unknownKey(key: string, ids: string[]): HarnessError {
  const distances = ids.map((id) => distance(spellingOf(key), spellingOf(id)));
  const nearest = ids[distances.indexOf(Math.min(...distances))];
  const fix = nearest === undefined ? "leave it out" : `write ${show(nearest)} if you meant that, or leave it out`;
  const problem = `the key ${show(key)} is not the id of a criterion that this route gets, so its check would never run`;
  return new HarnessError("INVALID_OPTIONS", `route: ${problem}; ${fix}.`);
}

/** The criteria that each part is to judge. One that no part takes is left out, and so ends as an `error`. */
function assign<Part>(criteria: readonly Criterion[], partFor: (criterion: Criterion) => Part | undefined) {
  const assigned = groupBy(criteria, partFor);
  assigned.delete(undefined);
  return assigned as Map<Part, Criterion[]>;
}

/**
 * Sends each criterion to the evaluator under its id, and the rest to `fallback`. With no fallback it covers only
 * its keys. The parts run at the same time, and one part's throw spoils only its own criteria. A key that names no
 * criterion is refused with `INVALID_OPTIONS`.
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
  let wasAsserted = false;

  const assertKeys = (criteria: readonly Criterion[], isSuspect: (key: string, keyless: string[]) => boolean): void => {
    const ids = new Set(criteria.map(({ id }) => id));
    const keyless = [...ids].filter((id) => !parts.has(id));
    const candidates = keyless.length > 0 ? keyless : [...ids];
    const key = [...parts.keys()].find((key) => !ids.has(key) && isSuspect(key, keyless));
    if (key !== undefined) throw unknownKey(key, candidates);
    wasAsserted = true;
  };

  return {
    fingerprint: combineFingerprints([{ fingerprint: ownFingerprint }, fallback ?? {}]),
    ...needsOf([...parts.values(), fallback]),
    version: (where) => {
      const versions = new Map([...new Set(parts.values())].map((part) => [part, versionOf([part], where)]));
      const byKey = Object.fromEntries([...parts].map(([key, part]) => [key, versions.get(part)]));
      return hashOfCode(byKey, versionOf([fallback], where));
    },
    covers: coversAll ? undefined : (criterion) => partFor(criterion) !== undefined,
    names: (criterion) => parts.has(criterion.id) || (fallback !== undefined && names(fallback, criterion)),
    assertCriteria: (criteria) => {
      assertKeys(criteria, () => true);
      const assigned = assign(criteria, ({ id }) => parts.get(id) ?? fallback);
      // A fallback that gets nothing may hold keys too.
      if (fallback && !assigned.has(fallback)) assigned.set(fallback, []);
      for (const [part, own] of assigned) part.assertCriteria?.(own);
    },
    evaluate: async (submission) => {
      // Inside an evaluator that does not pass `assertCriteria` on, these may be only some of the criteria.
      if (!wasAsserted) assertKeys(submission.criteria, (key, ids) => ids.some((id) => isSlipFor(key, id)));
      const assigned = [...assign(submission.criteria, partFor)];
      const items = await Promise.all(
        assigned.map(([part, criteria]) => askEvaluator(part, { ...submission, criteria })),
      );
      return items.flat();
    },
  };
}
