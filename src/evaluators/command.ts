import { join } from "node:path";
import * as z from "zod";
import type { Evaluator } from "../core/roles.js";
import { aFunction, trueOrFalse } from "../core/validate.js";
import { type Program, type ProgramCall, parseProgram } from "../system/process/program.js";
import {
  cutShortRun,
  failedRun,
  NO_SUMMARY,
  type ProgramRun,
  programCheck,
  type RunOptions,
  runOptions,
  runProgram,
  wordsOf,
} from "./run-program.js";
import { findEmptyPassesInLog } from "./test-runs/empty-passes.js";
import type { Verdict } from "./verdict.js";

/** The options of `command`. */
export interface CommandOptions<Output = unknown> extends RunOptions {
  /** Makes the program's standard input from the output. Default: no input. */
  input?: (output: Output) => string;
  /** Passes a test run in which no test ran. Default: false. */
  allowNoTests?: boolean;
}

/** An exit code of 0 is not enough where the log shows a test runner that ran nothing, or did not finish. */
export async function judgeRun(
  run: ProgramRun,
  program: Program & Pick<CommandOptions, "cwd" | "allowNoTests">,
  outputDir: string,
): Promise<Verdict> {
  const { ending, tests } = run;
  if (!run.succeeded) return failedRun(run);
  if (tests.isCutShort) return cutShortRun(run, `${ending} ${NO_SUMMARY}`);
  const { passes, unrun } = findEmptyPassesInLog(tests, join(outputDir, program.cwd ?? "."), wordsOf(program));
  if (unrun.length > 0) return cutShortRun(run, [ending, ...unrun].join("\n"));
  if (program.allowNoTests || tests.ran === undefined || tests.ran > passes)
    return { status: "pass", evidence: ending };
  const fix = "Make at least one test run and pass. A skipped test, or a file with no test in it, does not count.";
  return run.withLog({ status: "fail", evidence: `${ending} But no test ran.`, fix });
}

/**
 * Runs a program in `outputDir`, and passes if it exits with code 0. Any other exit, a hang, or a test run that is
 * empty or unfinished is a `fail`; a program that is not installed is an `error`. Whatever it leaves running is ended.
 */
export function command<Output = unknown>(...call: ProgramCall<CommandOptions<Output>>): Evaluator<Output> {
  const optionsSchema = z.strictObject({
    ...runOptions,
    input: aFunction<(output: Output) => string>().optional(),
    allowNoTests: trueOrFalse.optional(),
  });
  const program = parseProgram("command", optionsSchema, call);
  return programCheck<Output>(
    program,
    { command: program.command, args: program.args, cwd: program.cwd },
    async (submission) => {
      const run = await runProgram(program, submission, program.input?.(submission.output));
      return "status" in run ? run : judgeRun(run, program, submission.outputDir);
    },
  );
}
