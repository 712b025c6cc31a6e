import * as z from "zod";
import { type Criterion, isRequired } from "../contract.js";
import { HarnessError } from "../errors.js";
import { combineFingerprints } from "../fingerprint.js";
import { needsOf } from "../no-directory.js";
import { parseOptions } from "../parse-options.js";
import type { Evaluator, ReviewItem } from "../roles.js";
import { askEvaluator, covers } from "../verdict.js";
import { assign, evaluatorSchema } from "./parts.js";

/**
 * Runs evaluators in order, cheapest first. Each criterion goes to the first stage that covers it, and a required
 * `fail` or `error` skips the later stages. Throws `INVALID_OPTIONS` if a stage that covers everything is not last.
 */
export function stages<Output>(...evaluators: Evaluator<Output>[]): Evaluator<Output> {
  parseOptions("stages", z.array(evaluatorSchema).min(1, { error: "give at least one" }), evaluators, "evaluators");
  const catchAll = evaluators.findIndex((stage) => stage.covers === undefined);
  if (catchAll !== -1 && catchAll < evaluators.length - 1) {
    throw new HarnessError(
      "INVALID_OPTIONS",
      `stages: stage ${catchAll + 1} covers every criterion, so the stages behind it would never run; ` +
        "put it last, or name its criteria with route({ criterionId: evaluator }).",
    );
  }
  const stageFor = (criterion: Criterion) => evaluators.find((stage) => covers(stage, criterion));

  return {
    fingerprint: combineFingerprints(evaluators),
    ...needsOf(evaluators),
    covers: catchAll === -1 ? (criterion) => stageFor(criterion) !== undefined : undefined,
    assertCriteria: (criteria) => {
      let left = criteria;
      for (const stage of evaluators) {
        stage.assertCriteria?.(left);
        left = left.filter((criterion) => !covers(stage, criterion));
      }
    },
    evaluate: async (submission) => {
      const assigned = assign(submission.criteria, stageFor);
      const items: ReviewItem[] = [];
      let blocker: Criterion | undefined;
      for (const stage of new Set(evaluators)) {
        const criteria = assigned.get(stage);
        if (!criteria) continue;
        if (blocker) {
          const evidence = `Not checked, because "${blocker.id}" did not pass in an earlier stage.`;
          for (const { id } of criteria) items.push({ criterionId: id, status: "skipped", evidence });
          continue;
        }
        submission.signal.throwIfAborted();
        const verdicts = await askEvaluator(stage, { ...submission, criteria });
        items.push(...verdicts);
        blocker = criteria.find((criterion, index) => isRequired(criterion) && verdicts[index]?.status !== "pass");
      }
      return items;
    },
  };
}
