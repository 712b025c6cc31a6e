import * as z from "zod";
import { type Criterion, isRequired } from "../contract.js";
import { combineFingerprints, versionOf } from "../fingerprint.js";
import { isOutage } from "../loop/next-step.js";
import { needsOf } from "../paths.js";
import type { Evaluator, ReviewItem } from "../roles.js";
import { parseOptions } from "../validate.js";
import { askEvaluator, covers, evaluatorSchema, names } from "../verdict.js";

const isDecided = ({ status, unsure }: ReviewItem): boolean => status === "pass" || (status === "fail" && !unsure);

/** The last answer, with the reasons of all who could not decide. An outage is left to the retry policy. */
function forPerson(answers: ReviewItem[]): ReviewItem {
  const last = answers.at(-1) as ReviewItem;
  if (last.status === "error" && isOutage(last.retry?.code)) return last;
  const reasons = new Set(answers.flatMap(({ evidence }) => evidence || []));
  return { ...last, evidence: ["No evaluator could decide this.", ...reasons].join("\n"), askPerson: true };
}

/**
 * Asks each evaluator only about the criteria on which those before it were `unsure` or gave `error`, so list the
 * cheapest first. What none can decide goes to a person, unless the last one failed through an outage.
 */
export function escalate<Output>(...given: Evaluator<Output>[]): Evaluator<Output> {
  parseOptions("escalate", z.array(evaluatorSchema).min(1, { error: "give at least one" }), given, "evaluators");
  const evaluators = [...given];
  return {
    fingerprint: combineFingerprints(evaluators),
    ...needsOf(evaluators),
    version: (where) => `escalate ${versionOf(evaluators, where)}`,
    covers: evaluators.every((one) => one.covers)
      ? (criterion) => evaluators.some((one) => covers(one, criterion))
      : undefined,
    names: (criterion) => evaluators.some((one) => names(one, criterion)),
    assertCriteria: (criteria) => {
      for (const one of evaluators) one.assertCriteria?.(criteria);
    },
    evaluate: async (submission) => {
      const answers = new Map(submission.criteria.map(({ id }) => [id, [] as ReviewItem[]]));
      let hasFailed = false;
      const isOpen = ({ id }: Pick<Criterion, "id">): boolean => {
        const last = answers.get(id)?.at(-1);
        // What a sure failure made an evaluator skip will be checked in the next attempt.
        return !last || !(isDecided(last) || (last.status === "skipped" && hasFailed));
      };
      for (const evaluator of evaluators) {
        const criteria = submission.criteria.filter((criterion) => isOpen(criterion) && covers(evaluator, criterion));
        if (criteria.length === 0) continue;
        submission.signal.throwIfAborted();
        for (const [index, item] of (await askEvaluator(evaluator, { ...submission, criteria })).entries()) {
          answers.get(item.criterionId)?.push(item);
          hasFailed ||= item.status === "fail" && !item.unsure && isRequired(criteria[index] as Criterion);
        }
      }
      return [...answers].flatMap(([id, all]) => (all.length > 0 && isOpen({ id }) ? forPerson(all) : all.slice(-1)));
    },
  };
}
