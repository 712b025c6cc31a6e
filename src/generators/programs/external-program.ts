// What commandGenerator, commandModel and the presets for agent programs share.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { missingProgram, type Program, programOptions, showProgram, timeLimit } from "../../process/program.js";
import { describeOutcome, type ProcessOutcome } from "../../process/run-process.js";
import { isUsageLimitNotice } from "./usage-limit.js";

const MAX_LOG_SHOWN = 2000;

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** The options of every program that stands in for an agent or a model. */
export const externalProgramOptions = { ...programOptions, timeoutMs: timeLimit.default(3_600_000) };

export const textSourcesOption = z
  .record(z.string(), z.string({ error: "use a string" }), { error: "use an object of texts" })
  .optional();

/** For a judge, which must be away from the generator's plan and notes. */
export async function inEmptyDirectory<T>(work: (cwd: string) => Promise<T>): Promise<T> {
  const cwd = await mkdtemp(join(tmpdir(), "harness-kit-model-"));
  return work(cwd).finally(() => rm(cwd, { recursive: true, force: true }));
}

/** Not retried, since a retry would fail in the same way. */
export function throwIfMissing(program: Program, outcome: ProcessOutcome): void {
  const missing = missingProgram(program, outcome);
  if (missing)
    throw new StepError(`${missing} is not installed or cannot be run. Install it, then run again.`, {
      retryable: false,
      code: "unavailable",
    });
}

export function throwIfFailed(program: Program, outcome: ProcessOutcome): void {
  // Some programs exit with 0 after this notice, and every attempt would then be spent on reviewing no work.
  if (isUsageLimitNotice(outcome.stdout)) {
    const message = `${showProgram(program)} reached a usage limit: ${outcome.stdout.trim()}`;
    throw new StepError(message, { retryable: false, code: "usage-limit" });
  }
  if (outcome.kind === "exited" && outcome.exitCode === 0) return;
  const log = clip(outcome.output.trim(), MAX_LOG_SHOWN);
  throw new StepError(`${showProgram(program)} ${describeOutcome(outcome)}.\n${log}`.trim());
}

/** Standard output without its last line end. Throws `tooLong`, which is not retried, if it was truncated. */
export function replyOf({ stdout, truncated }: ProcessOutcome, tooLong: string): string {
  if (truncated.stdout) throw new StepError(tooLong, { retryable: false });
  return stdout.replace(/\r?\n$/, "");
}
