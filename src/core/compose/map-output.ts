import { needsOf } from "../no-directory.js";
import { parseOptions } from "../parse-options.js";
import type { Evaluator, Submission } from "../roles.js";
import { aFunction } from "../validate.js";
import { covers } from "../verdict.js";
import { evaluatorSchema } from "./parts.js";

/** Judges a part or a rendering of the output. If `fn` throws, the criteria are `error`. */
export function mapOutput<Output, Mapped>(
  fn: (output: Output, submission: Submission<Output>) => Mapped | Promise<Mapped>,
  evaluator: Evaluator<Mapped>,
): Evaluator<Output> {
  parseOptions("mapOutput", aFunction(), fn, "fn");
  parseOptions("mapOutput", evaluatorSchema, evaluator, "evaluator");
  return {
    fingerprint: evaluator.fingerprint,
    ...needsOf([evaluator]),
    covers: evaluator.covers && ((criterion) => covers(evaluator, criterion)),
    assertCriteria: evaluator.assertCriteria?.bind(evaluator),
    evaluate: async (submission) =>
      evaluator.evaluate({ ...submission, output: await fn(submission.output, submission) }),
  };
}
