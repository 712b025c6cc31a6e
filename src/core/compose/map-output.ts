import { hashOfCode, versionOf } from "../fingerprint.js";
import { needsOf } from "../paths.js";
import type { Evaluator, Submission } from "../roles.js";
import { aFunction, parseOptions } from "../validate.js";
import { evaluatorSchema } from "../verdict.js";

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
    version: (where) => hashOfCode(fn, versionOf([evaluator], where)),
    covers: evaluator.covers?.bind(evaluator),
    names: evaluator.names?.bind(evaluator),
    assertCriteria: evaluator.assertCriteria?.bind(evaluator),
    // The schema is of the output as it was.
    evaluate: async (submission) =>
      evaluator.evaluate({ ...submission, outputSchema: undefined, output: await fn(submission.output, submission) }),
  };
}
