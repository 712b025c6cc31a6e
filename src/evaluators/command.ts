import * as z from "zod";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { aFunction } from "../core/validate.js";
import { type ProgramCall, parseProgram } from "../process/program.js";
import { failedRun, type RunOptions, runOptions, runProgram } from "./run-program.js";
import { programCheck } from "./verdict.js";

/** The options of `command`. */
export interface CommandOptions<Output = unknown> extends RunOptions {
  /** Makes the program's standard input from the output. Default: no input. */
  input?: (output: Output) => string;
}

/**
 * Runs a program in `outputDir`, and passes if it exits with code 0. Any other exit, or a hang, is a `fail`;
 * a program that is not installed is an `error`. Whatever it leaves running is ended.
 */
export function command<Output = unknown>(...call: ProgramCall<CommandOptions<Output>>): Evaluator<Output> {
  const optionsSchema = z.strictObject({ ...runOptions, input: aFunction<(output: Output) => string>().optional() });
  const program = parseProgram("command", optionsSchema, call);
  const fingerprint = fingerprintOf({ command: program.command, args: program.args, cwd: program.cwd });
  return programCheck(fingerprint, async (submission) => {
    const run = await runProgram(program, submission, program.input?.(submission.output));
    if ("status" in run) return run;
    return run.succeeded ? { status: "pass", evidence: run.ending } : failedRun(run);
  });
}
