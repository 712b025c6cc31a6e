import * as z from "zod";
import { hashOfCode } from "../../core/fingerprint.js";
import type { Model } from "../../core/model.js";
import { NO_DIRECTORY } from "../../core/no-directory.js";
import { hashNamedFiles } from "../../process/named-files.js";
import { launchOptions, type ProgramCall, type ProgramOptions, parseProgram, showProgram } from "../../process/program.js";
import { runProcess } from "../../process/run-process.js";
import {
  externalProgramOptions,
  inEmptyDirectory,
  MAX_REPLY_BYTES,
  replyOf,
  throwIfFailed,
  throwIfMissing,
} from "./external-program.js";

/** The options of `commandModel`. */
export interface CommandModelOptions extends ProgramOptions {
  /** A program that takes longer is ended, and the step is retried. Default: 3600000 (an hour). */
  timeoutMs?: number;
}

const optionsSchema = z.strictObject(externalProgramOptions);

/**
 * Makes a `Model` of a program that reads a prompt on standard input and prints its reply. It runs in an empty
 * directory, away from the generator's plan and notes, and its spend is not counted. A non-zero exit or a timeout is
 * retried; a program that is not installed pauses the sprint.
 */
export function commandModel(...call: ProgramCall<CommandModelOptions>): Model {
  const program = parseProgram("commandModel", optionsSchema, call);

  const model: Model = async ({ prompt: input, signal, processDir }) => {
    const limits = { timeoutMs: program.timeoutMs, maxOutputBytes: MAX_REPLY_BYTES };
    const outcome = await inEmptyDirectory((cwd) =>
      runProcess({ ...launchOptions(program), ...limits, cwd, input, signal, processDir }),
    );
    throwIfMissing(program, outcome);
    throwIfFailed(program, outcome);
    return {
      text: replyOf(outcome, `${showProgram(program)} printed more than 16 MiB. Have it print only its reply.`),
    };
  };
  return Object.assign(model, { id: hashOfCode(program.command, program.args, hashNamedFiles(program, NO_DIRECTORY)) });
}
