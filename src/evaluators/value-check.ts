import { type ParseError, printParseErrorCode, visit } from "jsonc-parser";
import { hashOfCode } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { preview } from "../core/text.js";
import { type Announce, type TimeLimit, withinTime } from "../system/process/time-limit.js";
import { cannotJudge, failWith, singleCheck, type Verdict } from "./verdict.js";

/** Node 20's own message gives an offset at best, and a model needs the line. */
function locateSyntaxError(text: string): string | undefined {
  let found: string | undefined;
  const onError = (code: ParseError["error"], offset: number, _length: number, line: number, column: number) => {
    const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
    const near = preview(text.slice(Math.max(0, offset - 20), offset + 20));
    found = `${problem.toLowerCase()} at line ${line + 1}, column ${column + 1}, near ${near}`;
    throw new Error("The first error is enough.");
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {}
  return found;
}

/** The value, or the `fail` that says why `subject` is not JSON. */
export function parseJson(text: string, subject: string): { value: unknown } | Verdict {
  const json = text.replace(/^\ufeff/, "");
  try {
    return { value: JSON.parse(json) };
  } catch (error) {
    const cause = json.trim() === "" ? "it is empty" : (locateSyntaxError(json) ?? (error as Error).message);
    return {
      status: "fail",
      evidence: `${subject} is not valid JSON: ${cause}.`,
      fix: "Give one JSON value and nothing else: no Markdown fence, comment, trailing comma or text around it.",
    };
  }
}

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
  return singleCheck({ fingerprint, version: () => hashOfCode(fingerprint, code) }, async (submission) => {
    const { output, signal } = submission;
    const read = parse && typeof output === "string" ? parseJson(output, "The output") : { value: output };
    if ("status" in read) return read;
    const characters = () => JSON.stringify(read.value)?.length ?? 0;
    const found = await withinTime({ ...limit, signal, characters }, (announce) => findProblems(read.value, announce));
    if ("timedOut" in found) return cannotJudge(found.timedOut);
    const problems = await found.value;
    if (problems.length === 0) return { status: "pass", evidence: "The output fits the schema." };
    return failWith(submission, problems, "Change each place named so that it holds what is expected there.");
  });
}
