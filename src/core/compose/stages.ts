import * as z from "zod";
import { type Criterion, isRequired } from "../contract.js";
import { combineFingerprints, versionOf } from "../fingerprint.js";
import { needsOf } from "../paths.js";
import type { Evaluator, ReviewItem } from "../roles.js";
import { parseOptions } from "../validate.js";
import { askEvaluator, covers, evaluatorSchema, names } from "../verdict.js";

/** A person is asked only once the other criteria have been checked. */
const blocks = ({ status, askPerson }: ReviewItem): boolean => status !== "pass" && !askPerson;

/** The verdict of the stages so far, of which all but `later` passed. */
function combined(earlier: ReviewItem | undefined, later: ReviewItem): ReviewItem {
  if (!earlier) return later;
  const both = [earlier, later];
  const locations = both.flatMap((item) => item.locations ?? []);
  const located = { ...later, ...(locations.length > 0 && { locations }) };
  if (later.status !== "pass") return located;
  const evidence = both.flatMap((item) => item.evidence || []).join("\n");
  const scores = both.flatMap(({ score }) => score ?? []);
  const attachments = [...new Set(both.flatMap((item) => item.attachments ?? []))];
  return {
    ...located,
    ...(evidence && { evidence }),
    ...(scores.length > 0 && { score: Math.min(...scores) }),
    ...(attachments.length > 0 && { attachments }),
  };
}

/**
 * Runs evaluators in order, cheapest first. A criterion must pass every stage that covers it, and a required `fail` or
 * `error` skips the later stages, unless it is left to a person. A last stage that takes any criterion, as a judge
 * does, gets those that no other stage covers, or all if there are none.
 */
export function stages<Output>(...given: Evaluator<Output>[]): Evaluator<Output> {
  parseOptions("stages", z.array(evaluatorSchema).min(1, { error: "give at least one" }), given, "evaluators");
  const evaluators = [...new Set(given)];
  const isCoveredBy = (some: Evaluator<Output>[], criterion: Criterion) =>
    some.some((stage) => covers(stage, criterion));

  function criteriaOf(stage: Evaluator<Output>, criteria: readonly Criterion[]): Criterion[] {
    const covered = criteria.filter((criterion) => covers(stage, criterion));
    if (stage.covers || stage !== evaluators.at(-1)) return covered;
    const earlier = evaluators.slice(0, -1);
    const rest = covered.filter((criterion) => names(stage, criterion) || !isCoveredBy(earlier, criterion));
    return rest.length > 0 ? rest : covered;
  }

  return {
    fingerprint: combineFingerprints(given),
    ...needsOf(evaluators),
    version: (where) => versionOf(evaluators, where),
    covers: evaluators.every((stage) => stage.covers) ? (criterion) => isCoveredBy(evaluators, criterion) : undefined,
    names: (criterion) => evaluators.some((stage) => names(stage, criterion)),
    assertCriteria: (criteria) => {
      for (const stage of evaluators) stage.assertCriteria?.(stage.covers ? criteria : criteriaOf(stage, criteria));
    },
    evaluate: async (submission) => {
      const assigned = evaluators.map((stage) => [stage, criteriaOf(stage, submission.criteria)] as const);
      const lastStageOf = new Map(assigned.flatMap(([stage, own]) => own.map(({ id }) => [id, stage] as const)));
      const items = new Map<string, ReviewItem>();
      let blocker: Criterion | undefined;
      for (const [stage, own] of assigned) {
        const open = own.filter(({ id }) => (items.get(id)?.status ?? "pass") === "pass");
        if (open.length === 0) continue;
        if (blocker) {
          const evidence = `Not checked, because "${blocker.id}" did not pass in an earlier stage.`;
          for (const { id } of open) items.set(id, { criterionId: id, status: "skipped", evidence });
          continue;
        }
        submission.signal.throwIfAborted();
        // An exact check gives no score, so only a criterion's last stage must.
        const criteria = open.map(({ minScore, ...rest }) =>
          minScore !== undefined && lastStageOf.get(rest.id) === stage ? { ...rest, minScore } : rest,
        );
        const found = open.flatMap(({ id }) => items.get(id)?.locations ?? []);
        const locations = [...new Map(found.map((location) => [JSON.stringify(location), location])).values()];
        const verdicts = await askEvaluator(stage, { ...submission, criteria, ...(found.length > 0 && { locations }) });
        for (const item of verdicts) items.set(item.criterionId, combined(items.get(item.criterionId), item));
        blocker = criteria.find((criterion, index) => isRequired(criterion) && blocks(verdicts[index] as ReviewItem));
      }
      return [...items.values()];
    },
  };
}
