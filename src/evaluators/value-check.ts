import { hashOfCode } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { parseJson } from "./json-value.js";
import { type Announce, type TimeLimit, withinTime } from "./time-limit.js";
import { failWith, singleCheck } from "./verdict.js";

interface ValueCheck extends Pick<TimeLimit, "timeoutMs" | "onInterrupted"> {
  fingerprint: string | undefined;
  /** The functions that it judges by, which a fingerprint leaves out. */
  code: unknown;
  parse: boolean;
  /** One line for each way the value does not fit. */
  findProblems: (value: unknown, announce: Announce) => string[] | Promise<string[]>;
}

/** What the two schema evaluators share. */
export function valueCheck({ fingerprint, code, parse, findProblems, ...limit }: ValueCheck): Evaluator<unknown> {
  const check = singleCheck(fingerprint, async (submission) => {
    const { output, signal } = submission;
    const read = parse && typeof output === "string" ? parseJson(output, "The output") : { value: output };
    if ("status" in read) return read;
    const characters = () => JSON.stringify(read.value)?.length ?? 0;
    const found = await withinTime({ ...limit, signal, characters }, (announce) => findProblems(read.value, announce));
    if ("status" in found) return found;
    const problems = await found.value;
    if (problems.length === 0) return { status: "pass", evidence: "The output fits the schema." };
    return failWith(submission, problems, "Change each place named so that it holds what is expected there.");
  });
  return { ...check, version: () => hashOfCode(fingerprint, code) };
}
