import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { StepError } from "../core/errors.js";
import type { Model } from "../core/model.js";
import { clip } from "../core/text.js";
import {
  launchOptions,
  missingProgram,
  type ProgramCall,
  type ProgramOptions,
  parseProgram,
  programOptions,
  showProgram,
  timeLimit,
} from "../process/program.js";
import { describeOutcome, runProcess } from "../process/run-process.js";

const MAX_LOG_SHOWN = 2000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** The options of `commandModel`. */
export interface CommandModelOptions extends ProgramOptions {
  /** A program that takes longer is ended, and the step is retried. Default: 3600000 (an hour). */
  timeoutMs?: number;
}

const optionsSchema = z.strictObject({ ...programOptions, timeoutMs: timeLimit.default(3_600_000) });

/**
 * Makes a `Model` of a program that reads a prompt on standard input and prints its reply. It runs in an empty
 * directory, away from the generator's plan and notes, and its spend is not counted. A non-zero exit or a timeout is
 * retried; a program that is not installed pauses the sprint.
 */
export function commandModel(...call: ProgramCall<CommandModelOptions>): Model {
  const program = parseProgram("commandModel", optionsSchema, call);
  const name = showProgram(program);

  return async ({ prompt: input, signal, processDir }) => {
    const cwd = await mkdtemp(join(tmpdir(), "harness-kit-model-"));
    const limits = { timeoutMs: program.timeoutMs, maxOutputBytes: MAX_REPLY_BYTES };
    const outcome = await runProcess({ ...launchOptions(program), ...limits, cwd, input, signal, processDir }).finally(
      () => rm(cwd, { recursive: true, force: true }),
    );
    const missing = missingProgram(program, outcome);
    if (missing) throw new StepError(`${missing} is not installed or cannot be run.`, { retryable: false });
    if (outcome.kind !== "exited" || outcome.exitCode !== 0) {
      throw new StepError(`${name} ${describeOutcome(outcome)}.\n${clip(outcome.output.trim(), MAX_LOG_SHOWN)}`.trim());
    }
    if (outcome.truncated.stdout) throw new StepError(`${name} printed more than 16 MiB.`, { retryable: false });
    return { text: outcome.stdout.replace(/\r?\n$/, "") };
  };
}
