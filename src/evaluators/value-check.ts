import type { Evaluator } from "../core/roles.js";
import { parseJson } from "./json-value.js";
import { failWith, singleCheck } from "./verdict.js";

/** What the two schema evaluators share: `findProblems` gives one line for each way the value does not fit. */
export function valueCheck(
  fingerprint: string | undefined,
  parse: boolean,
  findProblems: (value: unknown) => string[] | Promise<string[]>,
): Evaluator<unknown> {
  return singleCheck(fingerprint, async (submission) => {
    const { output } = submission;
    const read = parse && typeof output === "string" ? parseJson(output, "The output") : { value: output };
    if ("status" in read) return read;
    const problems = await findProblems(read.value);
    if (problems.length === 0) return { status: "pass", evidence: "The output fits the schema." };
    return failWith(submission, problems, "Change each place named so that it holds what is expected there.");
  });
}
