import { StepError } from "../errors.js";
import { hashOfCode } from "../fingerprint.js";
import type { Evaluator, Submission } from "../roles.js";
import { aFunction, parseOptions, show } from "../validate.js";

/**
 * An evaluator from a function, which is called once for all the criteria it is given. `true` passes; `false` or a
 * message fails. Any other result, or a throw, is an `error`.
 */
export function check<Output>(
  fn: (output: Output, submission: Submission<Output>) => boolean | string | Promise<boolean | string>,
): Evaluator<Output> {
  parseOptions("check", aFunction(), fn);
  return {
    version: () => hashOfCode(fn),
    evaluate: async (submission) => {
      const ids = submission.criteria.map(({ id }) => id);
      const result: unknown = await fn(submission.output, submission);
      if (result === true) return ids.map((criterionId) => ({ criterionId, status: "pass" }));
      if (result !== false && typeof result !== "string") {
        throw new StepError(`The check's result is ${show(result)}; return true, false or a message.`, {
          retryable: false,
        });
      }
      return ids.map((criterionId) => ({ criterionId, status: "fail", evidence: result || "The check failed." }));
    },
  };
}
