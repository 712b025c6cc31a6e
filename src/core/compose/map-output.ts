import { hashOfCode, versionOf } from "../fingerprint.js";
import { parseOptions } from "../parse-options.js";
import type { Evaluator, Submission } from "../roles.js";
import { aFunction } from "../validate.js";
import { wrapEvaluator } from "../wrap.js";
import { evaluatorSchema } from "./parts.js";

/** Judges a part or a rendering of the output. If `fn` throws, the criteria are `error`. */
export function mapOutput<Output, Mapped>(
  fn: (output: Output, submission: Submission<Output>) => Mapped | Promise<Mapped>,
  evaluator: Evaluator<Mapped>,
): Evaluator<Output> {
  parseOptions("mapOutput", aFunction(), fn, "fn");
  parseOptions("mapOutput", evaluatorSchema, evaluator, "evaluator");
  const evaluate = async (submission: Submission<Output>) =>
    evaluator.evaluate({ ...submission, output: await fn(submission.output, submission) });
  return { ...wrapEvaluator(evaluator, evaluate), version: (where) => hashOfCode(fn, versionOf([evaluator], where)) };
}
