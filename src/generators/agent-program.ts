import { StepError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { missingProgram, type Program, programOptions, showProgram, timeLimit } from "../process/program.js";
import { describeOutcome, type ProcessOutcome } from "../process/run-process.js";

const MAX_LOG_SHOWN = 2000;

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** The options of every program that stands in for an agent or a model. */
export const agentOptions = { ...programOptions, timeoutMs: timeLimit.default(3_600_000) };

/** Not retried, since waiting installs nothing. */
export function throwIfMissing(program: Program, outcome: ProcessOutcome): void {
  const missing = missingProgram(program, outcome);
  if (missing) throw new StepError(`${missing} is not installed or cannot be run.`, { retryable: false });
}

export function throwIfFailed(program: Program, outcome: ProcessOutcome): void {
  if (outcome.kind === "exited" && outcome.exitCode === 0) return;
  const log = clip(outcome.output.trim(), MAX_LOG_SHOWN);
  throw new StepError(`${showProgram(program)} ${describeOutcome(outcome)}.\n${log}`.trim());
}

/** Standard output without its last line end. Throws `tooLong`, for good, if it lost its middle. */
export function replyOf({ stdout, truncated }: ProcessOutcome, tooLong: string): string {
  if (truncated.stdout) throw new StepError(tooLong, { retryable: false });
  return stdout.replace(/\r?\n$/, "");
}
